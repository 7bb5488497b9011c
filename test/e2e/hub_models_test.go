package e2e

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/trials"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/browser"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
)

// The station's model is blind: it gives 0 to every part. A defect is bright.
const blindStation = `cameras: [{id: cam, name: "Press <b>3</b>", source: in, pattern: "{lot}_{part}"}]
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.5, reject_at: 0.9, audit_rate: 1}]
`

// line is a hub with one station, whose parts the test makes and labels.
type line struct {
	*guardedHub
	station *site.Station
	parts   int
}

func startLine(t *testing.T, gain float64) *line {
	l := &line{guardedHub: startGuardedHub(t, t.TempDir(), ""), station: site.New(t, blindStation)}
	tinymodel.Brightness(t, l.station.Path("model.onnx"), gain)
	require.Zero(t, l.station.Andon("join", l.JoinToken).Status)
	l.station.Start()
	awaitFromHub(l.guardedHub, "/thresholds/s/crack", func(struct{}) bool { return true })
	postToHub[struct{}](l.guardedHub, "/thresholds/s/crack/costs", `{"costs": {"currency": "EUR", "escape": [{"amount": 60, "share": 1}], "false_alarm": [{"amount": 30, "share": 1}]}}`)
	return l
}

// make has every third part defective, in lots of six.
func (l *line) make(parts int) {
	for range parts {
		name, level := "good", 0.2
		if l.parts%3 == 0 {
			name, level = "defect", 0.7
		}
		rig.WriteFile(l.t, l.station.Path("in"), fmt.Sprintf("L%03d_%s-%d.png", l.parts/6, name, l.parts), string(tinymodel.Picture(level, l.parts)))
		l.parts++
	}
	rig.Wait(l.t, "the inspections", func() bool { return len(l.station.Inspections()) == l.parts })
	awaitDelivered(l.station)
}

// review clears the queue.
func (l *line) review() {
	truth := map[string]string{}
	for _, inspection := range l.station.Inspections() {
		truth[inspection.ID], _, _ = strings.Cut(inspection.Context[core.Part], "-")
	}
	for {
		claimed := postToHub[struct{ Frames []store.Ref }](l.guardedHub, "/queue/claim", `{"count": 50}`).Frames
		if len(claimed) == 0 {
			return
		}
		for _, frame := range claimed {
			postToHub[store.Label](l.guardedHub, "/inspections/s/"+frame.ID+"/labels", `{"label": "`+truth[frame.ID]+`"}`)
		}
	}
}

func (l *line) upload(model []byte) (status int, answer string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", "model.onnx")
	_, _ = file.Write(model)
	require.NoError(l.t, form.Close())
	response, err := l.client.Post(l.URL+"/api/v1/models/upload?station=s&rule=crack&never_learned=true", form.FormDataContentType(), &body)
	require.NoError(l.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (l *line) awaitRule(what string, wanted func(wire.RuleStatus) bool) {
	l.station.AwaitStatus(what, func(s wire.Status) bool { return wanted(s.Rules["crack"]) })
	awaitFromHub(l.guardedHub, "/thresholds/s/crack", func(r struct{ Running wire.RuleStatus }) bool { return wanted(r.Running) })
}

func TestAnUploadIsComparedRolledOutAndRolledBack(t *testing.T) {
	t.Parallel()
	l := startLine(t, 0)
	l.make(96)
	l.review()
	blind, path := l.station.Status().Rules["crack"].Model, filepath.Join(t.TempDir(), "better.onnx")
	tinymodel.Brightness(t, path, 1)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	status, answer := l.upload(whole[:len(whole)/2])
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "export it as ONNX, or copy it again")

	b := browser.Start(t, l.URL)
	b.Resize(browser.Tablet)
	look := func(text string) {
		t.Helper()
		b.AwaitText(text)
		assert.True(t, b.Fits(), "the page with %q is wider than a tablet", text)
	}
	b.Open("/models")
	b.Type("[name=name]", "Ada")
	b.Type("[name=password]", "a few plain words\r")
	look("Upload a model")
	b.Do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
	b.Click("[name=never_learned]")
	b.Follow("#upload button")
	look("Recommended")
	assert.Contains(t, b.Text(), "Press <b>3</b>")
	candidate := getFromHub[struct{ Candidates []models.Candidate }](l.guardedHub, "/models").Candidates[0]
	assert.InDelta(t, 60*1000/3, candidate.Comparison.Saving.Value, 1)

	b.Follow("#try")
	look("A new trial")
	b.Type("[name=reason]", "to be sure\r")
	l.awaitRule("the shadow", func(r wire.RuleStatus) bool { return r.Trial != nil })
	look("has not judged any part yet")
	status, _ = l.call(http.MethodPost, "/models/"+candidate.ID+"/rollout", `{"stations": ["s"], "reason": "at once"}`)
	assert.Equal(t, http.StatusBadRequest, status, "during a trial")
	b.Type("#rollback [name=reason]", "no need\r")
	l.awaitRule("the trial's end", func(r wire.RuleStatus) bool { return r.Trial == nil })

	b.Open("/models/" + candidate.ID)
	b.Type("#rollout [name=reason]", "it sees the defects\r")
	look("in force")
	l.make(3)
	for _, inspection := range l.station.Inspections()[96:] {
		assert.Equal(t, candidate.Model, inspection.Model)
		assert.Equal(t, candidate.Comparison.Policy.Thresholds.ReviewAt, *inspection.ReviewAt)
		assert.Equal(t, strings.Contains(inspection.Source, "good"), inspection.Verdict == core.Pass)
	}
	b.Follow("#change")
	b.Type("[name=reason]", "back\r")
	l.awaitRule("the old model", func(r wire.RuleStatus) bool { return r.Model == blind && *r.ReviewAt == 0.5 })
}

func TestTrialsByLotAreStoppedOrPromoted(t *testing.T) {
	t.Parallel()
	l := startLine(t, 0.5) // good parts score 0.1, and defects 0.35
	start := func(threshold, guard float64) string {
		trial := postToHub[trials.Trial](l.guardedHub, "/trials", fmt.Sprintf(`{"rule": "crack", "stations": ["s"], "mode": "lots", "share": 0.5, "reason": "why",
			"thresholds": {"review_at": %v, "reject_at": %[1]v}, "max_alarm_rate": %v}`, threshold, guard))
		l.awaitRule("the trial", func(r wire.RuleStatus) bool { return r.Trial != nil && r.Trial.Name == trial.ID })
		return "/trials/" + trial.ID
	}
	report := func(trial string) trials.Report { return getFromHub[trials.Report](l.guardedHub, trial) }

	wild := start(0.05, 0.05)
	for !l.station.Status().Rules["crack"].Trial.Stopped {
		require.Less(t, l.parts, 1000)
		l.make(24)
	}
	stopped := awaitFromHub(l.guardedHub, wild, func(r trials.Report) bool { return r.Sites[0].Standing == trials.Stopped })
	assert.Equal(t, estimate.NotBetter, stopped.Finding)
	postToHub[store.Change](l.guardedHub, wild+"/rollback", `{"reason": "it flags everything"}`)
	assert.False(t, report(wild).Open)

	sound := start(0.25, 0.9)
	l.make(24)
	assert.Contains(t, report(sound).Summary, "at least 5 lots")
	status, _ := l.call(http.MethodPost, sound+"/promote", `{"reason": "too soon"}`)
	assert.Equal(t, http.StatusBadRequest, status)
	for !report(sound).Recommended { // which lots fall to the candidate is left to chance
		require.Less(t, l.parts, 1000, report(sound).Summary)
		l.make(48)
		l.review()
	}
	found := report(sound)
	assert.InDelta(t, 60*1000/3, found.Saving.Value, 1)
	assert.Equal(t, found.Arms[1].Parts/3, found.Arms[1].Alarms)
	postToHub[models.Rollout](l.guardedHub, sound+"/promote", `{"reason": "it pays"}`)
	l.awaitRule("the thresholds", func(r wire.RuleStatus) bool { return r.Trial == nil && *r.RejectAt == 0.25 })
	awaitFromHub(l.guardedHub, sound, func(r trials.Report) bool { return !r.Open && !r.Ended.IsZero() })
}
