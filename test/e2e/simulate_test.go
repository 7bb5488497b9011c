package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/simline"
)

var simulateTinyBelt = []string{"--parts", "2", "--width", "160", "--height", "96", "--fps", "100", "--speed", "10"}

// simulateCamera starts the command on a free port, and returns it with the URL that it printed.
func simulateCamera(t *testing.T, args ...string) (*exec.Cmd, string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, rig.Binary(), append([]string{"simulate", "--json", "--rtsp", "127.0.0.1:0"}, args...)...)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	var printed struct{ Source string }
	require.NoError(t, json.NewDecoder(out).Decode(&printed))
	return command, printed.Source
}

// simulateDecoded returns a checksum of each picture that FFmpeg decodes from a source.
func simulateDecoded(t *testing.T, source string, frames int) (sums []string) {
	t.Helper()
	args := []string{"-v", "error", "-i", source, "-fps_mode", "passthrough", "-frames:v", strconv.Itoa(frames), "-f", "framemd5", "-"}
	if strings.HasPrefix(source, "rtsp:") {
		args = append([]string{"-rtsp_transport", "tcp", "-fpsprobesize", "0"}, args...)
	}
	out, err := exec.CommandContext(t.Context(), rig.Tool(t, "ffmpeg"), args...).Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, "#") {
			sums = append(sums, line[strings.LastIndex(line, " "):])
		}
	}
	return sums
}

func TestSimulateWritesAndServesTheSameBelt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	video := filepath.Join(folder, "belt.mp4")
	result := rig.Andon(t, append([]string{"simulate", "--video", video}, simulateTinyBelt...)...)
	require.Zero(t, result.Status, result.Stderr)
	assert.Contains(t, result.Stdout, "zone: [0.2875, 0.1458, 0.7125, 0.8542]")
	truth, err := os.ReadFile(filepath.Join(folder, "belt.csv"))
	require.NoError(t, err)
	assert.Equal(t, 3, bytes.Count(truth, []byte("\n")))
	want := simulateDecoded(t, video, 1000)
	require.Greater(t, len(want), 100)

	once, url := simulateCamera(t, "--play", video, "--once")
	assert.Equal(t, want, simulateDecoded(t, url, 1000))
	assert.NoError(t, once.Wait(), "it exits by itself")

	looping, url := simulateCamera(t, simulateTinyBelt...)
	got := simulateDecoded(t, url, len(want)+10)
	assert.Len(t, got, len(want)+10)
	assert.Subset(t, want, got)
	require.NoError(t, looping.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, looping.Wait())
}

func TestSimulateWritesLabelledStillsOfTheDefaultBelt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	result := rig.Andon(t, "simulate", "--stills", folder)
	require.Zero(t, result.Status, result.Stderr)

	options := simline.Default()
	options.Parts = 40
	belt, err := simline.New(options)
	require.NoError(t, err)
	var want bytes.Buffer
	require.NoError(t, belt.WriteTruth(&want))
	truth, err := os.ReadFile(filepath.Join(folder, "truth.csv"))
	require.NoError(t, err)
	assert.Equal(t, want.String(), string(truth))
	require.Contains(t, string(truth), ",defect,")
	for _, part := range belt.Truth() {
		written, err := picture.Load(filepath.Join(folder, string(part.Label), fmt.Sprintf("part-%06d.png", part.ID)))
		require.NoError(t, err)
		still := belt.Still(part.ID)
		assert.True(t, bytes.Equal(still.ToBytes(), written.ToBytes()), "part %d", part.ID)
		still.Close()
		written.Close()
	}
}

func TestSimulateRefusesBadInputAndTouchesNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	require.NoError(t, os.WriteFile(in("mine.csv"), []byte("precious"), 0o600))
	for says, args := range map[string][]string{
		"mine.csv exists already":  {"--video", in("mine.mp4")},
		folder + " exists already": {"--stills", folder},
		"must end in .mp4":         {"--video", in("a.avi")},
		"no such file":             {"--video", in("gone/a.mp4")},
		"can't be used together":   {"--video", in("a.mp4"), "--stills", in("a")},
		"six hex digits":           {"--video", in("a.mp4"), "--belt-colour", "green"},
		"defect rate must lie":     {"--video", in("a.mp4"), "--defect-rate", "15"},
		"at least 1":               {"--video", in("a.mp4"), "--parts", "0"},
		"loopback":                 {"--rtsp", "0.0.0.0:0", "--play", in("mine.csv")},
		"not a whole":              {"--rtsp", "127.0.0.1:0", "--play", in("mine.csv")},
		"--speed describes":        {"--rtsp", "127.0.0.1:0", "--play", in("mine.csv"), "--speed", "3"},
	} {
		result := rig.Andon(t, slices.Concat([]string{"simulate"}, args)...)
		assert.Equal(t, 2, result.Status, says)
		assert.Contains(t, result.Stderr, says)
	}
	left, err := filepath.Glob(in("*"))
	require.NoError(t, err)
	assert.Equal(t, []string{in("mine.csv")}, left)
}
