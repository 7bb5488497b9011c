package ingest

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"andon/agent/wire"
	"andon/internal/mqtt"
	"andon/internal/rig"
)

func TestOnlyWhatIsStoredIsAckedAndWhatNeverCanBeIsRefused(t *testing.T) {
	broker := rig.StartMosquitto(t)
	acks := broker.Subscribe("andon/v1/s/ack")
	var (
		subscribed, failed atomic.Bool
		running            sync.WaitGroup
	)
	receiver := Receiver{
		Broker: mqtt.Broker{URL: broker.URL()}, ClientID: "centre", Log: slog.New(slog.DiscardHandler),
		Store: func([]Delivery) error {
			if !failed.Swap(true) {
				return errors.New("the disk is full")
			}
			return nil
		},
		Check: func(d Delivery) error {
			if d.ID == "unsound" {
				return errors.New("it makes no sense")
			}
			return nil
		},
	}
	ctx, stop := context.WithCancel(t.Context())
	defer running.Wait()
	defer stop()
	running.Go(func() { receiver.Serve(ctx, func(*mqtt.Conn) { subscribed.Store(true) }) })
	rig.Wait(t, "the subscription", subscribed.Load)

	broker.Publish("andon/v1/s/records", `{"records": [{"id": "unstored"}]}`)
	rig.Wait(t, "the store to fail", failed.Load)
	broker.Publish("andon/v1/s/records", `{`)
	broker.Publish("andon/v1/s/records", `{"records": [{"id": "sound", "kind": "finding"}, {"id": "unsound"}, 7,
		{"time": "yesterday", "id": "timeless"}, {"id": "huge", "kind": "frame", "bytes": 999999999}]}`)
	rig.Wait(t, "the ack", func() bool { return strings.Contains(acks.Stdout(), "huge") && strings.HasSuffix(acks.Stdout(), "\n") })
	assert.NotContains(t, acks.Stdout(), "unstored")
	ack := rig.JSONLines[wire.Ack](t, acks.Stdout()[strings.Index(acks.Stdout(), `{"ids"`):])[0]
	assert.Equal(t, []string{"sound"}, ack.IDs)
	var refused []string
	for _, r := range ack.Refused {
		refused = append(refused, r.ID)
		assert.NotEmpty(t, r.Reason)
	}
	assert.Equal(t, []string{"unsound", "timeless", "huge"}, refused)
}
