package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

func teachParts(t *testing.T, count, defectRate string) (folder, parts string) {
	folder = t.TempDir()
	parts = filepath.Join(folder, "parts")
	result := rig.Andon(t, "simulate", "--stills", parts, "--parts", count, "--defect-rate", defectRate)
	require.Zero(t, result.Status, result.Stderr)
	return folder, parts
}

func TestTeachWritesAModelAndScoresThatTuneTakes(t *testing.T) {
	t.Parallel()
	folder, parts := teachParts(t, "36", "0.3")
	require.NoError(t, os.Rename(filepath.Join(parts, "good"), filepath.Join(parts, "Good")))
	model, scores := filepath.Join(folder, "flange.onnx"), filepath.Join(folder, "flange.scores.csv")
	taught := rig.Andon(t, "teach", parts, "-o", model, "--backbone", "builtin")
	require.Zero(t, taught.Status, taught.Stderr)
	assert.Empty(t, taught.Stderr)
	for _, says := range []string{"defects caught", "builtin backbone is weaker", "andon tune " + scores} {
		assert.Contains(t, taught.Stdout, says)
	}

	table, err := os.ReadFile(scores)
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")
	assert.InDelta(t, 36/4, len(rows)-1, 1)
	assert.Subset(t, strings.Split(rig.Andon(t, "score", "--model", model, parts).Stdout, "\n"), rows, "digit for digit, with the model's hash")
	tuned := rig.Andon(t, "tune", scores, "--escape-cost", "60", "--false-alarm-cost", "9", "--defect-rate", "0.1", "--json")
	assert.NotEqual(t, 2, tuned.Status, tuned.Stderr)
	assert.Contains(t, tuned.Stdout, rows[1][strings.Index(rows[1], "sha256:"):])
}

func TestTeachFromGoodPartsAloneKeepsLotsWhole(t *testing.T) {
	t.Parallel()
	folder, parts := teachParts(t, "16", "0")
	images, err := filepath.Glob(filepath.Join(parts, "good", "*.png"))
	require.NoError(t, err)
	for i, image := range images {
		lot := filepath.Join(parts, "good", string(rune('a'+i%4)))
		require.NoError(t, os.MkdirAll(lot, 0o755))
		require.NoError(t, os.Rename(image, filepath.Join(lot, filepath.Base(image))))
	}
	result := rig.Andon(t, "teach", parts, "-o", filepath.Join(folder, "m.onnx"), "--backbone", "builtin", "--lots", "--json")
	require.Zero(t, result.Status, result.Stderr)
	var report struct {
		Scores    string
		OutOfFold map[string]int `json:"out_of_fold"`
	}
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report))
	assert.Equal(t, map[string]int{"good": 16, "defects": 0}, report.OutOfFold, "no figure without defects")
	table, err := os.ReadFile(report.Scores)
	require.NoError(t, err)
	lots := map[string]int{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		lots[filepath.Dir(row)]++
	}
	assert.Len(t, lots, 1)
}

func TestTeachRefusesAndLosesNothing(t *testing.T) {
	t.Setenv("ANDON_CACHE", t.TempDir())
	folder, parts := teachParts(t, "12", "0")
	at := func(name string) string { return filepath.Join(folder, name) }
	for _, name := range []string{"old.onnx", "other.yaml", "odd/bad/1.png", "odd/good/1.png", "torn/good/1.png"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(at(name)), 0o755))
		require.NoError(t, os.WriteFile(at(name), []byte("kept"), 0o644))
	}
	require.NoError(t, os.Symlink(filepath.Join(parts, "good"), at("torn/good/more")))
	portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("Please log in")) }))
	defer portal.Close()

	for _, c := range []struct {
		args   []string
		status int
		says   []string
	}{
		{[]string{parts, "-o", at("old.onnx")}, 2, []string{"--download", "--backbone FILE", "--backbone builtin"}},
		{[]string{parts, "-o", at("old.onnx"), "--download-from", portal.URL}, 1, []string{"SHA-256", "--backbone FILE", "--backbone builtin"}},
		{[]string{parts, "-o", at("old.onnx"), "--backbone", at("old.onnx")}, 2, []string{"is the backbone"}},
		{[]string{parts, "-o", at("other.onnx"), "--backbone", "builtin"}, 2, []string{"other.yaml would be read as the new model's card"}},
		{[]string{parts, "-o", at("absent/m.onnx"), "--backbone", "builtin"}, 2, []string{"there is no folder"}},
		{[]string{parts, "-o", at("old.onnx"), "--backbone", "builtin", "--lots"}, 2, []string{"in no lot's folder"}},
		{[]string{at("odd"), "-o", at("old.onnx"), "--backbone", "builtin"}, 2, []string{"not clear whether " + at("odd/bad/1.png")}},
		{[]string{at("torn"), "-o", at("old.onnx"), "--backbone", "builtin"}, 2, []string{"1 of 13 pictures", at("torn/good/1.png")}},
	} {
		result := rig.Andon(t, append([]string{"teach"}, c.args...)...)
		assert.Equal(t, c.status, result.Status, result.Stderr)
		for _, says := range c.says {
			assert.Contains(t, result.Stderr, says)
		}
	}
	kept, err := os.ReadFile(at("old.onnx"))
	require.NoError(t, err)
	assert.Equal(t, "kept", string(kept))
	assert.NoFileExists(t, at("old.scores.csv"))
}
