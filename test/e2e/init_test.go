package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/config"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/site"
)

// withoutConfig is a folder that has model.onnx and the folder "in".
func withoutConfig(t *testing.T) *site.Station {
	station := site.New(t, "")
	require.NoError(t, os.Remove(station.Path("andon.yaml")))
	return station
}

// initIn runs andon init with a folder as the working one.
func initIn(t *testing.T, folder, input string, args ...string) rig.Result {
	command := exec.Command(rig.Binary(), append([]string{"init"}, args...)...)
	command.Dir, command.Stdin = folder, strings.NewReader(input)
	process := rig.Start(t, command)
	status := process.Wait()
	return rig.Result{Stdout: process.Stdout(), Stderr: process.Stderr(), Status: status}
}

func TestInitWritesAConfigThatInspects(t *testing.T) {
	t.Parallel()
	station := withoutConfig(t)
	station.Drop("bright.png", 0.9)
	const name = `Presse 3: "Auslauf" #2 \ ü`
	result := initIn(t, station.Folder, "", "in", "--model", "model.onnx", "--review-at", "0.00001", "--reject-at", "0.8", "--zone", "[0.1, 0.1, 0.9, 0.9]", "--name", name, "--station", "007", "--rule", "no")
	require.Zero(t, result.Status, result.Stderr)
	assert.FileExists(t, station.Path("check/cam-1.jpg"))

	moved := filepath.Join(t.TempDir(), "with a space")
	require.NoError(t, os.Rename(station.Folder, moved))
	cfg, err := config.Load(filepath.Join(moved, "andon.yaml"))
	require.NoError(t, err)
	assert.Equal(t, []string{"007", name, "no"}, []string{cfg.Station, cfg.Cameras[0].Name, cfg.Rules[0].ID})
	assert.Equal(t, 0.00001, *cfg.Rules[0].ReviewAt)
	inspections := rig.JSONLines[wire.Inspection](t, rig.Andon(t, "run", "--once", "--json", "-c", cfg.Path).Stdout)
	require.Len(t, inspections, 1)
	assert.Equal(t, core.Reject, inspections[0].Verdict)
}

func TestInitInventsNoThresholds(t *testing.T) {
	t.Parallel()
	station := withoutConfig(t)
	station.Drop("dark.png", 0)
	result := initIn(t, station.Folder, "", "in", "--model", "model.onnx", "-c", "elsewhere/line.yaml")
	assert.Contains(t, result.Stdout, "has no thresholds", result.Stderr)
	inspections := rig.JSONLines[wire.Inspection](t, rig.Andon(t, "run", "--once", "--json", "-c", station.Path("elsewhere/line.yaml")).Stdout)
	require.Len(t, inspections, 1)
	assert.Equal(t, core.Review, inspections[0].Verdict)
}

func TestInitsCommentedLinesWorkWhenUsed(t *testing.T) {
	t.Parallel()
	station := withoutConfig(t)
	require.Zero(t, initIn(t, station.Folder, "", "--offline", "rtsp://127.0.0.1/stream").Status)
	text, err := os.ReadFile(station.Path("andon.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(station.Path("andon.yaml"), []byte(strings.ReplaceAll(string(text), "\n#> ", "\n")), 0o600))
	cfg, err := config.Load(station.Path("andon.yaml"))
	require.NoError(t, err)
	assert.Equal(t, core.OnPart, cfg.Rules[0].Trigger)
	assert.Equal(t, []string{"defects"}, cfg.PLC.Rules)
	assert.Len(t, cfg.Cameras[0].Masks, 1)
}

func TestInitKeepsAPasswordOutOfTheConfigAndTheOutput(t *testing.T) {
	t.Parallel()
	const password = "p@ss#${HOME}'1"
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="camera"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "image/png")
		fmt.Fprint(w, site.Grey(0.5))
	}))
	defer camera.Close()
	station := withoutConfig(t)

	refused := initIn(t, station.Folder, "", fmt.Sprintf("http://admin:not-it@%s/snapshot", camera.Listener.Addr()))
	assert.Equal(t, 1, refused.Status)
	assert.Contains(t, refused.Stderr, "the camera gives no picture")
	assert.NotContains(t, refused.Stderr, "not-it")

	result := initIn(t, station.Folder, fmt.Sprintf("http://admin:%s@%s/snapshot\r\n", password, camera.Listener.Addr()), "-", "--every", "2s", "--json")
	require.Zero(t, result.Status, result.Stderr)
	text, err := os.ReadFile(station.Path("andon.yaml"))
	require.NoError(t, err)
	assert.NotContains(t, string(text)+result.Stdout+result.Stderr, "ss#")
	secret, err := os.Stat(station.Path("andon.cam-1.source"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), secret.Mode())
}

func TestInitLeavesNothingAfterBadInput(t *testing.T) {
	t.Parallel()
	station := withoutConfig(t)
	require.NoError(t, os.WriteFile(station.Path("junk.onnx"), []byte("junk"), 0o600))
	for args, cause := range map[string]string{
		"192.0.2.7":                         "starts with rtsp://",
		"-":                                 "starts with rtsp://",
		"ftp://127.0.0.1/a --offline":       "must be an rtsp://",
		"in --zone 0,1;0,1;0,9;0,9":         "four fractions",
		"in --zone 100,50,400,300":          "--zone: corner [100 50] is outside",
		"in --trigger part":                 `--trigger: rule "defects": say when`,
		"in --station a/b":                  `--station: station "a/b" must be`,
		"in --listen 0.0.0.0:8470":          "--listen: listen 0.0.0.0:8470 opens",
		"in --review-at 0.1 --reject-at .2": "add --model",
		"in --model junk.onnx":              `--model: rule "defects": `,
		"in --model junk.onnx --offline":    "junk.onnx",
		"in --model model.onnx --review-at 0.9 --reject-at 0.2": `--review-at: rule "defects": review_at 0.9 is above`,
		"in --model model.onnx --review-at 35 --reject-at 80":   "would pass every part",
	} {
		result := initIn(t, station.Folder, "", strings.Fields(args)...)
		assert.Equal(t, 2, result.Status, args)
		assert.Contains(t, result.Stderr, cause, args)
		assert.NotContains(t, result.Stderr, "andon.yaml", args)
		require.NoFileExists(t, station.Path("andon.yaml"), args)
	}
}

func TestInitReplacesNoFile(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"andon.yaml", "andon.cam-1.source"} {
		folder := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("mine"), 0o600))
		result := initIn(t, folder, "", "--offline", "rtsp://admin:secret@127.0.0.1/stream")
		assert.Equal(t, 2, result.Status)
		assert.Contains(t, result.Stderr, name+" is there already")
		text, _ := os.ReadFile(filepath.Join(folder, name))
		assert.Equal(t, "mine", string(text))
		left, _ := os.ReadDir(folder)
		assert.Len(t, left, 1)
	}
}
