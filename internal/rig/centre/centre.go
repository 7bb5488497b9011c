// Package centre is a receiver for tests: the real one, with memory for its store.
package centre

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/internal/mqtt"
	"andon/internal/rig"
)

// Centre acks what it receives, and keeps each record once.
type Centre struct {
	t       testing.TB
	mu      sync.Mutex
	byID    map[string]ingest.Delivery
	arrived []ingest.Delivery
}

// Start returns once the centre has subscribed. It outlasts restarts of the broker, and ends with the test.
func Start(t testing.TB, broker mqtt.Broker) *Centre {
	c := &Centre{t: t, byID: map[string]ingest.Delivery{}}
	receiver := ingest.Receiver{Broker: broker, ClientID: rand.Text(), Store: c.store, Log: slog.New(slog.DiscardHandler)}
	ctx, stop := context.WithCancel(context.Background())
	var (
		running    sync.WaitGroup
		subscribed atomic.Bool
	)
	running.Go(func() { receiver.Serve(ctx, func(*mqtt.Conn) { subscribed.Store(true) }) })
	t.Cleanup(func() { stop(); running.Wait() })
	rig.Wait(t, "the centre to subscribe", subscribed.Load)
	return c
}

func (c *Centre) store(deliveries []ingest.Delivery) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range deliveries {
		if _, known := c.byID[d.ID]; !known {
			c.byID[d.ID], c.arrived = d, append(c.arrived, d)
		}
	}
	return nil
}

// All returns the records in the order in which each first arrived.
func (c *Centre) All() []ingest.Delivery {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.arrived)
}

// Await waits for records, and returns the last of them.
func (c *Centre) Await(ids ...string) (last ingest.Delivery) {
	c.t.Helper()
	rig.Wait(c.t, "records to arrive", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return !slices.ContainsFunc(ids, func(id string) bool { last = c.byID[id]; return last.ID == "" })
	})
	return last
}

// Records decodes the records of one kind.
func Records[T any](c *Centre, kind wire.Kind) (records []T) {
	for _, d := range c.All() {
		if d.Kind == kind {
			var record T
			require.NoError(c.t, json.Unmarshal(d.JSON, &record))
			records = append(records, record)
		}
	}
	return records
}

// Pictures returns the frames that have arrived, by the id of their inspection.
func (c *Centre) Pictures() map[string][]byte {
	pictures := map[string][]byte{}
	for _, frame := range Records[wire.Frame](c, wire.FrameKind) {
		pictures[frame.Inspection] = c.Await(frame.ID).Picture
	}
	return pictures
}

// AwaitPicture waits for an inspection's frame.
func (c *Centre) AwaitPicture(inspection string) (picture []byte) {
	c.t.Helper()
	rig.Wait(c.t, "the frame of "+inspection, func() bool { picture = c.Pictures()[inspection]; return picture != nil })
	return picture
}
