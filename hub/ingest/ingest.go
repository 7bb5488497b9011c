// Package ingest is the receiving end of the protocol. It puts frames together, checks them, hands
// records to a store, and acks them only once they are stored.
package ingest

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/internal/mqtt"
)

// Delivery is one whole record. The same one can be delivered many times.
type Delivery struct {
	Station string
	wire.Header
	JSON    json.RawMessage
	Picture []byte // of a frame record; its checksum holds
}

// Receiver takes records from every station on a broker.
type Receiver struct {
	Broker   mqtt.Broker
	ClientID string
	// Store returns nil once the deliveries are safe. After an error nothing is acked, and the
	// stations send them again.
	Store func([]Delivery) error
	Log   *slog.Logger
}

const (
	maxPayload = 4 << 20
	// backlog is what may wait for Store. Past it, messages are dropped, to be sent again.
	backlog = 256 << 20
)

// Run receives until ctx ends. It calls connected each time that it has subscribed.
func (r Receiver) Run(ctx context.Context, connected func()) {
	mqtt.Redial(ctx, func() {
		if err := r.session(ctx, connected); ctx.Err() == nil {
			r.Log.Warn("no connection to the broker", "broker", r.Broker.URL, "cause", err)
		}
	})
}

func (r Receiver) session(ctx context.Context, connected func()) error {
	inbox := mqtt.NewInbox(backlog)
	conn, err := mqtt.Dial(ctx, r.Broker, mqtt.Client{ID: r.ClientID, Receive: inbox.Put, MaxPayload: maxPayload})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	for _, topic := range []string{wire.RecordsChannel.Topic("+"), wire.FramesChannel.Topic("+") + "/#"} {
		if err := conn.Subscribe(ctx, topic); err != nil {
			return err
		}
	}
	connected()
	frames := newAssembler()
	inbox.Serve(conn.Alive(), func(messages []mqtt.Message) {
		var deliveries []Delivery
		for _, m := range messages {
			deliveries = r.unpack(deliveries, m, frames)
		}
		if len(deliveries) == 0 {
			return
		}
		if err := r.Store(deliveries); err != nil {
			r.Log.Error("records could not be stored; the stations will send them again", "cause", err)
			return
		}
		acknowledge(conn, deliveries)
	})
	return context.Cause(conn.Alive())
}

func (r Receiver) unpack(to []Delivery, m mqtt.Message, frames *assembler) []Delivery {
	address, ok := wire.ParseTopic(m.Topic)
	if !ok {
		return to
	}
	if address.Channel == wire.FramesChannel {
		return append(to, frames.addChunk(address, m.Payload, time.Now())...)
	}
	var batch wire.Records
	if err := json.Unmarshal(m.Payload, &batch); err != nil {
		r.Log.Warn("ignoring a malformed message", "station", address.Station, "cause", err)
		return to
	}
	for _, raw := range batch.Records {
		delivery := Delivery{Station: address.Station, JSON: raw}
		switch err := json.Unmarshal(raw, &delivery.Header); {
		case err != nil || delivery.ID == "":
			r.Log.Warn("ignoring a record without a header", "station", address.Station)
		case delivery.Kind == wire.FrameKind:
			to = append(to, frames.addRecord(delivery, time.Now())...)
		default:
			to = append(to, delivery)
		}
	}
	return to
}

func acknowledge(conn *mqtt.Conn, deliveries []Delivery) {
	const idsPerAck = 1000
	byStation := map[string][]string{}
	for _, d := range deliveries {
		byStation[d.Station] = append(byStation[d.Station], d.ID)
	}
	for station, all := range byStation {
		for ids := range slices.Chunk(all, idsPerAck) {
			conn.Send(conn.Alive(), mqtt.Message{Topic: wire.AckChannel.Topic(station), Payload: wire.Encode(wire.Ack{IDs: ids})})
		}
	}
}
