package e2e

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/link"
	"andon/agent/wire"
	"andon/buffer"
	"andon/decide"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/rig/tinymodel"
)

// A thinStation has the real outbox and the real link, and no camera or model, so that hundreds fit in one process.
type thinStation struct {
	name   string
	outbox *buffer.Outbox
	link   atomic.Pointer[link.Link]
	policy atomic.Pointer[wire.Status] // only its policy's fields are set
	parts  atomic.Int64
}

var (
	thinModel = core.ModelHash("sha256:" + strings.Repeat("ab", 32))
	// thinFrame is padded to the size of a small JPEG.
	thinFrame = append(tinymodel.Picture(0.5, 1), make([]byte, 20_000)...)
)

func startThinStation(t *testing.T, name, broker string) *thinStation {
	path, err := os.MkdirTemp("/dev/shm", "andon-station") //nolint:usetesting // their syncs would queue up before the database's
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(path) })
	quiet := slog.New(slog.DiscardHandler)
	folder, err := buffer.Open(path, buffer.Options{OutboxQuota: 1 << 30, RecentQuota: 1 << 20, Log: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	s, instance := &thinStation{name: name, outbox: folder.Outbox}, rand.Text()
	s.policy.Store(&wire.Status{})
	s.link.Store(link.Start(
		link.Options{Station: name, Instance: instance, Broker: mqtt.Broker{URL: broker}, MaxMessage: 128_000, AckTimeout: 5 * time.Second},
		link.Station{Outbox: s.outbox, Log: quiet, Status: func() wire.Status { return s.status(instance) }, Policy: s.takePolicy},
	))
	t.Cleanup(s.link.Load().Close)
	return s
}

func (s *thinStation) status(instance string) wire.Status {
	status := *s.policy.Load()
	status.Presence, status.Time = wire.Presence{Online: true, Station: s.name, Instance: instance}, time.Now()
	status.Rules = map[string]wire.RuleStatus{"crack": {Camera: "cam", Model: thinModel, PolicyVersion: status.PolicyVersion}}
	return status
}

func (s *thinStation) takePolicy(pushed []byte) {
	if policy, err := decide.ParsePolicy(pushed); err == nil {
		s.policy.Store(&wire.Status{PolicyVersion: policy.Version, PolicySHA256: wire.SHA256(pushed)})
		s.link.Load().Announce()
	}
}

// inspect records some parts. One in a hundred is audited, with its frame.
func (s *thinStation) inspect(parts int) error {
	return s.outbox.Write(func(b *buffer.Batch) {
		for range parts {
			n := s.parts.Add(1)
			sample := core.Sample{Reason: core.NotSampled, Probability: 0.01}
			if (n+int64(s.name[len(s.name)-1])*10)%100 == 0 {
				sample.Reason = core.ForAudit
			}
			inspection := b.Add(buffer.Passes, buffer.Tag{}, nil, func(stamp buffer.Stamp) []byte {
				return wire.Encode(wire.Inspection{
					Header: link.Header(stamp, wire.InspectionKind, time.Now()), Camera: "cam", Rule: "crack", Verdict: core.Pass, Score: new(core.Score(n%97) / 400),
					Model: thinModel, Sample: sample, Stats: &core.ImageStats{},
					Context: core.Context{core.Part: fmt.Sprint(s.name, "-", n), core.Lot: fmt.Sprint(s.name, "-L", n/5000), core.SKU: "A-100"},
				})
			})
			if sample.Reason == core.ForAudit {
				b.Add(buffer.KeptFrames, buffer.Tag{}, thinFrame, func(stamp buffer.Stamp) []byte {
					return wire.Encode(wire.Frame{Header: link.Header(stamp, wire.FrameKind, time.Now()), Inspection: inspection.ID, SHA256: wire.SHA256(thinFrame), Bytes: len(thinFrame), Type: "image/png"})
				})
			}
		}
	}).Wait()
}
