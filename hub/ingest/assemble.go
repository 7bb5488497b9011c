package ingest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"andon/agent/wire"
)

const (
	// maxPartialBytes bounds the frames that are not whole yet. Past it, some are forgotten, and
	// their stations send them again.
	maxPartialBytes = 256 << 20
	// A station sends a frame's record first, so chunks without one are nearly always another replica's.
	chunksWait = 10 * time.Second
	recordWait = 10 * time.Minute
)

// assembler joins frame records and their chunks, which come in any order and more than once.
type assembler struct {
	partials map[frameKey]*partial
	bytes    int
	swept    time.Time
}

type frameKey struct{ station, id string }

type partial struct {
	record  *Delivery
	frame   wire.Frame
	count   int
	chunks  map[int][]byte
	bytes   int
	touched time.Time
}

func newAssembler() *assembler { return &assembler{partials: map[frameKey]*partial{}} }

// addRecord and addChunk return the frame if this made it whole, or showed that it never can be.
func (a *assembler) addRecord(record Delivery, now time.Time) []Delivery {
	var frame wire.Frame
	if record.fault = wire.Decode(record.JSON, &frame); record.fault == nil && (frame.Bytes < 1 || frame.Bytes > wire.MaxFrameBytes) {
		record.fault = fmt.Errorf("a frame has from 1 to %d bytes, and this one claims %d", wire.MaxFrameBytes, frame.Bytes)
	}
	if record.fault != nil {
		return []Delivery{record}
	}
	return a.change(frameKey{record.Station, record.ID}, now, func(p *partial) { p.record, p.frame = &record, frame })
}

func (a *assembler) addChunk(address wire.Address, payload []byte, now time.Time) []Delivery {
	chunk := address.Chunk
	return a.change(frameKey{address.Station, chunk.ID}, now, func(p *partial) {
		if p.count != chunk.Count { // the station has begun again, with another chunk size
			p.count, p.chunks, p.bytes = chunk.Count, map[int][]byte{}, 0
		}
		p.bytes += len(payload) - len(p.chunks[chunk.Index])
		p.chunks[chunk.Index] = payload
	})
}

func (p *partial) cost() int {
	cost := p.bytes + 64*len(p.chunks) + 512
	if p.record != nil {
		cost += len(p.record.JSON)
	}
	return cost
}

func (a *assembler) change(key frameKey, now time.Time, apply func(*partial)) []Delivery {
	a.sweep(now)
	p := a.take(key)
	if p == nil {
		p = &partial{}
	}
	apply(p)
	if p.record != nil && p.count > 0 && len(p.chunks) == p.count {
		return p.whole()
	}
	if p.bytes <= wire.MaxFrameBytes {
		p.touched, a.partials[key] = now, p
		a.bytes += p.cost()
	}
	if a.bytes > maxPartialBytes {
		a.makeRoom()
	}
	return nil
}

func (a *assembler) take(key frameKey) *partial {
	p := a.partials[key]
	if p != nil {
		delete(a.partials, key)
		a.bytes -= p.cost()
	}
	return p
}

// whole returns nothing for bytes that do not match their record: with no ack, they are sent again.
func (p *partial) whole() []Delivery {
	picture := make([]byte, 0, p.bytes)
	for i := range p.count {
		picture = append(picture, p.chunks[i]...)
	}
	if len(picture) != p.frame.Bytes || wire.SHA256(picture) != p.frame.SHA256 {
		return nil
	}
	p.record.Picture = picture
	return []Delivery{*p.record}
}

// expires is when the frame is given up, unless more of it comes.
func (p *partial) expires() time.Time {
	if p.record == nil {
		return p.touched.Add(chunksWait)
	}
	return p.touched.Add(recordWait)
}

func (a *assembler) sweep(now time.Time) {
	if now.Sub(a.swept) < time.Second {
		return
	}
	a.swept = now
	for key, p := range a.partials {
		if p.expires().Before(now) {
			a.take(key)
		}
	}
}

// makeRoom frees a quarter of the space at once, so that the sorting is rare.
func (a *assembler) makeRoom() {
	keys := slices.SortedFunc(maps.Keys(a.partials), func(x, y frameKey) int { return a.partials[x].expires().Compare(a.partials[y].expires()) })
	for ; a.bytes > maxPartialBytes*3/4; keys = keys[1:] {
		a.take(keys[0])
	}
}
