package link

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/mqtt"
)

// A parcel is one message on its way out. The last of a flight carries that flight.
type parcel struct {
	mqtt.Message
	completes *flight
}

// send feeds the connection until ctx ends. It chooses anew before every message, so a record
// waits for one chunk at most.
func (l *Link) send(ctx context.Context, s *session) error {
	var (
		frame      []parcel // what is left of the frame being sent
		lastReport time.Time
	)
	pace := rate.NewLimiter(rate.Inf, l.MaxMessage)
	if l.BytesPerSecond > 0 {
		pace.SetLimit(rate.Limit(l.BytesPerSecond))
		pace.AllowN(time.Now(), l.MaxMessage) // start empty: a reconnect must not earn a burst
	}
	ticks := time.NewTicker(l.AckTimeout / 5)
	defer ticks.Stop()
	for ctx.Err() == nil {
		stats, changed := l.station.Outbox.Stats()
		if lossesDue(stats) && time.Since(lastReport) > l.AckTimeout {
			lastReport = time.Now()
			l.station.Outbox.ReportLosses(lossRecord)
		}
		records, frames := l.look(s, stats)
		var next []parcel
		if records {
			next = l.nextRecords(s.lanes[0], stats)
		}
		if len(next) == 0 && frames {
			if len(frame) == 0 {
				frame = l.nextFrame(s.lanes[1], stats)
			}
			next, frame = frame[:min(1, len(frame))], frame[min(1, len(frame)):]
		}
		if len(next) > 0 {
			l.dispatch(ctx, s, next[0])
			_ = pace.WaitN(ctx, min(len(next[0].Payload)+len(next[0].Topic), l.MaxMessage))
			continue
		}
		select {
		case <-changed:
		case <-s.wake:
		case <-ticks.C:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// look brings the lanes up to date, and says for which of them the pipe has room.
func (l *Link) look(s *session, stats buffer.Stats) (records, frames bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// An ack that could not be stored has left its record in the outbox, and comes again only if that does.
	again := stats.MissedAcks != s.missedAcks && stats.Failure == nil
	if again {
		s.missedAcks = stats.MissedAcks
	}
	for _, lane := range s.lanes {
		lane.missed = lane.missed || again
		if lane.expire(time.Now()) {
			l.Announce()
		}
		lane.late = lane.overdue(stats) // late acks may have emptied it
	}
	return s.pipe.admits(true), s.pipe.admits(false)
}

func (l *Link) dispatch(ctx context.Context, s *session, p parcel) {
	size, start := len(p.Payload), time.Now()
	l.mu.Lock()
	s.pipe.enter(size)
	l.counters.BytesSent += uint64(size)
	l.mu.Unlock()
	acknowledged := s.conn.Send(ctx, p.Message)
	go func() {
		if acknowledged() != nil {
			if ctx.Err() == nil {
				s.conn.Drop()
			}
			return
		}
		l.mu.Lock()
		s.pipe.leave(size, time.Since(start))
		if p.completes != nil {
			p.completes.delivered = time.Now()
		}
		l.mu.Unlock()
		// Brokers acknowledge in order, so the flight's earlier messages have arrived too.
		if p.completes != nil && l.TrustBroker {
			l.settle(wire.Ack{IDs: p.completes.ids})
		}
		signal(s.wake)
	}()
}
