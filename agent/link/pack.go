package link

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/mqtt"
)

// payloadLimit leaves room in a message for its topic and MQTT's own bytes.
func (l *Link) payloadLimit() int { return l.MaxMessage - 256 }

// portion is how much goes into one message. Under a bandwidth cap it is about a second's worth,
// since a label may have to wait for it.
func (l *Link) portion() int {
	if l.BytesPerSecond == 0 {
		return l.payloadLimit()
	}
	return min(l.payloadLimit(), max(l.BytesPerSecond, wire.MaxFrameBytes/wire.MaxChunks))
}

const recordsOpen, recordsClose = `{"records":[`, `]}`

// recordsMessage joins bodies that are JSON already, without parsing them again.
func (l *Link) recordsMessage(records []buffer.Record) mqtt.Message {
	payload := []byte(recordsOpen)
	for i, record := range records {
		if i > 0 {
			payload = append(payload, ',')
		}
		payload = append(payload, record.Body...)
	}
	return mqtt.Message{Topic: wire.RecordsChannel.Topic(l.Station), Payload: append(payload, recordsClose...)}
}

// nextRecords returns one message of records, or none.
func (l *Link) nextRecords(lane *lane, stats buffer.Stats) []parcel {
	records, f := l.board(lane, stats, l.portion())
	if f == nil {
		return nil
	}
	slices.SortFunc(records, func(a, b buffer.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return []parcel{{l.recordsMessage(records), f}}
}

// nextFrame returns the messages of one frame, or none: its record, then its chunks.
func (l *Link) nextFrame(lane *lane, stats buffer.Stats) []parcel {
	records, f := l.board(lane, stats, 0)
	if f == nil {
		return nil
	}
	parcels := []parcel{{Message: l.recordsMessage(records)}}
	chunks := slices.Collect(slices.Chunk(records[0].Blob, l.portion()))
	for i, chunk := range chunks {
		topic := wire.Chunk{ID: records[0].ID, Index: i, Count: len(chunks)}.Topic(l.Station)
		parcels = append(parcels, parcel{Topic: topic, Payload: chunk})
	}
	parcels[len(parcels)-1].completes = f
	return parcels
}

// board puts the lane's next records on a flight: at least one, and more while they fit in size.
func (l *Link) board(lane *lane, stats buffer.Stats, size int) ([]buffer.Record, *flight) {
	l.mu.Lock()
	full, sweep := lane.full(), lane.dueSweep(time.Now())
	l.mu.Unlock()
	if full {
		return nil, nil
	}
	records, resent := l.read(lane, lane.fresh, stats, size), false
	if len(records) == 0 && sweep != nil {
		records, resent = l.read(lane, *sweep, stats, size), true
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if len(records) == 0 {
		if resent {
			lane.endSweep()
		}
		return nil, nil
	}
	ids, total := make([]string, len(records)), 0
	for i, record := range records {
		ids[i], total = record.ID, total+len(record.Body)+len(record.Blob)
	}
	l.counters.RecordsSent += uint64(len(records))
	if resent && lane.late {
		l.counters.RecordsResent += uint64(len(records))
	}
	return records, lane.launch(ids, total, resent, time.Now())
}

// read copies records out of the outbox and moves the pass on. Only the sending goroutine touches passes.
func (l *Link) read(lane *lane, p pass, stats buffer.Stats, size int) (records []buffer.Record) {
	const envelope = len(recordsOpen + recordsClose)
	used := envelope
	for _, tier := range lane.tiers {
		end, filled := min(p.end[tier], stats.LastSeq+1), false
		if p.next[tier] >= end || stats.Tiers[tier].Records == 0 {
			continue
		}
		var oversized []string
		err := l.station.Outbox.Scan(tier, p.next[tier], func(r buffer.Record) bool {
			if filled = len(records) > 0 && used+len(r.Body) > size; filled || r.Seq >= end {
				return false
			}
			p.next[tier] = r.Seq + 1
			switch {
			case len(r.Body)+envelope > l.payloadLimit():
				oversized = append(oversized, r.ID)
			case !l.inFlight(lane, r.ID):
				r.Body, r.Blob = bytes.Clone(r.Body), bytes.Clone(r.Blob)
				records, used = append(records, r), used+len(r.Body)+1
			}
			return used < size || len(records) == 0
		})
		for _, id := range oversized { // it would block its tier for ever
			l.station.Outbox.Write(func(b *buffer.Batch) { b.SetAside(id, fmt.Sprintf("larger than max_message, %d bytes", l.MaxMessage)) })
		}
		if err != nil {
			l.station.Log.Error("reading the outbox", "cause", err)
			l.mu.Lock()
			lane.missed = true
			l.mu.Unlock()
		}
		if filled || len(records) > 0 && used >= size {
			break
		}
		p.next[tier] = end
	}
	return records
}

func (l *Link) inFlight(lane *lane, id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return lane.byID[id] != nil
}
