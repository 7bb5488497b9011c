//go:build reference

package reference

import (
	"encoding/csv"
	"log/slog"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/capture"
	"andon/internal/core"
)

// This runs before TestMain, so that a camera's worker does not build the binary or run the tests.
func init() { capture.ServeIfWorker() }

var cookieZone = core.Rectangle(0.33, 0.15, 0.67, 0.85)

func TestEachCookieIsSeenOnceWhenCentred(t *testing.T) {
	const stopFrom, stopTo = 314, 414
	file, err := os.Open(data("video/cookie-belt.csv"))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)

	camera, err := capture.Open(capture.Spec{ID: "belt", Source: data("video/cookie-belt.mp4"), Once: true},
		[]capture.Watch{{Rule: "cookie", Trigger: core.OnPart, Zone: cookieZone}}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer camera.Close()
	var seen []int
	for look := range camera.Looks() {
		_, err := look.Frames()
		require.NoError(t, err)
		frame, err := strconv.Atoi(look.Source)
		require.NoError(t, err)
		seen = append(seen, frame)
		look.Release()
	}

	require.Len(t, seen, 36)
	worst := 0
	for i, row := range rows[1:] {
		centred, err := strconv.Atoi(row[1])
		require.NoError(t, err)
		if centred == stopFrom && seen[i] >= stopFrom && seen[i] <= stopTo {
			continue
		}
		assert.InDelta(t, centred, seen[i], 3, "part %s", row[0])
		worst = max(worst, seen[i]-centred, centred-seen[i])
	}
	t.Logf("the largest distance from the centred frame is %d", worst)
}

// BenchmarkCookieBelt reports the CPU seconds that the clip takes, workers included, with no model.
func BenchmarkCookieBelt(b *testing.B) {
	source := data("video/cookie-belt.mp4")
	watch := func(w capture.Watch) func(*testing.B) {
		return func(b *testing.B) {
			camera, err := capture.Open(capture.Spec{Source: source, Once: true}, []capture.Watch{w}, slog.New(slog.DiscardHandler))
			require.NoError(b, err)
			defer camera.Close()
			for look := range camera.Looks() {
				look.Release()
			}
		}
	}
	spent := func() (seconds float64) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			require.NoError(b, syscall.Getrusage(who, &usage))
			seconds += float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
		}
		return seconds
	}
	for name, run := range map[string]func(*testing.B){
		"part":     watch(capture.Watch{Trigger: core.OnPart, Zone: cookieZone}),
		"interval": watch(capture.Watch{Trigger: core.OnInterval, Every: 2 * time.Second}),
		"decoding": func(b *testing.B) {
			const threads = 70
			video, err := gocv.VideoCaptureFileWithAPIParams(source, gocv.VideoCaptureFFmpeg, []gocv.VideoCaptureProperties{threads, 1})
			require.NoError(b, err)
			defer video.Close()
			require.NoError(b, video.Grab(int(video.Get(gocv.VideoCaptureFrameCount))))
		},
	} {
		b.Run(name, func(b *testing.B) {
			before := spent()
			for b.Loop() {
				run(b)
			}
			b.ReportMetric((spent()-before)/float64(b.N), "cpu-s/op")
		})
	}
}
