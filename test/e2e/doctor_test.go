package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/doctor"
	"andon/agent/web"
	"andon/agent/wire"
	"andon/buffer"
	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/rig/site"
	"andon/internal/simline"
	"andon/internal/spoil"
)

var doctorBelt = sync.OnceValues(func() (*simline.Belt, error) {
	options := simline.Default()
	options.Width, options.Height = 480, 270
	return simline.New(options)
})

// flange is the JPEG of a part, by its number from 1.
func flange(t *testing.T, id int, fault spoil.Fault) string {
	belt, err := doctorBelt()
	require.NoError(t, err)
	img := belt.Still(id)
	defer img.Close()
	require.NoError(t, fault.Apply(&img, uint64(id)))
	encoded, err := picture.EncodeJPEG(img)
	require.NoError(t, err)
	return string(encoded)
}

var unspoiled, lensCap = spoil.Fault{Kind: spoil.Dim}, spoil.Fault{Kind: spoil.Dim, Amount: 1}

func writeFlanges(t *testing.T, folder string, first, n int, fault spoil.Fault) string {
	require.NoError(t, os.MkdirAll(folder, 0o700))
	for id := first; id < first+n; id++ {
		rig.WriteFile(t, folder, fmt.Sprintf("%04d.jpg", id), flange(t, id, fault))
	}
	return folder
}

func diagnosisIn(t *testing.T, result rig.Result, status int) (report doctor.Report, causes []drift.Cause) {
	t.Helper()
	require.Equal(t, status, result.Status, result.Stdout+result.Stderr)
	report = rig.JSONLines[doctor.Report](t, result.Stdout)[0]
	for _, f := range report.Findings {
		causes = append(causes, f.Cause)
	}
	return report, causes
}

func TestDoctorComparesTwoFolders(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	then, sound := writeFlanges(t, root+"/then", 1, 20, unspoiled), writeFlanges(t, root+"/sound", 30, 12, unspoiled)
	moved := writeFlanges(t, root+"/<moved>", 30, 12, spoil.Move.Strong())
	rig.WriteFile(t, sound, "broken.jpg", "no picture")

	result := rig.Andon(t, "doctor", "--baseline", then, "--now", sound, "--json")
	report, _ := diagnosisIn(t, result, 0)
	assert.Contains(t, result.Stdout, `"findings":[]`)
	assert.Contains(t, report.Notes[0], "broken.jpg")

	report, causes := diagnosisIn(t, rig.Andon(t, "doctor", "--baseline", then, "--now", moved, "--json", "--html", root+"/page.html"), 1)
	assert.Equal(t, []drift.Cause{drift.CameraMoved}, causes)
	assert.InDelta(t, 0.15, report.Findings[0].Moved.Right, 0.02)
	page, err := os.ReadFile(root + "/page.html")
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(page), `src="data:image/jpeg`))
	assert.NotContains(t, string(page), "<moved>")

	for _, args := range [][]string{
		{"--baseline", then}, {"--baseline", then, "--now", t.TempDir()}, {"--baseline", root + "/none", "--now", sound},
		{"--baseline", then, "--now", sound, "--bundle", root + "/b.zip"}, {"--baseline", then, "--now", sound, "--html", root + "/none/page.html"},
	} {
		assert.Equal(t, 2, rig.Andon(t, append([]string{"doctor"}, args...)...).Status, args)
	}
}

func archived(t *testing.T, path string) (all string) {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	for _, file := range archive.File {
		reader, err := file.Open()
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		all += string(content)
	}
	return all
}

func TestDoctorOnAStoppedStation(t *testing.T) {
	t.Parallel()
	const config = `# the old password was hunter-comment
webhook: http://127.0.0.1:9/hunter-hook
api: {token: hunter-token-that-is-long-enough}
cameras:
  - {id: cam, name: Press 3, source: in%s}
  - {id: spare, source: "rtsp://admin:hunter-url@127.0.0.1:9/s", password: hunter-field}
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.9, reject_at: 0.95}]`
	s := site.New(t, fmt.Sprintf(config, ""))
	for batch := range 3 { // a baseline grows over runs
		writeFlanges(t, s.Path("in"), 1+15*batch, 15, unspoiled)
		s.Once()
	}
	diagnosisIn(t, s.Andon("doctor", "--json"), 0)

	writeFlanges(t, s.Path("in"), 100, 29, spoil.Fault{Kind: spoil.Blur, Amount: 0.01})
	s.Once()
	require.NoError(t, os.RemoveAll(s.Path("data/recent")))
	report, causes := diagnosisIn(t, s.Andon("doctor", "--json", "--html", s.Path("page.html"), "--bundle", s.Path("plain.zip")), 1)
	require.Equal(t, []drift.Cause{drift.OutOfFocus}, causes)
	assert.Contains(t, report.Findings[0].Text, "Press 3 is out of focus")
	assert.Positive(t, report.Findings[0].Effect.Now.Inspections)
	var subjects []string
	for _, check := range report.Health {
		subjects = append(subjects, check.Subject)
	}
	assert.Subset(t, subjects, []string{"camera", "clock", "disk", "backlog", "link", "policy"})
	page, err := os.ReadFile(s.Path("page.html"))
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(page), `src="data:image/jpeg`), "the evidence outlives the recent frames")

	text := s.Andon("doctor", "--bundle", s.Path("pictures.zip"), "--images")
	assert.Contains(t, text.Stdout, "Clean the lens")
	plain, withPictures := archived(t, s.Path("plain.zip")), archived(t, s.Path("pictures.zip"))
	assert.Contains(t, plain, "out_of_focus")
	assert.NotContains(t, plain, "data:image")
	assert.Contains(t, withPictures, "data:image")
	assert.NotContains(t, plain+withPictures, "hunter")

	s.Configure(fmt.Sprintf(config, ", masks: [[0, 0, 0.5, 0.5]]"))
	diagnosisIn(t, s.Andon("doctor", "--json"), 0)
	s.Once()
	kept, err := filepath.Glob(s.Path("data/baselines/*/*.picture"))
	require.NoError(t, err)
	assert.Empty(t, kept, "pictures from before a mask are deleted")
}

func postFlanges(t *testing.T, s *site.Station, camera string, first, n int, fault spoil.Fault) (inspections []wire.Inspection) {
	for id := first; id < first+n; id++ {
		inspections = append(inspections, site.Call[wire.Outcome](s, "POST", "/api/v1/image?deadline_ms=60000&camera="+camera, flange(t, id, fault)).Inspections...)
	}
	return inspections
}

func openFindings(s *site.Station) []wire.Finding {
	return site.Call[web.Findings](s, "GET", "/api/v1/findings", "").Findings
}

func TestABlindCameraIsAnErrorAFindingARecordAndAMetric(t *testing.T) {
	t.Parallel()
	s := site.New(t, `cameras: [{id: cam, source: api}]
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.9, reject_at: 0.95}]`).Start()
	postFlanges(t, s, "cam", 1, 30, unspoiled)
	s.Stop()
	s.Start()
	for _, inspection := range postFlanges(t, s, "cam", 31, 4, lensCap) {
		assert.Equal(t, core.Error, inspection.Verdict)
		assert.Contains(t, inspection.Reason, "blind")
	}
	found := openFindings(s)
	require.Len(t, found, 1)
	assert.Equal(t, wire.Critical, found[0].Severity)
	assert.Equal(t, found[0].ID, s.Status().Findings[0].ID)
	_, metrics := s.Request("GET", "/metrics", "")
	assert.Contains(t, metrics, `andon_finding{camera="cam",cause="too_dark",rule="crack"} 1`)
	assert.Contains(t, metrics, `andon_rule_blind{camera="cam",rule="crack"} 1`)
	_, now := s.Request("GET", "/api/v1/evidence/"+found[0].Now, "")
	assert.Equal(t, flange(t, 1, lensCap), now)
	status, _ := s.Request("GET", "/api/v1/evidence/..%2F..%2Fidentity", "")
	assert.Equal(t, http.StatusNotFound, status)

	assert.Equal(t, core.Pass, postFlanges(t, s, "cam", 40, 24, unspoiled)[0].Verdict)
	assert.Empty(t, openFindings(s))
	status, _ = s.Request("POST", "/api/v1/baseline", `{"camera": "cam"}`)
	assert.Equal(t, http.StatusBadRequest, status, "a new baseline needs a name")
	site.Ask[wire.Baseline](s, "doctor", "--new-baseline", "cam", "--by", "late shift")
	postFlanges(t, s, "cam", 70, 8, spoil.Dim.Strong())
	trend := site.Call[[]wire.Trend](s, "GET", "/api/v1/trends", "")[0]
	assert.Equal(t, "late shift", trend.Baselines[0].By)
	assert.NotEmpty(t, trend.Minutes)

	s.Stop()
	folder, err := buffer.Open(s.Path("data"), buffer.Options{OutboxQuota: 1 << 30, RecentQuota: 1 << 30, Log: slog.Default()})
	require.NoError(t, err)
	defer folder.Close()
	var records string
	for _, tier := range []buffer.Tier{buffer.Records, buffer.KeptFrames, buffer.Labels} {
		require.NoError(t, folder.Outbox.Scan(tier, 0, func(r buffer.Record) bool { records += string(r.Body); return true }))
	}
	for _, want := range []string{`"id":"` + found[0].ID + `","kind":"finding"`, `"clears":"` + found[0].ID, `"inspection":"` + found[0].Then, `"inspection":"` + found[0].Now, `"kind":"baseline"`} {
		assert.Contains(t, records, want)
	}
}

func TestOverridesOnOneOfFourCamerasNameIt(t *testing.T) {
	t.Parallel()
	cameras, rules := "cameras:", "rules:"
	for _, id := range []string{"a", "b", "c", "d"} {
		cameras += fmt.Sprintf("\n  - {id: %s, source: api}", id)
		rules += fmt.Sprintf("\n  - {id: %s, camera: %[1]s, model: model.onnx, review_at: 0.9, reject_at: 0.95}", id)
	}
	s := site.New(t, cameras+"\n"+rules).Start()
	for camera, overrides := range map[string]int{"a": 1, "b": 0, "c": 12, "d": 0} {
		for _, inspection := range postFlanges(t, s, camera, 1, 14, unspoiled)[:overrides] {
			for range 2 { // a second tap is not a second override
				site.Call[wire.Label](s, "POST", "/api/v1/labels", `{"label": "defect", "inspection": "`+inspection.ID+`"}`)
			}
		}
	}
	report, causes := diagnosisIn(t, s.Andon("doctor", "--json"), 1)
	require.Equal(t, []drift.Cause{drift.OverrideRate}, causes)
	assert.Equal(t, "c", report.Findings[0].Camera)
	assert.Contains(t, report.Findings[0].Text, "12 verdicts")
}

// The camera is asked for a snapshot at each trigger, so the test sets the pace.
func TestALiveCameraIsSmearedAndThenFreezes(t *testing.T) {
	t.Parallel()
	var shown atomic.Pointer[string]
	shown.Store(new(flange(t, 1, unspoiled)))
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "image/jpeg")
		_, _ = io.WriteString(w, *shown.Load())
	}))
	t.Cleanup(camera.Close)
	s := site.New(t, `cameras: [{id: cam, source: "`+camera.URL+`"}]
rules: [{id: crack, camera: cam, trigger: external, deadline: 1m, model: model.onnx, review_at: 0.9, reject_at: 0.95}]`).Start()
	s.AwaitStatus("the camera", func(status wire.Status) bool { return status.Cameras["cam"].Frames > 0 })
	part := 1
	trigger := func() wire.Outcome {
		part++
		return site.Call[wire.Outcome](s, "POST", "/api/v1/trigger", fmt.Sprintf(`{"part": "P%d"}`, part))
	}
	for _, fault := range []spoil.Fault{unspoiled, {Kind: spoil.Blur, Amount: 0.01}} {
		require.Empty(t, openFindings(s))
		for range 29 {
			shown.Store(new(flange(t, part, fault)))
			require.Equal(t, core.Pass, trigger().Verdict)
		}
	}
	require.Len(t, openFindings(s), 1)
	assert.Equal(t, drift.OutOfFocus, openFindings(s)[0].Cause)

	trigger()
	trigger()
	assert.Equal(t, core.Error, trigger().Verdict, "other parts are said to be in the same picture")
	assert.Equal(t, drift.Frozen, openFindings(s)[0].Cause)
}
