package capture

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/capture/internal/stream"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/simline"
)

func numbers(t *testing.T, looks []seen) (numbers []int) {
	t.Helper()
	for _, look := range looks {
		require.NoError(t, look.err)
		assert.Equal(t, look.number()%50, look.counter(), "frame %s shows another", look.Source)
		numbers = append(numbers, look.number())
	}
	return numbers
}

func steps(step, end int) (numbers []int) {
	for n := 0; n < end; n += step {
		numbers = append(numbers, n)
	}
	return numbers
}

func TestOnceGivesEveryFrameOfAnyContainer(t *testing.T) {
	for name, encoder := range map[string]string{
		"a.mp4": h264B, "b.mkv": h265, "c.ts": h264B, "d.avi": "-c:v mjpeg -q:v 1 -pix_fmt yuvj420p", "e.h264": h264, "f.mov": h265,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			camera := start(t, Spec{Source: countingClip(t, name, 40, 10, encoder), Once: true}, []Watch{each})
			looks := camera.all()
			require.Equal(t, steps(1, 40), numbers(t, looks))
			assert.Equal(t, 39*40*time.Millisecond, looks[39].Scene.Sub(looks[0].Scene))
			status := camera.Status()
			assert.Equal(t, Status{State: Ended, LastFrame: status.LastFrame, Width: 128, Height: 96, Frames: 40}, status)
		})
	}
}

func TestIntervalsKeepToTheFilesTimeWhereverItsKeyframesAre(t *testing.T) {
	for _, c := range []struct {
		gap, step int
		encoder   string
	}{{25, 25, h264}, {25, 50, h264B}, {25, 25, h265}, {50, 75, h264B}, {500, 25, h264}, {30, 5, h264}} {
		t.Run(fmt.Sprint(c.gap, "-", c.step), func(t *testing.T) {
			t.Parallel()
			source := countingClip(t, "a.mp4", 160, c.gap, c.encoder)
			looks := start(t, Spec{Source: source, Once: true}, []Watch{every(time.Duration(c.step) * 40 * time.Millisecond)}).all()
			assert.Equal(t, steps(c.step, 160), numbers(t, looks))
		})
	}
}

func TestAnIntervalStaysOnTimeWhenTheKeyframesStop(t *testing.T) {
	t.Parallel()
	source := countingClip(t, "a.mp4", 160, 500, h264B+" -force_key_frames 1,2")
	assert.Equal(t, steps(25, 160), numbers(t, start(t, Spec{Source: source, Once: true}, []Watch{every(time.Second)}).all()))
}

func TestRulesShareOneLook(t *testing.T) {
	t.Parallel()
	looks := start(t, Spec{Source: countingClip(t, "a.mp4", 3, 10, h264), Once: true}, []Watch{each, every(80 * time.Millisecond), external}).all()
	require.Len(t, looks, 3)
	assert.Equal(t, [][]string{{"each", "interval"}, {"each"}, {"each", "interval"}}, [][]string{looks[0].Rules, looks[1].Rules, looks[2].Rules})
}

func TestAVideoPlaysAtItsOwnPaceAndThenHasEnded(t *testing.T) {
	t.Parallel()
	begun := time.Now()
	camera := start(t, Spec{Source: countingClip(t, "a.mp4", 35, 25, h264)}, []Watch{every(400 * time.Millisecond)})
	camera.await(Ended)
	assert.Greater(t, time.Since(begun), 34*40*time.Millisecond)
	assert.Empty(t, camera.Status().LastError)
	assert.Equal(t, 30, camera.next().number(), "the freshest look stays on offer")
	_, err := camera.Grab(patient(t))
	assert.ErrorIs(t, err, errEnded)
}

func TestAKilledWorkerResumesItsVideoAndAnswersGrabs(t *testing.T) {
	t.Parallel()
	source := ffmpeg(t, "long.mp4", "-stream_loop 59 -i "+countingClip(t, "a.mp4", 50, 25, h264)+" -c copy")
	camera := start(t, Spec{Source: source}, []Watch{each})
	last := camera.until(func(s seen) bool { return s.number() >= 10 })
	require.NoError(t, syscall.Kill(workerOf(camera.spec.ID), syscall.SIGKILL))
	camera.until(isError)
	resumed := camera.until(isPicture)
	assert.Greater(t, resumed.number(), last.number())
	assert.Equal(t, resumed.number()%50, resumed.counter())

	asked := time.Now()
	grabbed := camera.grab()
	assert.False(t, grabbed.Time.Before(asked))
	assert.Equal(t, grabbed.number()%50, grabbed.counter())
}

func TestACutVideoIsNoCleanEnd(t *testing.T) {
	for name, flags := range map[string]string{"a.mp4": h264B + " -movflags faststart", "b.mkv": h264B, "c.avi": "-c:v mjpeg -pix_fmt yuvj420p"} {
		for _, watch := range []Watch{each, every(time.Second)} {
			t.Run(name+watch.Rule, func(t *testing.T) {
				t.Parallel()
				source := countingClip(t, name, 150, 25, flags)
				info, err := os.Stat(source)
				require.NoError(t, err)
				require.NoError(t, os.Truncate(source, info.Size()*3/4))
				looks := start(t, Spec{Source: source, Once: true}, []Watch{watch}).all()
				require.Greater(t, len(looks), 1)
				assert.NoError(t, looks[0].err)
				assert.ErrorIs(t, looks[len(looks)-1].err, stream.ErrCutShort)
			})
		}
	}
}

func TestRecordersExportsEndCleanly(t *testing.T) {
	whole := countingClip(t, "a.mp4", 100, 50, h264)
	for name, arguments := range map[string]string{
		"trimmed.mp4":        "-ss 1 -i " + whole + " -c copy",
		"sound.mkv":          "-i " + whole + " -f lavfi -i sine=d=4.3 -c:v copy -c:a aac",
		"long sound.mkv":     "-i " + whole + " -f lavfi -i sine=d=7 -c:v copy -c:a aac",
		"long sound.ts":      "-i " + whole + " -f lavfi -i sine=d=7 -c:v copy -c:a aac",
		"padded.avi":         "-i " + whole + " -c copy -bsf:v h264_mp4toannexb",
		"program stream.mp4": "-i " + whole + " -c copy -bsf:v h264_mp4toannexb -f vob",
		"gaps.mkv":           "-i " + whole + ` -vf select=not(between(n\,20\,70)) -fps_mode vfr -qp 4 ` + h264,
		"gaps.mp4":           "-i " + whole + ` -vf select=not(between(n\,20\,70)) -fps_mode vfr -qp 4 ` + h264,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			looks := start(t, Spec{Source: ffmpeg(t, name, arguments), Once: true}, []Watch{every(time.Second)}).all()
			require.GreaterOrEqual(t, len(looks), 3)
			for _, look := range looks {
				assert.NoError(t, look.err)
			}
			if name == "trimmed.mp4" {
				assert.Equal(t, []int{25, 0, 25}, []int{looks[0].counter(), looks[1].counter(), looks[2].counter()})
			}
		})
	}
}

func TestAVideoThatStartsBetweenKeyframesGivesNoGreyFrame(t *testing.T) {
	t.Parallel()
	source := ffmpeg(t, "cut.ts", "-i "+countingClip(t, "a.mp4", 50, 25, h265+":open-gop=0")+" -ss 0.4 -c copy -copyinkf")
	looks := start(t, Spec{Source: source, Once: true}, []Watch{each}).all()
	require.NotEmpty(t, looks)
	assert.Equal(t, 25, looks[0].counter())
	assert.InDelta(t, 200, looks[0].stats.Red, 5)
}

func TestARotatedVideoIsUprightAndMasked(t *testing.T) {
	t.Parallel()
	source := ffmpeg(t, "turned.mp4", "-display_rotation 90 -i "+countingClip(t, "a.mp4", 4, 25, h264)+" -c copy")
	looks := start(t, Spec{Source: source, Once: true, Masks: []core.Zone{core.Rectangle(0, 0, 1, 0.5)}}, []Watch{each}).all()
	require.Len(t, looks, 4)
	for _, look := range looks {
		assert.Equal(t, image.Pt(96, 128), look.size)
		assert.InDelta(t, 100, look.stats.Red, 6)
	}
}

func TestWhatCannotBeReadGivesOneErrorInOnceMode(t *testing.T) {
	folder := t.TempDir()
	for source, cause := range map[string]string{
		rig.WriteFile(t, folder, "junk.mp4", "no video"): "is not a video that can be read",
		filepath.Join(folder, "missing.mp4"):             "no such file",
		filepath.Join(folder, "missing"):                 "does not exist",
		"/dev/v4l/by-id/usb-Acme_Cam-video-index0":       "plug the camera in",
		"/dev/null": "not a V4L2 camera",
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			looks := start(t, Spec{Source: source, Once: true}, []Watch{each, external}).all()
			require.Len(t, looks, 1)
			assert.ErrorContains(t, looks[0].err, cause)
			assert.Equal(t, []string{"each"}, looks[0].Rules)
			_, err := Probe(patient(t), Spec{Source: source})
			assert.ErrorContains(t, err, cause)
		})
	}
}

func beltVideo(t *testing.T, change func(*simline.Options)) (*simline.Belt, string) {
	options := simline.Default()
	options.Width, options.Height, options.Parts = 320, 180, 6
	change(&options)
	belt, err := simline.New(options)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "belt.mp4")
	require.NoError(t, belt.WriteVideo(t.Context(), path))
	return belt, path
}

func TestAPartOnItsWayToTheCentreAtCloseIsAnError(t *testing.T) {
	t.Parallel()
	// The part stops short of the centre. At a frame a second, it would wait there for minutes.
	source := ffmpeg(t, "a.mp4", `-f lavfi -i color=black:s=128x96:r=25:d=8 -f lavfi -i color=white:s=30x30:r=25 -filter_complex `+
		`overlay=x=min(6*n-50\,15):y=30:shortest=1,setpts=if(lt(N\,20)\,N\,25*N-480)/25/TB -fps_mode vfr `+h264)
	camera := start(t, Spec{Source: source}, []Watch{{Rule: "part", Trigger: core.OnPart}})
	rig.Wait(t, "the part to stop", func() bool { return camera.Status().Frames >= 20 })
	camera.Close()
	looks := camera.all()
	require.Len(t, looks, 1)
	assert.ErrorIs(t, looks[0].err, errStopped)
}

func TestEachPartOfAVideoGetsOneLookForEachRule(t *testing.T) {
	t.Parallel()
	belt, source := beltVideo(t, func(o *simline.Options) {
		o.Direction, o.PartInView, o.Light = 200, true, simline.Light{At: 60, Change: -0.3}
	})
	watches := []Watch{
		{Rule: "a", Trigger: core.OnPart, Zone: belt.Zone()},
		{Rule: "b", Trigger: core.OnPart, Zone: belt.Zone()},
		{Rule: "three", Trigger: core.OnPart, Zone: belt.Zone(), WorstOf: 3},
	}
	camera := start(t, Spec{Source: source, Once: true}, watches)
	for _, part := range belt.Truth() {
		look := camera.next()
		assert.Equal(t, []string{"a", "b"}, look.Rules)
		assert.InDelta(t, part.Frame, look.number(), 1)
		camera.SetWatches(watches)

		several := camera.receive()
		frames, err := several.Frames()
		require.NoError(t, err)
		assert.Len(t, frames, 3)
		assert.Equal(t, look.stats, examine(t, several).stats, "the best frame comes first")
	}
	assert.Empty(t, camera.all())
}
