package e2e

import (
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/link"
	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rtspcam"
	"andon/internal/simline"
)

// BenchmarkPLCLatency measures from a frame's arrival, still compressed, to a PLC's reading its
// result, less the model's mean time. Give it -benchtime 500x.
func BenchmarkPLCLatency(b *testing.B) {
	for _, c := range []struct {
		name                   string
		width, height, backlog int
	}{{"480p/idle", 640, 480, 0}, {"480p/draining", 640, 480, 6000}, {"1080p/idle", 1920, 1080, 0}, {"1080p/draining", 1920, 1080, 6000}} {
		b.Run(c.name, func(b *testing.B) {
			// The cap is a 100 Mbit/s link, and keeps the backlog draining for the whole run.
			l, backlog := newPLCLine(b, "mqtt: {url: "+rig.StartMosquitto(b).URL()+", acks: broker, bandwidth: 12MB}", "1m"), c.backlog
			var sent sync.Map
			camera, zone := beltCamera(b, c.width, c.height, func(frame int) { sent.Store(strconv.Itoa(frame), time.Now()) })
			config := regexp.MustCompile(`http://\S+/snapshot`).ReplaceAllString(l.configText(), camera)
			l.Configure(strings.ReplaceAll(config, "trigger: external", "trigger: external, zone: "+string(wire.Encode(zone))))
			fillOutbox(b, l.Path("data"), backlog)
			l.connect()
			read := map[string]time.Time{}
			for b.Loop() {
				part := fmt.Sprint(len(read))
				l.write(10, textRegisters(part)...)
				l.write(0, 0)
				l.write(0, 1)
				l.await(plcValid)
				read[part] = time.Now()
				l.write(0, 2)
				time.Sleep(30 * time.Millisecond)
			}
			require.Equal(b, backlog > 0, l.Status().Outbox.Frames > 10)
			_, metrics := l.Request("GET", "/metrics", "")
			scoring, err := strconv.ParseFloat(regexp.MustCompile(`andon_scoring_seconds_sum (\S+)`).FindStringSubmatch(metrics)[1], 64)
			require.NoError(b, err)
			l.Stop()

			modelMS := scoring * 1000 / float64(len(read))
			var over []float64
			for _, inspection := range l.Inspections() {
				arrived, _ := sent.Load(inspection.Source)
				require.WithinDuration(b, inspection.Time, arrived.(time.Time), time.Second)
				over = append(over, read[inspection.Context[core.Part]].Sub(arrived.(time.Time)).Seconds()*1000-modelMS)
			}
			slices.Sort(over)
			require.Positive(b, over[0]+modelMS)
			b.ReportMetric(modelMS, "model-ms")
			b.ReportMetric(over[len(over)/2], "p50-ms-over")
			b.ReportMetric(over[len(over)*99/100], "p99-ms-over")
		})
	}
}

// beltCamera plays a belt over RTSP, in H.264 as a camera encodes it.
func beltCamera(b *testing.B, width, height int, onSent func(frame int)) (url string, zone core.Zone) {
	options := simline.Default()
	options.Width, options.Height, options.Parts, options.Speed = width, height, 3, 3
	belt, err := simline.New(options)
	require.NoError(b, err)
	rendered, clip := filepath.Join(b.TempDir(), "rendered.mp4"), filepath.Join(b.TempDir(), "clip.mp4")
	require.NoError(b, belt.WriteVideo(b.Context(), rendered))
	require.NoError(b, exec.Command(rig.Tool(b, "ffmpeg"), "-i", rendered, "-c:v", "libx264", "-preset", "veryfast", "-bf", "0", "-g", "50", "-b:v", fmt.Sprint(2*width*height), clip).Run())
	camera, err := rtspcam.Start(rtspcam.Options{File: clip, Loop: true, WaitForReader: true, OnSent: onSent})
	require.NoError(b, err)
	b.Cleanup(func() { _ = camera.Close() })
	return camera.URL(), belt.Zone()
}

func fillOutbox(b *testing.B, data string, frames int) {
	folder, err := buffer.Open(data, buffer.Options{OutboxQuota: 1e9, RecentQuota: 1e6, Log: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	blob := make([]byte, 100_000)
	for range frames / 100 {
		require.NoError(b, folder.Outbox.Write(func(batch *buffer.Batch) {
			for range 100 {
				batch.Add(buffer.ReviewFrames, buffer.Tag{}, blob, func(stamp buffer.Stamp) []byte { return wire.Encode(link.Header(stamp, wire.FrameKind, time.Now())) })
			}
		}).Wait())
	}
	require.NoError(b, folder.Close())
}
