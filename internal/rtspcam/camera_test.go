package rtspcam_test

import (
	"bytes"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rtspcam"
)

const clipFrames = 30

// makeClip encodes 0.6 s with B-frames and a keyframe every ten frames.
func makeClip(t *testing.T, encoder, size string, more ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "clip.mp4")
	args := slices.Concat([]string{"-v", "error", "-f", "lavfi", "-i", "testsrc2=rate=50:duration=0.6:size=" + size,
		"-c:v", encoder, "-preset", "ultrafast", "-bf", "2", "-g", "10", "-x265-params", "open-gop=0:log-level=none"}, more, []string{path})
	out, err := exec.Command(rig.Tool(t, "ffmpeg"), args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return path
}

func start(t *testing.T, options rtspcam.Options) *rtspcam.Camera {
	t.Helper()
	camera, err := rtspcam.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, camera.Close()) })
	return camera
}

// read has FFmpeg decode a source. The function that it returns waits for the end, and gives a
// checksum of each picture.
func read(t *testing.T, source string, more ...string) func() ([]string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	args := []string{"-v", "error", "-threads", "1"}
	if strings.HasPrefix(source, "rtsp:") {
		args = append(args, "-rtsp_transport", "tcp")
	}
	args = slices.Concat(args, []string{"-i", source, "-fps_mode", "passthrough", "-noautoscale"}, more, []string{"-f", "framemd5", "-"})
	var out bytes.Buffer
	command := exec.CommandContext(ctx, rig.Tool(t, "ffmpeg"), args...)
	command.Stdout, command.Stderr = &out, t.Output()
	require.NoError(t, command.Start())
	return func() (sums []string, err error) {
		err = command.Wait()
		require.NoError(t, ctx.Err())
		for line := range strings.Lines(out.String()) {
			if fields := strings.Fields(line); !strings.HasPrefix(line, "#") {
				sums = append(sums, fields[len(fields)-1])
			}
		}
		return sums, err
	}
}

func pictures(t *testing.T, wait func() ([]string, error)) []string {
	t.Helper()
	sums, err := wait()
	require.NoError(t, err)
	return sums
}

func awaitReaders(t *testing.T, camera *rtspcam.Camera, count int) {
	t.Helper()
	rig.Wait(t, "the readers", func() bool { return camera.Readers() == count })
}

func TestFirstReaderGetsEveryPictureAtTheFilesPace(t *testing.T) {
	t.Parallel()
	for _, encoder := range []string{"libx264", "libx265"} {
		t.Run(encoder, func(t *testing.T) {
			t.Parallel()
			clip := makeClip(t, encoder, "160x120")
			want := pictures(t, read(t, clip))
			require.Len(t, want, clipFrames)
			camera := start(t, rtspcam.Options{File: clip, WaitForReader: true})
			began := time.Now()
			assert.Equal(t, want, pictures(t, read(t, camera.URL())))
			assert.GreaterOrEqual(t, time.Since(began), 580*time.Millisecond)
			<-camera.Done()
			assert.Equal(t, clipFrames, camera.FramesSent())
			_, err := read(t, camera.URL())()
			assert.Error(t, err, "the file is over")
		})
	}
}

func TestStalledReadersShareTheLoopOnceItResumes(t *testing.T) {
	t.Parallel()
	clip := makeClip(t, "libx264", "160x120")
	camera := start(t, rtspcam.Options{File: clip, Loop: true, Stalled: true})
	first, second := read(t, camera.URL(), "-frames:v", "60"), read(t, camera.URL(), "-frames:v", "60")
	awaitReaders(t, camera, 2)
	want := slices.Repeat(pictures(t, read(t, clip)), 2)
	assert.Zero(t, camera.FramesSent())
	camera.Resume()
	assert.Equal(t, want, pictures(t, first))
	assert.Equal(t, want, pictures(t, second))

	camera.Stall()
	sent := camera.FramesSent()
	time.Sleep(100 * time.Millisecond)
	assert.Equal(t, sent, camera.FramesSent())
}

func TestReaderCanStartBetweenKeyframes(t *testing.T) {
	t.Parallel()
	clip := makeClip(t, "libx264", "160x120")
	camera := start(t, rtspcam.Options{File: clip, WaitForReader: true, SkipFrames: 4})
	assert.Equal(t, pictures(t, read(t, clip))[10:], pictures(t, read(t, camera.URL())))
	assert.Equal(t, clipFrames-4, camera.FramesSent())
}

func TestSwitchChangesTheResolutionInBand(t *testing.T) {
	t.Parallel()
	wide, narrow := makeClip(t, "libx264", "160x120"), makeClip(t, "libx264", "96x120")
	camera := start(t, rtspcam.Options{File: wide, Stalled: true})
	reader := read(t, camera.URL())
	awaitReaders(t, camera, 1)
	require.ErrorContains(t, camera.Switch(makeClip(t, "libx265", "96x120")), "cannot change its codec")
	require.NoError(t, camera.Switch(narrow))
	camera.Resume()
	assert.Equal(t, pictures(t, read(t, narrow)), pictures(t, reader))
}

func TestLoginsAreCheckedAndFailuresCounted(t *testing.T) {
	t.Parallel()
	const password = "p@ss#/?%41:@"
	camera := start(t, rtspcam.Options{File: makeClip(t, "libx264", "160x120"), WaitForReader: true, Username: "admin", Password: password})
	login := func(user *url.Userinfo) ([]string, error) {
		return read(t, (&url.URL{Scheme: "rtsp", Host: camera.Address(), User: user, Path: "/stream"}).String())()
	}
	_, err := login(nil)
	require.Error(t, err)
	assert.Zero(t, camera.FailedLogins())
	_, err = login(url.UserPassword("admin", "wrong"))
	require.Error(t, err)
	assert.Equal(t, 1, camera.FailedLogins())
	sums, err := login(url.UserPassword("admin", password))
	require.NoError(t, err)
	assert.Len(t, sums, clipFrames)
	assert.Equal(t, 1, camera.FailedLogins())
}

func TestDropsReadersAndRestartsOnItsPort(t *testing.T) {
	t.Parallel()
	clip := makeClip(t, "libx264", "160x120")
	camera := start(t, rtspcam.Options{File: clip, Loop: true})
	reader := read(t, camera.URL())
	awaitReaders(t, camera, 1)
	camera.DropReaders()
	_, _ = reader() // it ends, which a reader of a loop otherwise never does
	awaitReaders(t, camera, 0)

	require.NoError(t, camera.Close())
	start(t, rtspcam.Options{File: clip, Listen: camera.Address(), WaitForReader: true})
	assert.Len(t, pictures(t, read(t, camera.URL())), clipFrames)
}

func TestRefusesWhatItCannotServe(t *testing.T) {
	t.Parallel()
	clip := makeClip(t, "libx264", "160x120")
	junk := filepath.Join(t.TempDir(), "junk.mp4")
	require.NoError(t, os.WriteFile(junk, []byte("not a video"), 0o600))
	for _, bad := range []struct {
		options rtspcam.Options
		says    string
	}{
		{rtspcam.Options{File: clip, Listen: ":0"}, "loopback"},
		{rtspcam.Options{File: clip, Listen: "127.0.0.1"}, "and a port"},
		{rtspcam.Options{File: clip, SkipFrames: clipFrames}, "cannot skip"},
		{rtspcam.Options{File: junk}, "MP4"},
		{rtspcam.Options{File: junk + ".gone"}, "no such file"},
		{rtspcam.Options{File: makeClip(t, "mpeg4", "160x120")}, "no H.264 or H.265"},
		{rtspcam.Options{File: makeClip(t, "libx264", "160x120", "-movflags", "empty_moov")}, "fragmented"},
	} {
		_, err := rtspcam.Start(bad.options)
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, bad.says)
	}
}
