package link

import (
	"maps"
	"math"
	"slices"
	"time"

	"andon/buffer"
)

// A lane decides what of its tiers is sent next. Records and frames have one each, so that neither
// a backlog of frames nor a centre that is slow with them holds up a record.
//
// Each record is sent once as soon as it is written, whether or not anyone acks. Sweeps send the
// rest again: the backlog at the start of a session, and whatever was not acked in time. While the
// centre is silent, a sweep creeps on by one message at a time, with growing pauses.
type lane struct {
	tiers      []buffer.Tier // the most valuable first
	maxFlights int
	maxBytes   int
	timeout    time.Duration

	fresh pass
	sweep *pass // nil between sweeps

	flights []*flight // sent and not yet acked, the oldest first
	byID    map[string]*flight
	bytes   int
	sent    int // flights so far
	latest  int // the number of the last flight of which anything was acked

	lastAck time.Time
	missed  bool // something needs another sweep
	late    bool // a flight has run out of time, and nothing sent again was acked since
	silent  bool
	pause   time.Duration
	sweepAt time.Time
}

// A pass walks the tiers from next up to, and not including, end.
type pass struct{ next, end map[buffer.Tier]uint64 }

// A flight is one batch of records, or one frame with its chunks.
type flight struct {
	number    int
	ids       []string
	unacked   int
	bytes     int
	resent    bool
	delivered time.Time // when the broker had all of it
}

// maxPauses is the longest pause between sweeps, in ack timeouts.
const maxPauses = 6

func newLanes(lastSeq uint64, timeout time.Duration) [2]*lane {
	// Together the two stay below the 1,000 messages that Mosquitto queues for a slow subscriber.
	lanes := [2]*lane{
		{tiers: []buffer.Tier{buffer.Labels, buffer.Losses, buffer.Records, buffer.Passes}, maxFlights: 512, maxBytes: 4 << 20},
		{tiers: []buffer.Tier{buffer.KeptFrames, buffer.ReviewFrames}, maxFlights: 128, maxBytes: 16 << 20},
	}
	for _, l := range lanes {
		l.timeout, l.pause, l.missed, l.byID = timeout, timeout, true, map[string]*flight{}
		l.fresh = pass{l.everywhere(lastSeq + 1), l.everywhere(math.MaxUint64)}
	}
	return lanes
}

func (l *lane) everywhere(seq uint64) map[buffer.Tier]uint64 {
	cursors := map[buffer.Tier]uint64{}
	for _, tier := range l.tiers {
		cursors[tier] = seq
	}
	return cursors
}

func (l *lane) full() bool { return len(l.flights) >= l.maxFlights || l.bytes >= l.maxBytes }

// dueSweep returns the sweep if it may send now, starting one if that is due.
func (l *lane) dueSweep(now time.Time) *pass {
	if l.sweep != nil && !l.silent {
		return l.sweep
	}
	if l.sweep == nil && !l.missed || now.Before(l.sweepAt) {
		return nil
	}
	if l.sweep == nil {
		l.sweep, l.missed = &pass{l.everywhere(0), maps.Clone(l.fresh.next)}, false
	}
	return l.sweep
}

// endSweep is called when a sweep finds nothing more.
func (l *lane) endSweep() { l.sweep = nil }

func (l *lane) launch(ids []string, bytes int, resent bool, now time.Time) *flight {
	l.sent++
	f := &flight{number: l.sent, ids: ids, unacked: len(ids), bytes: bytes, resent: resent}
	l.flights, l.bytes = append(l.flights, f), l.bytes+bytes
	for _, id := range ids {
		l.byID[id] = f
	}
	if resent && l.late && !now.Before(l.sweepAt) {
		l.pause = min(2*l.pause, maxPauses*l.timeout)
		l.sweepAt = now.Add(l.pause)
	}
	return f
}

// acked reports whether this ends a time of missing acks.
func (l *lane) acked(ids []string, now time.Time) (recovered bool) {
	if l.silent { // any ack at all hints that the centre is back, so cut the pause short
		l.sweepAt, l.pause = l.sweepAt.Add(l.timeout-l.pause), l.timeout
	}
	for _, id := range ids {
		f := l.byID[id]
		if f == nil {
			continue
		}
		delete(l.byID, id)
		f.unacked--
		l.latest, l.lastAck = max(l.latest, f.number), now
		if l.silent || f.resent {
			l.silent, l.pause, l.sweepAt = false, l.timeout, now
		}
		recovered = recovered || f.resent && l.late
	}
	l.late = l.late && !recovered
	l.land(func(f *flight) bool { return f.unacked == 0 })
	return recovered
}

// expire gives up on flights that should have been acked by now, and reports whether they are the
// first. A centre that is still working through earlier flights is given time.
func (l *lane) expire(now time.Time) (newlyLate bool) {
	quiet := now.Sub(l.lastAck) >= l.timeout
	l.land(func(f *flight) bool {
		if f.delivered.IsZero() || now.Sub(f.delivered) < l.timeout || !quiet && f.number > l.latest {
			return false
		}
		for _, id := range f.ids {
			if l.byID[id] == f {
				delete(l.byID, id)
			}
		}
		newlyLate = newlyLate || !l.late
		l.missed, l.late, l.silent = true, true, quiet
		return true
	})
	return newlyLate
}

func (l *lane) land(done func(*flight) bool) {
	l.flights = slices.DeleteFunc(l.flights, func(f *flight) bool {
		if !done(f) {
			return false
		}
		l.bytes -= f.bytes
		return true
	})
}

// holds reports whether the outbox has anything for this lane.
func (l *lane) holds(stats buffer.Stats) bool {
	return slices.ContainsFunc(l.tiers, func(tier buffer.Tier) bool { return stats.Tiers[tier].Records > 0 })
}

// overdue reports whether records wait for acks that should have come.
func (l *lane) overdue(stats buffer.Stats) bool { return l.late && l.holds(stats) }
