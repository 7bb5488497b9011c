package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent"
	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/centre"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
	"andon/internal/rtspcam"
)

// postedRule ends inside its rule, so a test can add keys to that.
const postedRule = `
cameras:
  - {id: cam, name: "Aisle <7>", source: api}
rules:
  - id: crack
    camera: cam
    model: model.onnx
    deadline: 1m
    review_at: 0.3
    reject_at: 0.8
    audit_rate: 0
`

func postGrey(s *site.Station, score float64, query string) wire.Inspection {
	return site.Call[wire.Outcome](s, "POST", "/api/v1/image?"+query, site.Grey(score)).Inspections[0]
}

// whiteCamera serves a white picture over RTSP.
func whiteCamera(t *testing.T) *rtspcam.Camera {
	clip := filepath.Join(t.TempDir(), "white.mp4")
	out, err := exec.Command(rig.Tool(t, "ffmpeg"), "-f", "lavfi", "-i", "color=white:s=320x240:r=10:d=2", "-c:v", "libx264", "-g", "5", "-bf", "0", "-pix_fmt", "yuv420p", clip).CombinedOutput()
	require.NoError(t, err, "%s", out)
	camera, err := rtspcam.Start(rtspcam.Options{File: clip, Loop: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = camera.Close() })
	return camera
}

func TestAnExternalTriggerGetsTheWorstVerdictOrAnError(t *testing.T) {
	t.Parallel()
	broker, camera := rig.StartMosquitto(t), whiteCamera(t)
	replies := broker.Subscribe("andon/v1/s/reply")
	s := site.New(t, linkedTo(broker.URL())+`
cameras: [{id: cam, source: "`+camera.URL()+`"}]
rules:
  - {id: dim, camera: cam, model: dim.onnx, trigger: external, deadline: 1m, review_at: 0.3, reject_at: 0.8}
  - {id: bright, camera: cam, model: model.onnx, trigger: external, deadline: 1m, review_at: 0.3, reject_at: 0.8}`)
	tinymodel.Brightness(t, s.Path("dim.onnx"), 0.1)
	s.Start().AwaitStatus("the camera and the link", func(status wire.Status) bool { return status.Link != nil && len(status.Problems) == 0 })

	asked := time.Now().Truncate(time.Microsecond)
	both := site.Call[wire.Outcome](s, "POST", "/api/v1/trigger", `{"part": "P1", "context": {"lot": "L1"}}`)
	assert.Equal(t, core.Reject, both.Verdict)
	require.Len(t, both.Inspections, 2)
	assert.Equal(t, core.Pass, both.Inspections[0].Verdict)
	assert.Equal(t, both.Inspections[0].Source, both.Inspections[1].Source, "two rules share one frame")
	assert.Equal(t, core.Context{"part": "P1", "lot": "L1"}, both.Inspections[1].Context)
	assert.False(t, both.Inspections[0].Time.Before(asked))
	ambiguous := s.Andon("override", "--part", "P1", "good")
	assert.Equal(t, 2, ambiguous.Status)
	assert.Contains(t, ambiguous.Stderr, "name the rule")

	broker.Publish("andon/v1/s/command", `{"id": "t", "type": "trigger", "expires": "2999-01-01T00:00:00Z", "rule": "dim", "part": "P2"}`)
	reply := awaitLine(t, replies, "the verdict", func(wire.Reply) bool { return true })
	assert.Equal(t, core.Pass, reply.Verdict)
	assert.Equal(t, "P2", reply.Inspections[0].Context["part"])

	camera.Close()
	s.AwaitStatus("the camera to be missed", func(status wire.Status) bool { return status.Cameras["cam"].State == "down" })
	dead := site.Call[wire.Outcome](s, "POST", "/api/v1/trigger", `{"rule": "dim", "part": "P3", "deadline_ms": 200}`)
	assert.Equal(t, core.Error, dead.Verdict)
	s.AwaitInspection("its record", func(i wire.Inspection) bool { return i.Context["part"] == "P3" && i.Verdict == core.Error })

	for cause, request := range map[string]string{`no rule \"x\"`: `{"rule": "x"}`, `unknown key \"prat\"`: `{"prat": "P4"}`, "lower-case": `{"context": {"SKU": "A"}}`} {
		code, answer := s.Request("POST", "/api/v1/trigger", request)
		assert.Equal(t, http.StatusBadRequest, code)
		assert.Contains(t, answer, cause)
		assert.Contains(t, answer, `"verdict":"error"`)
	}
}

func TestALateVerdictIsAnErrorForTheCallerAndOnRecord(t *testing.T) {
	t.Parallel()
	s := site.New(t, postedRule)
	tinymodel.Slow(t, s.Path("model.onnx"))
	late := postGrey(s.Start(), 0, "deadline_ms=1&part=P1")
	assert.Equal(t, core.Error, late.Verdict)
	assert.Contains(t, late.Reason, "deadline")
	s.Stop()
	assert.Equal(t, []wire.Inspection{late}, s.Inspections())
}

func TestAChangeoverSwitchesModelZoneAndThresholdsAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := site.New(t, `shifts: {timezone: UTC, timetable: [{name: all, from: "00:00", to: "24:00"}]}`+postedRule+`
    when: [{supplier: acme, shift: all, review_at: 0.01, reject_at: 0.02}]
    skus:
      A: {}
      007: {model: half.onnx, zone: [0.5, 0, 1, 1], review_at: 0.05, reject_at: 0.9}`)
	tinymodel.Brightness(t, s.Path("half.onnx"), 0.5)
	s.Start()
	for _, query := range []string{"", "sku=unheard"} {
		unknown := postGrey(s, 0, query)
		assert.Equal(t, core.Review, unknown.Verdict)
		assert.Contains(t, unknown.Reason, "not listed")
	}

	site.Call[core.Context](s, "POST", "/api/v1/context", `{"context": {"sku": "A", "mould": "3"}}`)
	a := postGrey(s, 0.2, "part=P1")
	assert.Equal(t, core.Pass, a.Verdict)
	assert.Equal(t, core.Context{"sku": "A", "mould": "3", "part": "P1", "shift": "all"}, a.Context)
	assert.Equal(t, "supplier=acme,shift=all", postGrey(s, 0.2, "supplier=acme").Line)

	require.Zero(t, s.Andon("context", "sku=007", "mould=").Status)
	s.Kill()
	b := postGrey(s.Start(), 0.2, "supplier=acme")
	assert.Equal(t, core.Review, b.Verdict)
	assert.Equal(t, "sku=007", b.Line)
	assert.NotEqual(t, a.Model, b.Model)
	assert.Equal(t, core.Box{32, 0, 64, 48}, b.Crop)
	assert.NotContains(t, b.Context, core.ContextKey("mould"))
}

func TestAnAlertIsRaisedOncePostedAndCanBeOverridden(t *testing.T) {
	t.Parallel()
	var (
		mu     sync.Mutex
		taking bool
		posted []string
	)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if !taking {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		posted = append(posted, string(body))
	}))
	defer hook.Close()
	broker := rig.StartMosquitto(t)
	c := centre.Start(t, mqtt.Broker{URL: broker.URL()})
	s := site.New(t, linkedTo(broker.URL())+"\nsampling: {rejects_per_hour: 0}\nwebhook: "+hook.URL+"/secret-path"+postedRule+`    alert: {text: "Empty shelf at {camera}, lot {lot}", severity: critical}`).Start()

	first := postGrey(s, 0.9, "lot=%7Bcamera%7D")
	postGrey(s, 0.9, "")
	status := s.AwaitStatus("the webhook's failure", func(status wire.Status) bool {
		return strings.Contains(strings.Join(status.Problems, ""), "status 502")
	})
	assert.NotContains(t, fmt.Sprint(status, s.Stderr()), "secret-path")
	s.Kill()
	mu.Lock()
	taking = true
	mu.Unlock()

	s.Start()
	for _, score := range []float64{0.9, 0.1} {
		postGrey(s, score, "")
	}
	second := postGrey(s, 0.9, "")
	c.AwaitPicture(first.ID)
	c.AwaitPicture(second.ID)
	s.AwaitStatus("the outbox to empty", func(status wire.Status) bool { return status.Outbox.Records == 0 })
	alerts := centre.Records[wire.Alert](c, wire.AlertKind)
	require.Len(t, alerts, 2)
	assert.Equal(t, []string{first.ID, second.ID}, []string{alerts[0].Inspection, alerts[1].Inspection})
	assert.Equal(t, "Empty shelf at Aisle <7>, lot {camera}", alerts[0].Text)
	assert.Equal(t, wire.Critical, alerts[0].Severity)

	rig.Wait(t, "both posts", func() bool { mu.Lock(); defer mu.Unlock(); return len(posted) == 2 })
	var delivered wire.Alert
	require.NoError(t, json.Unmarshal([]byte(posted[0]), &delivered))
	assert.Equal(t, alerts[0], delivered)

	label := site.Ask[wire.Label](s, "override", alerts[0].ID, "good")[0]
	assert.Equal(t, first.ID, label.Inspection)
	assert.True(t, label.Override)
}

func TestARunOfRejectsAlertsAndRejectsCanBeDivertedForATime(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	c := centre.Start(t, mqtt.Broker{URL: broker.URL()})
	s := site.New(t, linkedTo(broker.URL())+postedRule+"    reject_limits: {run: 3, rate: 0.4, over: 10}").Start()
	for range 6 {
		c.Await(postGrey(s, 0.9, "").ID)
	}
	alerts := centre.Records[wire.Alert](c, wire.AlertKind)
	require.Len(t, alerts, 2)
	assert.Equal(t, "3 rejects in a row at Aisle <7> (crack)", alerts[0].Text)
	assert.Equal(t, "More than 40 % of the last 10 parts were rejected at Aisle <7> (crack)", alerts[1].Text)

	assert.Equal(t, 2, s.Andon("divert", "crack", "--for", "25h").Status)
	divert := site.Ask[wire.Divert](s, "divert", "crack", "--for", "1h", "--note", "new lamp")[0]
	c.Await(divert.ID)
	s.Kill()
	diverted := postGrey(s.Start(), 0.9, "")
	assert.Equal(t, core.Review, diverted.Verdict)
	assert.True(t, diverted.Diverted)
	c.AwaitPicture(diverted.ID)
	assert.Equal(t, core.Pass, postGrey(s, 0.1, "").Verdict)

	site.Call[wire.Divert](s, "POST", "/api/v1/divert", `{"rule": "crack", "seconds": 1}`)
	rig.Wait(t, "the diversion to expire", func() bool { return postGrey(s, 0.9, "").Verdict == core.Reject })
}

func TestAMaskedAreaIsBlackInEveryImageStoredSentOrServed(t *testing.T) {
	t.Parallel()
	broker, camera := rig.StartMosquitto(t), whiteCamera(t)
	c := centre.Start(t, mqtt.Broker{URL: broker.URL()})
	const masks, rule = "masks: [[0, 0, 0.5, 1]]", "model: model.onnx, review_at: 0.3, reject_at: 0.8"
	s := site.New(t, linkedTo(broker.URL())+`
cameras:
  - {id: stream, source: "`+camera.URL()+`", `+masks+`}
  - {id: folder, source: in, `+masks+`}
  - {id: posted, source: api, `+masks+`}
rules:
  - {id: stream, camera: stream, trigger: interval, every: 1s, `+rule+`}
  - {id: folder, camera: folder, `+rule+`}
  - {id: posted, camera: posted, deadline: 1m, `+rule+`}`).Start()
	halfBlack := func(what string, data []byte) {
		picture, _, err := image.Decode(bytes.NewReader(data))
		require.NoError(t, err, what)
		size := picture.Bounds().Size()
		for y := size.Y / 2; y < size.Y*3/4; y++ { // clear of the outlines and names that check draws
			masked, _, _, _ := picture.At(size.X/4, y).RGBA()
			open, _, _, _ := picture.At(size.X*3/4, y).RGBA()
			require.True(t, masked>>8 <= 8 && open>>8 >= 240, "%s: levels %d and %d", what, masked>>8, open>>8)
		}
	}

	streamed := s.AwaitInspection("a frame", func(i wire.Inspection) bool { return i.Rule == "stream" && i.Score != nil })
	for _, inspection := range []wire.Inspection{streamed, s.Inspect("white.png", 1), postGrey(s, 1, "")} {
		assert.InDelta(t, 0.5, float64(*inspection.Score), 0.05, "the model saw the mask")
		halfBlack("sent", c.AwaitPicture(inspection.ID))
		_, served := s.Request("GET", "/api/v1/inspections/"+inspection.ID+"/frame", "")
		halfBlack("served", []byte(served))
	}
	checkup := site.Ask[agent.Checkup](s, "check")[0]
	drawn, err := os.ReadFile(checkup.Cameras["stream"].Picture)
	require.NoError(t, err)
	halfBlack("check", drawn)
	s.Stop()

	stored := 0
	require.NoError(t, filepath.WalkDir(s.Path("data"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.NotContains(t, string(content), "\x89PNG", "an original was kept in %s", path)
		for _, rest := range bytes.Split(content, []byte("\xff\xd8\xff\xe0"))[1:] {
			jpeg := append([]byte("\xff\xd8\xff\xe0"), rest...)
			if _, _, err := image.Decode(bytes.NewReader(jpeg)); err == nil { // freed pages hold fragments
				halfBlack(path, jpeg)
				stored++
			}
		}
		return err
	}))
	assert.GreaterOrEqual(t, stored, 3)
}

func TestAFoldersLateImageDoesNotAnswerTheNextTrigger(t *testing.T) {
	t.Parallel()
	for cause, camera := range map[string]string{`that of part "P1"`: `source: in, pattern: "{part}"`, "an earlier trigger": "source: in"} {
		s := site.New(t, strings.Replace(folderRule, "source: in", camera, 1)+"    trigger: external\n    deadline: 1m").Start()
		var outcome wire.Outcome
		tries := 0
		rig.Wait(t, "an image to come while the next trigger waits", func() bool { // one that comes sooner answers nothing
			tries++
			assert.Equal(t, core.Error, site.Call[wire.Outcome](s, "POST", "/api/v1/trigger", `{"part": "P1", "deadline_ms": 300}`).Verdict)
			answered := make(chan wire.Outcome, 1)
			go func() {
				answered <- site.Call[wire.Outcome](s, "POST", "/api/v1/trigger", `{"part": "P2", "deadline_ms": 5000}`)
			}()
			time.Sleep(time.Duration(tries) * 200 * time.Millisecond)
			s.Drop(fmt.Sprint(tries, "/P1.png"), 0.1)
			outcome = <-answered
			return len(outcome.Inspections) > 0 && outcome.Inspections[0].Source != ""
		})
		assert.Equal(t, core.Error, outcome.Verdict)
		assert.Contains(t, outcome.Inspections[0].Reason, cause)
	}
}
