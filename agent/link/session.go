package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/decide"
	"andon/internal/mqtt"
)

const (
	maxIncoming = decide.MaxPolicyBytes
	modelPieces = wire.ModelsChannel + "/#"
	heartbeat   = 30 * time.Second
	// farewell bounds the last status of a station that is stopping.
	farewell = 2 * time.Second
)

// A session is one connection. Nothing of it is carried over: what was not acked is still in the
// outbox, and the next session finds it there. Link.mu guards its fields.
type session struct {
	conn       *mqtt.Conn
	lanes      [2]*lane // records, then frames
	pipe       pipe
	wake       chan struct{}
	refused    map[wire.Channel]string // subscriptions that the broker turned down
	missedAcks uint64                  // the outbox's count, as of the last sweep that it caused
}

// runSession returns why the connection ended.
func (l *Link) runSession(running context.Context) error {
	conn, err := mqtt.Dial(running, l.Broker, mqtt.Client{
		// With an id of its own, a cloned station cannot evict its twin, and both can report the clash.
		ID:         cmp.Or(l.ClientID, "andon-"+l.Station+"-"+l.Instance),
		Will:       new(l.statusMessage(wire.Encode(wire.Presence{Station: l.Station, Instance: l.Instance}))),
		Receive:    l.receive,
		MaxPayload: maxIncoming,
	})
	if err != nil {
		return err
	}
	defer conn.Drop()
	ctx, end := context.WithCancelCause(running)
	defer end(nil)
	defer context.AfterFunc(conn.Alive(), func() { end(context.Cause(conn.Alive())) })()

	stats, _ := l.station.Outbox.Stats()
	s := &session{conn: conn, lanes: newLanes(stats.LastSeq, l.AckTimeout), pipe: pipe{window: l.MaxMessage}, wake: make(chan struct{}, 1), refused: map[wire.Channel]string{}}
	if err := l.subscribe(ctx, s, wire.AckChannel, wire.PolicyChannel, wire.CommandChannel, modelPieces, wire.StatusChannel); err != nil {
		return err
	}
	l.mu.Lock()
	l.session, l.since = s, time.Now()
	l.counters.Connections++
	l.mu.Unlock()
	l.policies.Put(endOfRetained)
	l.station.Log.Info("connected to the broker", "broker", l.Broker.URL)

	var workers sync.WaitGroup
	workers.Go(func() { end(l.keepStatus(ctx, s)) })
	workers.Go(func() { end(l.send(ctx, s)) })
	workers.Wait()
	if running.Err() != nil {
		l.sayGoodbye(conn)
	}
	return l.explain(s, context.Cause(ctx))
}

// explain adds the likely causes of a connection that the broker cut at once.
func (l *Link) explain(s *session, cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch brief := time.Since(l.since) < heartbeat; {
	case brief && l.ClientID != "":
		return fmt.Errorf("%w; if that repeats, another station may be using the client_id %q", cause, l.ClientID)
	case brief && s.pipe.bytes > 0:
		return fmt.Errorf("%w; if that repeats, the broker may not take messages of %d bytes: lower max_message", cause, l.MaxMessage)
	default:
		return cause
	}
}

func (l *Link) subscribe(ctx context.Context, s *session, channels ...wire.Channel) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	for _, channel := range channels {
		err := s.conn.Subscribe(ctx, channel.Topic(l.Station))
		if err != nil && !errors.Is(err, mqtt.ErrRefused) {
			return err
		}
		l.mu.Lock()
		// A site may want no pushed models, and the station's own status only shows it a twin or a stale will.
		if delete(s.refused, channel); err != nil && channel != wire.StatusChannel && channel != modelPieces {
			s.refused[channel] = err.Error()
		}
		l.mu.Unlock()
	}
	return nil
}

func (l *Link) statusMessage(payload []byte) mqtt.Message {
	return mqtt.Message{Topic: wire.StatusChannel.Topic(l.Station), Payload: payload, Retained: true}
}

// keepStatus publishes the status when it changes and at each heartbeat, when it also asks again
// for subscriptions that were refused.
func (l *Link) keepStatus(ctx context.Context, s *session) error {
	const leastGap = 50 * time.Millisecond // a flood of bad policies must not become a flood of statuses
	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	for {
		if err := s.conn.Publish(ctx, l.statusMessage(fit(l.station.Status(), l.payloadLimit()))); err != nil {
			return err
		}
		time.Sleep(leastGap)
		select {
		case <-l.announce:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-beats.C:
			l.mu.Lock()
			refused := slices.Collect(maps.Keys(s.refused))
			l.mu.Unlock()
			if err := l.subscribe(ctx, s, refused...); err != nil {
				return err
			}
		}
	}
}

func (l *Link) sayGoodbye(conn *mqtt.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	status := l.station.Status()
	status.Online = false
	if conn.Publish(ctx, l.statusMessage(fit(status, l.payloadLimit()))) == nil {
		conn.Close()
	}
}
