package link

import (
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/mqtt"
)

// receive runs on paho's goroutine, and must not wait for anything.
func (l *Link) receive(m mqtt.Message) {
	address, ok := wire.ParseTopic(m.Topic)
	if !ok || len(m.Payload) == 0 { // an empty payload only deletes a retained message
		return
	}
	switch address.Channel {
	case wire.PolicyChannel:
		l.policies.Put(m)
	case wire.CommandChannel, wire.ModelsChannel:
		l.commands.Put(m)
	case wire.AckChannel:
		var ack wire.Ack
		if err := wire.Decode(m.Payload, &ack); err != nil {
			l.station.Log.Debug("ignoring a malformed ack", "cause", err)
			return
		}
		l.settle(ack)
	case wire.StatusChannel:
		l.overhear(m)
	}
}

// endOfRetained follows whatever the subscriptions brought at once.
var endOfRetained = mqtt.Message{}

func (l *Link) handlePolicies(messages []mqtt.Message) {
	for _, m := range messages {
		if m.Topic == endOfRetained.Topic {
			signal(l.caughtUp)
			continue
		}
		l.station.Policy(m.Payload)
		l.Announce()
	}
}

func (l *Link) handleCommands(messages []mqtt.Message) {
	for _, m := range messages {
		if address, _ := wire.ParseTopic(m.Topic); address.Channel == wire.ModelsChannel {
			l.station.Piece(address.Piece, m.Payload)
		} else {
			l.station.Command(m.Payload, m.Arrived, l.reply)
		}
	}
}

// reply is not kept for later: whoever asked has a deadline of their own.
func (l *Link) reply(reply wire.Reply) {
	l.mu.Lock()
	s := l.session
	l.mu.Unlock()
	payload := wire.Encode(reply)
	if len(payload) > l.payloadLimit() { // the verdict matters; the inspections also arrive as records
		reply.Inspections = nil
		payload = wire.Encode(reply)
	}
	if s != nil {
		s.conn.Send(s.conn.Alive(), mqtt.Message{Topic: wire.ReplyChannel.Topic(l.Station), Payload: payload})
	}
}

// settle takes records out of the outbox. Nothing else does, short of shedding them.
func (l *Link) settle(ack wire.Ack) {
	ids := ack.IDs
	l.station.Outbox.Write(func(b *buffer.Batch) {
		b.Remove(ids...)
		for _, refused := range ack.Refused {
			b.SetAside(refused.ID, refused.Reason)
			ids = append(ids, refused.ID)
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastAck = time.Now()
	if l.session == nil {
		return
	}
	for _, lane := range l.session.lanes {
		if lane.acked(ids, l.lastAck) {
			l.Announce()
		}
	}
	signal(l.session.wake)
}

// overhear reads the station's own status topic, where a twin shows itself, and where the will of
// an earlier connection can land after this one has said that it is online.
func (l *Link) overhear(m mqtt.Message) {
	var other wire.Presence
	if m.Retained || wire.Decode(m.Payload, &other) != nil || other.Online && other.Instance == l.Instance {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, known := l.rivals[other.Instance]
	if !other.Online {
		delete(l.rivals, other.Instance)
		l.Announce()
		return
	}
	const maxRivals = 16
	if known || len(l.rivals) < maxRivals {
		l.rivals[other.Instance] = time.Now()
	}
	if !known && len(l.rivals) < maxRivals {
		l.station.Log.Error("another station on this broker has the same name; rename one of them", "station", l.Station)
		l.Announce()
	}
}
