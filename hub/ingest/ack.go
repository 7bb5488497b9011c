package ingest

import (
	"fmt"
	"slices"

	"andon/agent/wire"
	"andon/internal/mqtt"
)

// deliver stores what can be stored, and only then answers.
func (r Receiver) deliver(conn *mqtt.Conn, deliveries []Delivery) {
	var sound []Delivery
	byStation := map[string][]Delivery{}
	for _, d := range deliveries {
		if d.fault == nil && r.Check != nil {
			d.fault = r.Check(d)
		}
		if byStation[d.Station] = append(byStation[d.Station], d); d.fault == nil {
			sound = append(sound, d)
		}
	}
	if len(sound) > 0 {
		if err := r.Store(sound); err != nil {
			r.Log.Error("records could not be stored; the stations will send them again", "cause", err)
			return
		}
	}
	const perAck = 250 // with long ids and reasons, still within any broker's limit
	for station, all := range byStation {
		for some := range slices.Chunk(all, perAck) {
			ack := ackOf(some)
			if len(ack.Refused) > 0 {
				r.Log.Warn("refusing records", "station", station, "count", len(ack.Refused), "first", ack.Refused[0].Reason)
			}
			conn.Send(conn.Alive(), mqtt.Message{Topic: wire.AckChannel.Topic(station), Payload: wire.Encode(ack)})
		}
	}
}

func ackOf(deliveries []Delivery) wire.Ack {
	ack := wire.Ack{IDs: []string{}}
	for _, d := range deliveries {
		if d.fault == nil {
			ack.IDs = append(ack.IDs, d.ID)
		} else {
			ack.Refused = append(ack.Refused, wire.Refused{ID: d.ID, Reason: fmt.Sprintf("%.200v", d.fault)})
		}
	}
	return ack
}
