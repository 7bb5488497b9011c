// Package site runs the real binary as a station, in a folder of its own, for tests.
package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/rig"
	"andon/internal/rig/tinymodel"
)

// Station is a config, its folder and, after Start, its process.
type Station struct {
	*rig.Process
	Folder string
	URL    string
	Env    []string // added to the station's environment
	t      testing.TB
}

// New makes the folder, with an empty folder "in" and a model.onnx that scores a picture by its
// brightness: 0 for black, 1 for white.
// The config is text, after lines that name the station "s" and give it a free port.
func New(t testing.TB, text string) *Station {
	s := &Station{Folder: t.TempDir(), t: t}
	tinymodel.Brightness(t, s.Path("model.onnx"), 1)
	require.NoError(t, os.Mkdir(s.Path("in"), 0o700))
	s.Configure(text)
	return s
}

// Path is that of a file in the station's folder.
func (s *Station) Path(name string) string { return filepath.Join(s.Folder, name) }

// Configure writes the config anew.
func (s *Station) Configure(text string) {
	rig.WriteFile(s.t, s.Folder, "andon.yaml", "station: s\nlisten: 127.0.0.1:0\n"+text+"\n")
}

// Start runs `andon run --json`, and returns once its API is up.
func (s *Station) Start() *Station {
	s.t.Helper()
	command := exec.Command(rig.Binary(), "run", "--json", "-c", s.Path("andon.yaml"))
	command.Env = append(command.Environ(), s.Env...)
	s.Process = rig.Start(s.t, command)
	s.AwaitLog("the station is running")
	s.URL = regexp.MustCompile(`api=(\S+)`).FindStringSubmatch(s.Stderr())[1]
	return s
}

// Stop sends SIGTERM and insists on a clean exit.
func (s *Station) Stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	require.Zero(s.t, s.Wait())
}

// Reload sends SIGHUP and waits until the station has dealt with it.
func (s *Station) Reload() {
	s.t.Helper()
	handled := func() int {
		return strings.Count(s.Stderr(), "reloaded the config") + strings.Count(s.Stderr(), "the old one stays")
	}
	before := handled()
	s.Signal(syscall.SIGHUP)
	rig.Wait(s.t, "the reload", func() bool { return handled() > before })
}

// Andon runs a command on the station's config.
func (s *Station) Andon(args ...string) rig.Result {
	s.t.Helper()
	return rig.Andon(s.t, append(args, "-c", s.Path("andon.yaml"))...)
}

// Ask runs a command with --json, insists that it succeeds, and decodes its lines.
func Ask[T any](s *Station, args ...string) []T {
	s.t.Helper()
	result := s.Andon(append(args, "--json")...)
	require.Zero(s.t, result.Status, result.Stderr)
	return rig.JSONLines[T](s.t, result.Stdout)
}

// Once runs the station over its files, and returns the inspections.
func (s *Station) Once() []wire.Inspection {
	s.t.Helper()
	return Ask[wire.Inspection](s, "run", "--once")
}

// Status asks the running station's API.
func (s *Station) Status() wire.Status { return Call[wire.Status](s, "GET", "/api/v1/status", "") }

// AwaitStatus waits for a status that is as wanted.
func (s *Station) AwaitStatus(what string, wanted func(wire.Status) bool) (status wire.Status) {
	s.t.Helper()
	rig.Wait(s.t, what, func() bool { status = s.Status(); return wanted(status) })
	return status
}

// Inspections are those that the process has confirmed.
func (s *Station) Inspections() []wire.Inspection {
	return rig.JSONLines[wire.Inspection](s.t, s.Stdout())
}

// AwaitInspection returns the first confirmed inspection that is as wanted.
func (s *Station) AwaitInspection(what string, wanted func(wire.Inspection) bool) wire.Inspection {
	s.t.Helper()
	var found wire.Inspection
	rig.Wait(s.t, what, func() bool {
		return slices.ContainsFunc(s.Inspections(), func(i wire.Inspection) bool { found = i; return wanted(i) })
	})
	return found
}

// Grey is a PNG that the station's model gives a score.
func Grey(score float64) string {
	picture := image.NewGray(image.Rect(0, 0, 64, 48))
	copy(picture.Pix, bytes.Repeat([]byte{byte(score*255 + 0.5)}, len(picture.Pix)))
	var encoded strings.Builder
	_ = png.Encode(&encoded, picture)
	return encoded.String()
}

// Drop puts a picture with a score into the folder "in".
func (s *Station) Drop(name string, score float64) {
	rig.WriteFile(s.t, s.Path("in"), name, Grey(score))
}

// Inspect drops a picture and waits for its inspection.
func (s *Station) Inspect(name string, score float64) wire.Inspection {
	s.t.Helper()
	s.Drop(name, score)
	return s.AwaitInspection("the inspection of "+name, func(i wire.Inspection) bool { return i.Source == name })
}

// Request calls the API. headers are pairs of a name and a value.
func (s *Station) Request(method, path, body string, headers ...string) (status int, answer string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	require.NoError(s.t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(content)
}

// Call is Request that insists on success, and decodes the answer.
func Call[T any](s *Station, method, path, body string) (result T) {
	s.t.Helper()
	status, answer := s.Request(method, path, body)
	require.Equal(s.t, http.StatusOK, status, answer)
	require.NoError(s.t, json.Unmarshal([]byte(answer), &result))
	return result
}
