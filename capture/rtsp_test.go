package capture

import (
	"context"
	"errors"
	"fmt"
	"image"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rtspcam"
	"andon/internal/simline"
)

func serve(t *testing.T, options rtspcam.Options) *rtspcam.Camera {
	t.Helper()
	if options.File == "" {
		options.File, options.Loop = countingClip(t, "a.mp4", 50, 10, h264), true
	}
	server, err := rtspcam.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	return server
}

// hangUp ends a stream once the camera has had all of it, but for two frames that B-frames hold back.
func hangUp(server *rtspcam.Camera, camera subject, frames int) {
	rig.Wait(camera.t, "the whole stream", func() bool { return server.FramesSent() == frames && int(camera.Status().Frames) >= frames-2 })
	require.NoError(camera.t, server.Close())
}

var encoders = map[string]string{"h264": h264, "h264 with B-frames": h264B, "h265": h265}

func TestRTSPFramesAreTheOnesTheirNumbersName(t *testing.T) {
	for name, encoder := range encoders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serve(t, rtspcam.Options{File: countingClip(t, "a.mp4", 40, 10, encoder), WaitForReader: true})
			camera := start(t, Spec{Source: server.URL(), Once: true}, []Watch{each})
			ended := make(chan []seen, 1)
			go func() { ended <- camera.all() }()
			hangUp(server, camera, 40)
			looks := <-ended
			assert.Error(t, looks[len(looks)-1].err, "a stream's end is not silent")
			frames := numbers(t, looks[:len(looks)-1])
			assert.Equal(t, 39, frames[len(frames)-1])
			assert.Equal(t, 40, len(frames)+int(camera.Status().Skipped))
		})
	}
}

func TestSilentCamerasDoNotHoldUpAnother(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	var silent []subject
	for i := range 3 {
		silent = append(silent, start(t, Spec{ID: fmt.Sprint(i), Source: "rtsp://" + listener.Addr().String() + "/s"}, []Watch{each}))
		connection, err := listener.Accept()
		require.NoError(t, err)
		defer connection.Close()
	}
	assert.NoError(t, start(t, Spec{Source: serve(t, rtspcam.Options{}).URL()}, []Watch{each}).next().err)
	for _, camera := range silent {
		assert.Equal(t, Connecting, camera.Status().State)
	}
}

func TestAStreamThatStopsAfterPlayIsNoticedAndRecovers(t *testing.T) {
	t.Parallel()
	server := serve(t, rtspcam.Options{})
	camera := start(t, Spec{Source: server.URL()}, []Watch{each}, func(times *timing) { times.stream.Silence = time.Second })
	camera.until(isPicture)
	server.Stall()
	camera.until(isError)
	rig.Wait(t, "a grab to be refused", func() bool {
		look, err := camera.Grab(patient(t))
		if err == nil {
			look.Release()
		}
		return err != nil && strings.Contains(err.Error(), "the camera is down")
	})
	server.Resume()
	camera.await(Running)
	camera.until(isPicture)
	assert.NotZero(t, camera.Status().Restarts)
}

func TestADeadCameraKeepsTellingItsRules(t *testing.T) {
	t.Parallel()
	server := serve(t, rtspcam.Options{})
	require.NoError(t, server.Close())
	camera := start(t, Spec{Source: server.URL()}, []Watch{{Rule: "part", Trigger: core.OnPart}, every(time.Millisecond), external})
	told := map[string][]time.Time{}
	camera.until(func(look seen) bool {
		assert.ErrorContains(t, look.err, "connection refused")
		for _, rule := range look.Rules {
			told[rule] = append(told[rule], look.Time)
		}
		return len(told["interval"]) >= 3 && len(told["part"]) >= 3
	})
	assert.NotContains(t, told, "asked")
	assert.GreaterOrEqual(t, told["interval"][2].Sub(told["interval"][0]), 2*time.Second)

	serve(t, rtspcam.Options{Listen: server.Address()})
	camera.until(isPicture)
}

func TestThePasswordLogsInAndAppearsNowhere(t *testing.T) {
	t.Parallel()
	server := serve(t, rtspcam.Options{Username: "admin", Password: hardPassword})
	encoded := url.UserPassword("admin", hardPassword).String()
	query := "/s?password=" + url.QueryEscape(hardPassword)
	var cameras []subject
	var visible []string
	for i, spec := range []Spec{
		{Source: server.URL(), Username: "admin", Password: hardPassword},
		{Source: "rtsp://admin:" + hardPassword + "@" + server.Address() + "/s"},
		{Source: "rtsp://" + encoded + "@" + server.Address() + query},
	} {
		spec.ID = fmt.Sprint(i)
		camera := start(t, spec, []Watch{each})
		require.NoError(t, camera.next().err)
		for _, file := range []string{"cmdline", "environ"} {
			text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", workerOf(camera.spec.ID), file))
			require.NoError(t, err)
			visible = append(visible, string(text))
		}
		cameras = append(cameras, camera)
	}
	assert.Zero(t, server.FailedLogins())
	require.NoError(t, server.Close())
	for _, camera := range cameras {
		visible = append(visible, camera.until(isError).err.Error())
		rig.Wait(t, "a failed attempt", func() bool { return strings.Contains(camera.Status().LastError, "refused") })
		visible = append(visible, camera.Status().LastError, camera.logged.String())
	}
	for _, piece := range []string{"p@ss", "p%40ss", "ss#", "%41", "%2541"} {
		assert.NotContains(t, strings.Join(visible, "\n"), piece)
	}
}

func TestARefusedLoginIsNotRepeatedForMinutes(t *testing.T) {
	t.Parallel()
	server := serve(t, rtspcam.Options{Username: "admin", Password: hardPassword})
	camera := start(t, Spec{Source: server.URL(), Username: "admin", Password: "wrong"}, []Watch{each})
	for range 4 {
		err := camera.next().err
		assert.ErrorContains(t, err, "401: the camera refused the login")
		assert.ErrorContains(t, err, "the next try is in 5m")
	}
	assert.Equal(t, 1, server.FailedLogins())
}

func TestNoFrameComesFromBeforeTheFirstKeyframe(t *testing.T) {
	for name, encoder := range encoders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serve(t, rtspcam.Options{File: countingClip(t, "a.mp4", 40, 20, encoder), WaitForReader: true, SkipFrames: 5})
			camera := start(t, Spec{Source: server.URL()}, []Watch{every(time.Hour)})
			first := camera.next()
			require.NoError(t, first.err)
			assert.Equal(t, 20, first.counter())
			assert.InDelta(t, 200, first.stats.Red, 5)
			assert.Zero(t, camera.Status().Restarts)
		})
	}
}

func TestAChangeOfResolutionMixesNoFrames(t *testing.T) {
	for name, encoder := range map[string]string{"h264": h264, "h265": h265} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clip := func(colour, size string) string {
				return ffmpeg(t, "a.mp4", fmt.Sprintf("-f lavfi -i color=%s:s=%s:r=5:d=0.6 -preset ultrafast %s", colour, size, encoder))
			}
			wide, narrow := clip("red", "1920x1080"), clip("blue", "1440x1080")
			server := serve(t, rtspcam.Options{File: wide, Loop: true})
			camera := start(t, Spec{Source: server.URL()}, []Watch{each})
			reaches := func(width int) {
				camera.until(func(look seen) bool {
					require.NoError(t, look.err)
					assert.Less(t, look.stats.Contrast, 1.0)
					assert.Equal(t, look.size == image.Pt(1920, 1080), look.stats.Red > 200)
					return look.size == image.Pt(width, 1080)
				})
			}
			reaches(1920)
			require.NoError(t, server.Switch(narrow))
			reaches(1440)
			require.NoError(t, server.Switch(wide))
			reaches(1920)
			assert.Zero(t, camera.Status().Restarts)
		})
	}
}

func TestASlowConsumerGetsFreshFramesAndEveryPartIsAccountedFor(t *testing.T) {
	t.Parallel()
	belt, file := beltVideo(t, func(o *simline.Options) { o.Speed, o.Parts = 5, 8 })
	server := serve(t, rtspcam.Options{File: file, WaitForReader: true})
	camera := start(t, Spec{Source: server.URL(), Once: true}, []Watch{each, {Rule: "part", Trigger: core.OnPart, Zone: belt.Zone()}},
		func(times *timing) { times.partWait = 500 * time.Millisecond })
	hangUp(server, camera, belt.Frames())
	camera.await(Ended)
	rig.Wait(t, "all parts to have waited too long", func() bool { return camera.Status().Missed == 8 })

	looks := camera.all()
	require.Len(t, looks, 10)
	for i, part := range belt.Truth() {
		assert.ErrorIs(t, looks[i].err, ErrMissed)
		assert.Equal(t, []string{"part"}, looks[i].Rules)
		assert.InDelta(t, part.Frame, looks[i].number(), 1)
	}
	assert.NoError(t, looks[8].err)
	assert.Equal(t, belt.Frames()-1, looks[8].number())
	assert.Equal(t, uint64(belt.Frames()-1), camera.Status().Skipped)
}

func TestADecoderThatFallsBehindSkipsAheadAndSaysSo(t *testing.T) {
	t.Parallel()
	server := serve(t, rtspcam.Options{File: ffmpeg(t, "a.mp4", "-f lavfi -i color=gray:s=320x240:d=2,noise=alls=30:allf=t -g 10 -preset ultrafast "+h264), Loop: true})
	camera := start(t, Spec{Source: server.URL()}, []Watch{{Rule: "part", Trigger: core.OnPart}}, func(times *timing) {
		times.stream.Lag = 200 * time.Millisecond
	})
	camera.await(Running)
	worker, sent := workerOf(camera.spec.ID), server.FramesSent()
	require.NoError(t, syscall.Kill(worker, syscall.SIGSTOP))
	rig.Wait(t, "a backlog", func() bool { return server.FramesSent() > sent+60 })
	require.NoError(t, syscall.Kill(worker, syscall.SIGCONT))
	assert.ErrorIs(t, camera.next().err, errFramesLost)
	assert.NotZero(t, camera.Status().Missed)
	assert.Zero(t, camera.Status().Restarts)
}

func TestLiveIntervalsAreOnTimeWhereverTheKeyframesAre(t *testing.T) {
	for _, c := range []struct {
		gap     int
		encoder string
	}{{10, h264}, {20, h264B}, {20, h265}, {35, h264B}, {35, h265}, {500, h264}} {
		t.Run(fmt.Sprint(c.gap), func(t *testing.T) {
			t.Parallel()
			server := serve(t, rtspcam.Options{File: countingClip(t, "a.mp4", 140, c.gap, c.encoder), Loop: true, WaitForReader: true})
			camera := start(t, Spec{Source: server.URL()}, []Watch{every(800 * time.Millisecond)})
			before := camera.next()
			for range 4 {
				look := camera.next()
				require.NoError(t, look.err)
				assert.InDelta(t, 200, look.stats.Red, 5)
				assert.InDelta(t, 25, (look.counter()-look.number()%140%50+75)%50, 4, "an open GOP's keyframe is numbered early")
				// A busy machine delays frames and then delivers them in a burst, so that only one of
				// the two measures may be true, or takes a look so late that a fresher one replaces it.
				byCount, byClock := look.number()-before.number(), int(look.Time.Sub(before.Time)/(40*time.Millisecond))
				skipped := camera.Status().Skipped
				assert.GreaterOrEqual(t, max(byCount, byClock), 15)
				assert.LessOrEqual(t, min(byCount, byClock), 25+20*int(skipped))
				before = look
			}
		})
	}
}

func TestGrabIsNoOlderThanTheCall(t *testing.T) {
	for _, watch := range []Watch{external, every(time.Hour)} {
		t.Run(watch.Rule, func(t *testing.T) {
			t.Parallel()
			server := serve(t, rtspcam.Options{File: countingClip(t, "a.mp4", 50, 10, h264), Loop: true, WaitForReader: true})
			camera := start(t, Spec{Source: server.URL()}, []Watch{watch})
			for _, after := range []int{23, 37, 55} {
				rig.Wait(t, "more frames", func() bool { return server.FramesSent() >= after })
				sent, asked := server.FramesSent(), time.Now()
				look := camera.grab()
				assert.False(t, look.Time.Before(asked))
				assert.GreaterOrEqual(t, look.number(), sent-1)
				assert.Equal(t, look.number()%50, look.counter())
			}
			server.Stall()
			rig.Wait(t, "a grab to miss its deadline", func() bool {
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				look, err := camera.Grab(ctx)
				if err == nil {
					look.Release()
				}
				return errors.Is(err, context.DeadlineExceeded)
			})
		})
	}
}

func TestNewWatchesNeedNoNewConnection(t *testing.T) {
	t.Parallel()
	camera := start(t, Spec{Source: serve(t, rtspcam.Options{}).URL()}, nil)
	rig.Wait(t, "frames", func() bool { return camera.Status().Frames > 25 })
	camera.SetWatches([]Watch{each})
	first := camera.next()
	assert.NoError(t, first.err)
	assert.Equal(t, []string{"each"}, first.Rules)
	assert.Zero(t, camera.Status().Restarts)
}
