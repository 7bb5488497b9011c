// Package ingest is the receiving end of the protocol. It puts frames together, checks them, hands
// records to a store, and acks them only once they are stored.
package ingest

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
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
	fault   error  // why it can never be stored
}

// Receiver takes records from every station on a broker.
type Receiver struct {
	Broker   mqtt.Broker
	ClientID string
	// Store returns nil once the deliveries are safe. After an error nothing is acked, and the
	// stations send them again.
	Store func([]Delivery) error
	// Check, if set, tells why a record can never be stored. Its station is told so, and sets it aside.
	Check func(Delivery) error
	// Share, if set, names a shared subscription, in which replicas take turns at the records.
	Share string
	Log   *slog.Logger
}

const (
	maxPayload = 4 << 20
	// backlog is what may wait for Store. Past it, messages are dropped, to be sent again.
	backlog = 256 << 20
	// maxBatch keeps a fleet's backlog from holding the store while a reviewer waits for it.
	maxBatch = 2000
	// gathering is the least time between a replica's writes. Each costs a server a dozen round trips, however small it is.
	gathering = 200 * time.Millisecond
)

// Serve receives until ctx ends. use runs beside each connection, once that has subscribed, and must return when it ends.
func (r Receiver) Serve(ctx context.Context, use func(*mqtt.Conn)) {
	mqtt.Redial(ctx, func() {
		if err := r.session(ctx, use); ctx.Err() == nil {
			r.Log.Warn("no connection to the broker", "broker", r.Broker.URL, "cause", err)
		}
	})
}

func (r Receiver) session(ctx context.Context, use func(*mqtt.Conn)) error {
	inbox := mqtt.NewInbox(backlog)
	conn, err := mqtt.Dial(ctx, r.Broker, mqtt.Client{ID: r.ClientID, MaxPayload: maxPayload, Receive: inbox.Put})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	records := wire.RecordsChannel.Topic("+")
	if r.Share != "" {
		records = "$share/" + r.Share + "/" + records
	}
	// Every replica gets every chunk, since a shared subscription would scatter those of one frame.
	// The one that gets the frame's record puts it together.
	for _, topic := range []string{wire.FramesChannel.Topic("+") + "/#", records} {
		if err := conn.Subscribe(ctx, topic); err != nil {
			return err
		}
	}
	running.Go(func() { use(conn) })
	frames := newAssembler()
	inbox.Serve(conn.Alive(), func(messages []mqtt.Message) {
		next := time.Now().Add(gathering)
		r.handle(conn, messages, frames)
		if r.Share != "" {
			time.Sleep(time.Until(next))
		}
	})
	return context.Cause(conn.Alive())
}

// handle stops with the connection: what cannot be acked will come again anyway.
func (r Receiver) handle(conn *mqtt.Conn, messages []mqtt.Message, frames *assembler) {
	var deliveries []Delivery
	for i := 0; i < len(messages) && conn.Alive().Err() == nil; i++ {
		deliveries, messages[i] = r.unpack(deliveries, messages[i], frames), mqtt.Message{}
		if len(deliveries) >= maxBatch/2 || i == len(messages)-1 {
			for some := range slices.Chunk(deliveries, maxBatch) {
				r.deliver(conn, some)
			}
			deliveries = nil
		}
	}
}

func (r Receiver) unpack(to []Delivery, m mqtt.Message, frames *assembler) []Delivery {
	address, ok := wire.ParseTopic(m.Topic)
	if !ok {
		return to
	}
	if address.Channel == wire.FramesChannel {
		return append(to, frames.addChunk(address, m.Payload, m.Arrived)...)
	}
	var batch wire.Records
	if err := wire.Decode(m.Payload, &batch); err != nil {
		r.Log.Warn("ignoring a malformed message", "station", address.Station, "cause", err)
		return to
	}
	for _, raw := range batch.Records {
		delivery := Delivery{Station: address.Station, JSON: raw}
		switch delivery.fault = delivery.readHeader(); {
		case delivery.ID == "":
			r.Log.Warn("ignoring a record without an id", "station", address.Station)
		case delivery.fault == nil && delivery.Kind == wire.FrameKind:
			to = append(to, frames.addRecord(delivery, m.Arrived)...)
		default:
			to = append(to, delivery)
		}
	}
	return to
}

// readHeader finds the id even where the rest is faulty, since a refusal must name it.
func (d *Delivery) readHeader() error {
	err := wire.Decode(d.JSON, &d.Header)
	if err != nil {
		var named struct {
			ID string `json:"id"`
		}
		_ = wire.Decode(d.JSON, &named)
		d.ID = named.ID
	}
	return err
}
