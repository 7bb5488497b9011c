package e2e

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/link"
	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/simline"
)

// BenchmarkPLCLatency measures from a 1080p frame's arrival to a PLC's reading its result, less the
// model's mean time, with and without a backlog draining. Give it -benchtime 500x.
func BenchmarkPLCLatency(b *testing.B) {
	options := simline.Default()
	options.Width, options.Height = 1920, 1080
	belt, err := simline.New(options)
	require.NoError(b, err)
	var snapshots [8]string
	for i := range snapshots {
		frame := belt.Frame(50 + i)
		encoded, err := picture.EncodeJPEG(frame)
		require.NoError(b, errors.Join(err, frame.Close()))
		snapshots[i] = string(encoded)
	}
	var taken atomic.Int64

	for name, backlog := range map[string]int{"idle": 0, "draining": 8000} {
		b.Run(name, func(b *testing.B) {
			// The cap is a 100 Mbit/s link, and keeps the backlog draining for the whole run.
			l := newPLCLine(b, "mqtt: {url: "+rig.StartMosquitto(b).URL()+", acks: broker, bandwidth: 12MB}", "1m")
			l.picture.Store(new(func() string { return snapshots[taken.Add(1)%8] }))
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
				time.Sleep(50 * time.Millisecond)
			}
			require.Equal(b, backlog > 0, l.Status().Outbox.Frames > 10)
			_, metrics := l.Request("GET", "/metrics", "")
			scoring, err := strconv.ParseFloat(regexp.MustCompile(`andon_scoring_seconds_sum (\S+)`).FindStringSubmatch(metrics)[1], 64)
			require.NoError(b, err)
			l.Stop()

			modelMS := scoring * 1000 / float64(len(read))
			var over []float64
			for _, inspection := range l.Inspections() {
				over = append(over, read[inspection.Context[core.Part]].Sub(inspection.Time).Seconds()*1000-modelMS)
			}
			slices.Sort(over)
			b.ReportMetric(modelMS, "model-ms")
			b.ReportMetric(over[len(over)/2], "p50-ms-over")
			b.ReportMetric(over[len(over)*99/100], "p99-ms-over")
		})
	}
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
