package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent"
	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
)

// folderRule ends inside its rule, so a test can add keys to that.
const folderRule = `
cameras:
  - {id: cam, name: "Press 3, exit belt", source: in}
rules:
  - id: crack
    camera: cam
    model: model.onnx
    review_at: 0.3
    reject_at: 0.8
    audit_rate: 0
`

func verdictsBySource(inspections []wire.Inspection) map[string]core.Verdict {
	verdicts := map[string]core.Verdict{}
	for _, inspection := range inspections {
		verdicts[inspection.Source] = inspection.Verdict
	}
	return verdicts
}

func TestAFolderIsInspectedExactlyOnceAndABrokenImageIsAnError(t *testing.T) {
	t.Parallel()
	s := site.New(t, folderRule)
	s.Drop("a.png", 0.2)
	rig.WriteFile(t, s.Path("in"), "b.png", "not a picture")
	s.Drop("c.png", 0.6)
	s.Drop("lot/d.PNG", 1)

	inspections := s.Once()
	assert.Equal(t, map[string]core.Verdict{"a.png": core.Pass, "b.png": core.Error, "c.png": core.Review, "lot/d.PNG": core.Reject}, verdictsBySource(inspections))
	for _, inspection := range inspections {
		switch inspection.Source {
		case "b.png":
			assert.Nil(t, inspection.Score)
			assert.Contains(t, inspection.Reason, "image")
		case "c.png":
			assert.InDelta(t, 0.6, float64(*inspection.Score), 0.01)
			assert.True(t, inspection.Model.WellFormed())
			assert.Equal(t, core.Sample{Reason: core.ForReview, Probability: 1}, inspection.Sample)
			assert.InDelta(t, 153, inspection.Stats.Brightness, 1)
			assert.Equal(t, "default", inspection.Line)
		}
	}

	s.Drop("e.png", 0)
	assert.Equal(t, map[string]core.Verdict{"e.png": core.Pass}, verdictsBySource(s.Once()))
	assert.FileExists(t, s.Path("in/a.png"))
}

func TestKillingAStationNeitherSkipsNorRepeatsAFile(t *testing.T) {
	t.Parallel()
	const files = 1500
	s := site.New(t, folderRule)
	for i := range files {
		s.Drop(fmt.Sprint(i, ".png"), 0)
	}
	seen := map[string]int{}
	for range 3 {
		s.Start()
		rig.Wait(t, "some inspections", func() bool { return s.Stdout() != "" || s.Status().Outbox.Records == files })
		s.Kill()
		for _, inspection := range s.Inspections() {
			seen[inspection.Source]++
		}
	}
	for _, inspection := range s.Once() {
		seen[inspection.Source]++
	}
	for source, times := range seen {
		assert.Equal(t, 1, times, source)
	}
	status := site.Ask[wire.Status](s, "status")[0]
	assert.Equal(t, files, status.Outbox.Records)
	assert.EqualValues(t, files, status.Outbox.LastSeq)
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	s := site.New(t, "")
	rig.WriteFile(t, s.Folder, "junk.onnx", "junk")
	for want, text := range map[string]string{
		`andon.yaml:9: rule "crack": .*gone.onnx`:                          strings.Replace(folderRule, "model.onnx", "gone.onnx", 1),
		`andon.yaml:9: rule "crack": .*junk.onnx`:                          strings.Replace(folderRule, "model.onnx", "junk.onnx", 1),
		`andon.yaml:10: unknown key "reveiw_at"; did you mean "review_at"`: strings.Replace(folderRule, "review_at", "reveiw_at", 1),
		`no class "crack"; the classes are defect`:                         folderRule + "    classes: [crack]",
	} {
		s.Configure(text)
		for _, command := range []string{"run", "check"} {
			result := s.Andon(command)
			assert.Equal(t, 2, result.Status, want)
			assert.Regexp(t, want, result.Stderr)
		}
	}

	s.Configure(folderRule)
	require.NoError(t, os.Remove(s.Path("in")))
	result := s.Andon("run", "--once")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, s.Path("in"))
}

func TestCommandsWorkWhetherOrNotTheStationRuns(t *testing.T) {
	t.Parallel()
	s := site.New(t, "data: "+strings.Repeat("a long name ", 12)+"\n"+strings.Replace(folderRule, "source: in", `source: in, pattern: "{lot}_{part}"`, 1))
	s.Start()
	rejected, passed := s.Inspect("L1_P1.png", 0.9), s.Inspect("L1_P2.png", 0.1)
	assert.Equal(t, core.Review, s.Inspect("nameless.png", 0.1).Verdict)

	second := s.Andon("run")
	assert.Equal(t, 1, second.Status)
	assert.Contains(t, second.Stderr, "already running")
	assert.Regexp(t, `(?s)Press 3, exit belt: running.*review at 0.3, reject at 0.8, from the config.*1 pass, 1 review, 1 reject.* days`, s.Andon("status").Stdout)
	label := site.Ask[wire.Label](s, "override", rejected.ID, "GOOD", "--by", "night shift")[0]
	assert.Equal(t, wire.Opinion{Label: core.Good, By: "night shift"}, label.Opinion)
	assert.True(t, label.Override)
	assert.Equal(t, core.Good, site.Call[agent.Past](s, "GET", "/api/v1/inspections/"+rejected.ID, "").Label.Label)
	s.Stop()

	assert.Equal(t, passed.ID, site.Ask[wire.Label](s, "override", "--part", "P2", "defect")[0].Inspection)
	status := site.Ask[wire.Status](s, "status")[0]
	assert.False(t, status.Online)
	assert.Equal(t, 2, status.Outbox.Labels)
	assert.Positive(t, status.Recent.Days)
	assert.Equal(t, 2, s.Andon("override", passed.ID, "fine").Status)
	unknown := s.Andon("override", "no-such-id", "good")
	assert.Equal(t, 1, unknown.Status)
	assert.Contains(t, unknown.Stderr, "not among the station's recent inspections")
}

func TestAReplacedModelPassesNoPartUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	s := site.New(t, folderRule)
	s.Drop("before.png", 0.1)
	before := s.Once()[0]
	require.Equal(t, core.Pass, before.Verdict)

	tinymodel.Brightness(t, s.Path("model.onnx"), 0.5)
	check := s.Andon("check")
	assert.Equal(t, 1, check.Status)
	assert.Contains(t, check.Stdout, "its model was replaced")
	for i := range 2 {
		s.Drop(fmt.Sprint("after", i, ".png"), 0.1)
		after := s.Once()[0]
		assert.Equal(t, core.Review, after.Verdict)
		assert.NotEqual(t, before.Model, after.Model)
		assert.Contains(t, after.Reason, "andon policy confirm")
	}

	require.Zero(t, s.Andon("policy", "confirm").Status)
	assert.Equal(t, core.Pass, s.Start().Inspect("confirmed.png", 0.1).Verdict)
	tinymodel.Brightness(t, s.Path("model.onnx"), 0.25)
	s.Reload()
	assert.Equal(t, core.Review, s.Inspect("reloaded.png", 0.1).Verdict)
}

func TestAReloadTakesAGoodConfigAndKeepsTheOldOverABadOne(t *testing.T) {
	t.Parallel()
	s := site.New(t, folderRule).Start()
	assert.Equal(t, core.Pass, s.Inspect("1.png", 0.2).Verdict)

	stricter := strings.Replace(folderRule, "review_at: 0.3", "review_at: 0.1", 1)
	for i, bad := range []string{stricter + "    tirgger: each", strings.Replace(stricter, "model.onnx", "gone.onnx", 1), "data: elsewhere\n" + stricter} {
		s.Configure(bad)
		s.Reload()
		assert.Equal(t, core.Pass, s.Inspect(fmt.Sprint("bad", i, ".png"), 0.2).Verdict)
	}
	_, metrics := s.Request("GET", "/metrics", "")
	assert.Contains(t, metrics, "andon_config_reload_ok 0")
	assert.Contains(t, metrics, `andon_inspections_total{camera="cam",rule="crack",verdict="pass"} 4`)
	assert.Contains(t, s.Status().Problems[0], "change only with a restart")

	s.Configure(strings.Replace(stricter, "source: in", "source: in, masks: [[0, 0, 0.25, 1]]", 1))
	s.Reload()
	masked := s.Inspect("2.png", 0.2)
	assert.Equal(t, core.Review, masked.Verdict)
	assert.InDelta(t, 0.15, float64(*masked.Score), 0.01)
	assert.Empty(t, s.Status().Problems)
	s.Stop()
	assert.Len(t, s.Inspections(), 5)
}

func TestWithoutAModelPartsGoToReviewWithFramesUpToACap(t *testing.T) {
	t.Parallel()
	s := site.New(t, "sampling: {collect_per_day: 3}\ncameras: [{id: cam, source: in}]\nrules: [{id: new, camera: cam}]")
	var inspections []wire.Inspection
	for run := range 2 {
		s.Drop(fmt.Sprint(run, "a.png"), 0)
		s.Drop(fmt.Sprint(run, "b.png"), 0)
		inspections = append(inspections, s.Once()...)
	}
	for _, inspection := range inspections {
		assert.Equal(t, core.Review, inspection.Verdict)
		assert.Contains(t, inspection.Reason, "no model")
	}
	if inspections[0].Time.YearDay() == inspections[3].Time.YearDay() {
		assert.Equal(t, 3, site.Ask[wire.Status](s, "status")[0].Outbox.Frames)
	}
}

func TestHealthFollowsTheCameraAndNotTheBroker(t *testing.T) {
	t.Parallel()
	s := site.New(t, fmt.Sprintf("mqtt: {url: mqtt://127.0.0.1:%d}", rig.FreePort(t))+folderRule)
	require.NoError(t, os.Remove(s.Path("in")))
	s.Start().AwaitStatus("the missing folder to show", func(status wire.Status) bool { return status.Cameras["cam"].State == "down" })
	code, reasons := s.Request("GET", "/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.Contains(t, reasons, "Press 3, exit belt")
	code, _ = s.Request("GET", "/healthz", "")
	assert.Equal(t, http.StatusOK, code)

	s.Inspect("a.png", 0)
	rig.Wait(t, "readiness", func() bool { code, _ = s.Request("GET", "/readyz", ""); return code == http.StatusOK })
	assert.False(t, s.Status().Link.Connected)
}

func TestTheAPIIsClosedToOtherSitesAndToCallersWithoutTheToken(t *testing.T) {
	t.Parallel()
	s := site.New(t, folderRule).Start()
	code := func(method, path string, headers ...string) int {
		status, _ := s.Request(method, path, `{"context": {"lot": "x"}}`, headers...)
		return status
	}
	assert.Equal(t, http.StatusForbidden, code("GET", "/api/v1/status", "Host", "rebound.example"))
	assert.Equal(t, http.StatusForbidden, code("POST", "/api/v1/context", "Origin", "http://other.example", "Content-Type", "text/plain"))
	assert.Equal(t, http.StatusNotFound, code("POST", "/api/v1/policy/reset"))
	assert.Empty(t, s.Status().Context)

	const token = "0123456789abcdef"
	rig.WriteFile(t, s.Folder, "token", token+"\n")
	s.Configure("api: {token: {file: token}}" + folderRule)
	s.Reload()
	for _, path := range []string{"/api/v1/status", "/metrics", "/api/v1/inspections/x/frame"} {
		assert.Equal(t, http.StatusUnauthorized, code("GET", path, "Authorization", "Bearer wrong"), path)
	}
	assert.Equal(t, http.StatusOK, code("GET", "/healthz"))
	assert.Equal(t, http.StatusOK, code("POST", "/api/v1/context", "Authorization", "Bearer "+token))
	assert.Zero(t, s.Andon("status").Status)
}

func TestOnAFullDiskTheLineGoesOnAndLabelsCommit(t *testing.T) {
	t.Parallel()
	rig.OnSmallDisk(t, 12, func(disk string) {
		s := site.New(t, "data: "+filepath.Join(disk, "data")+"\ncameras: [{id: cam, source: api}]"+folderRule[strings.Index(folderRule, "\nrules:"):]+"    deadline: 1m").Start()
		post := func() wire.Inspection {
			return site.Call[wire.Outcome](s, "POST", "/api/v1/image", site.Grey(0.5)+strings.Repeat("\x00", 200_000)).Inspections[0]
		}
		first := post()
		s.AwaitInspection("the first record", func(wire.Inspection) bool { return true })
		free := rig.FillDisk(t, disk)
		for range 30 {
			assert.Equal(t, core.Review, post().Verdict)
		}
		status := s.AwaitStatus("the full disk to show", func(status wire.Status) bool { return status.Outbox.Lost > 0 })
		assert.Contains(t, strings.Join(status.Problems, "\n"), "the disk is full")
		assert.Equal(t, first.ID, site.Ask[wire.Label](s, "override", first.ID, "good")[0].Inspection)

		free()
		post()
		s.AwaitStatus("the disk to recover", func(status wire.Status) bool { return !strings.Contains(strings.Join(status.Problems, ""), "disk") })
		s.Stop()
		assert.Len(t, s.Inspections(), 32)
		_, err := os.Stat(filepath.Join(disk, "data", "outbox.db.damaged"))
		assert.ErrorIs(t, err, os.ErrNotExist)
	})
}
