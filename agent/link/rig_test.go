package link

import (
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/mqtt"
	"andon/internal/rig"
)

// station is an outbox with a link, and nothing to inspect.
type station struct {
	t      testing.TB
	path   string
	outbox *buffer.Outbox
	*Link

	mu       sync.Mutex
	policies []string
}

func newStation(t testing.TB, quota int64) *station {
	path := t.TempDir()
	folder, err := buffer.Open(path, buffer.Options{OutboxQuota: quota, RecentQuota: 1 << 20, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, folder.Close()) })
	return &station{t: t, path: path, outbox: folder.Outbox}
}

func (s *station) connect(url string, change ...func(*Options)) *station {
	options := Options{Station: "s", Instance: rand.Text(), Broker: mqtt.Broker{URL: url}, MaxMessage: 128_000, AckTimeout: 200 * time.Millisecond}
	for _, apply := range change {
		apply(&options)
	}
	s.Link = Start(options, Station{
		Outbox: s.outbox, Log: slog.New(slog.DiscardHandler),
		Status: func() wire.Status {
			return wire.Status{Online: true, Station: "s", Instance: options.Instance}
		},
		Policy: func(pushed []byte) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.policies = append(s.policies, string(pushed))
		},
		Command: func([]byte, time.Time, func(wire.Reply)) {},
	})
	s.t.Cleanup(s.Close)
	return s
}

func (s *station) write(count int, tier buffer.Tier, blobSize int) (ids []string) {
	require.NoError(s.t, s.outbox.Write(func(b *buffer.Batch) {
		for range count {
			blob := make([]byte, blobSize)
			_, _ = rand.Read(blob)
			ids = append(ids, b.Add(tier, buffer.Tag{Kind: "inspection"}, blob, func(stamp buffer.Stamp) []byte {
				if blobSize == 0 {
					return wire.Encode(wire.Inspection{Header: Header(stamp, wire.InspectionKind, time.Now()), Reason: strings.Repeat(".", 300)})
				}
				return wire.Encode(wire.Frame{Header: Header(stamp, wire.FrameKind, time.Now()), SHA256: wire.SHA256(blob), Bytes: blobSize})
			}).ID)
		}
	}).Wait())
	return ids
}

func (s *station) stats() buffer.Stats {
	stats, _ := s.outbox.Stats()
	return stats
}

func (s *station) awaitEmpty() {
	s.t.Helper()
	rig.Wait(s.t, "the outbox to empty", func() bool { return s.stats().Waiting() == 0 })
}

func (s *station) awaitConnections(count uint64) {
	s.t.Helper()
	rig.Wait(s.t, "a connection", func() bool { return s.Counters().Connections >= count })
}

func (s *station) awaitProblem(text string) {
	s.t.Helper()
	rig.Wait(s.t, "the status to say "+text, func() bool { return strings.Contains(strings.Join(s.Status().Problems, "\n"), text) })
}

// awaitPolicy returns all that was handed over up to then.
func (s *station) awaitPolicy(policy string) (all []string) {
	s.t.Helper()
	rig.Wait(s.t, "the policy", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		all = slices.Clone(s.policies)
		return slices.Contains(all, policy)
	})
	return all
}
