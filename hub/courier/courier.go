// Package courier is the hub's talk with its stations, besides their records: it notes their
// statuses and replies, and sends them the policies and commands that the store holds for them.
//
// It keeps nothing that matters. Whatever a restart or a forgetful broker drops is still due in
// the store, and is sent again.
package courier

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/mqtt"
)

const (
	// round is how often the store is asked what is due. Other processes write there too.
	round = 250 * time.Millisecond
	// patience is how long an answer is awaited before the message is sent again.
	patience = 20 * time.Second
	// lifetime is long, since a station judges a command's expiry by its own clock.
	lifetime = 24 * time.Hour
	// silence is over three of a station's heartbeats. A broker that was down when a station died
	// sends no last will, and may still hold its last "online".
	silence          = 100 * time.Second
	commandsPerRound = 100
)

// Courier serves one connection at a time.
type Courier struct {
	Store *store.Store
	Log   *slog.Logger

	mu    sync.Mutex
	heard map[string]presence // the stations that are online, as of this connection
	// serving is true while there is a connection.
	serving atomic.Bool
}

type presence struct {
	instance string
	at       time.Time
}

// Disconnected reports whether the hub is cut off from its broker.
func (c *Courier) Disconnected() bool { return !c.serving.Load() }

// Hear is for ingest.Receiver.
func (c *Courier) Hear(ctx context.Context, messages []ingest.Heard) {
	var (
		reports []store.Report
		replies = map[string][]wire.Reply{}
		err     error
	)
	for _, m := range messages {
		report, reply := store.Report{Station: m.Station, Retained: m.Retained}, wire.Reply{}
		switch {
		case wire.ValidateName("station", m.Station) != nil:
		case m.Channel == wire.StatusChannel && json.Unmarshal(m.Payload, &report.Status) == nil:
			reports = append(reports, report)
			c.note(report)
		case m.Channel == wire.ReplyChannel && json.Unmarshal(m.Payload, &reply) == nil:
			replies[m.Station] = append(replies[m.Station], reply)
		case m.Channel == wire.PolicyChannel:
			if policy, faulty := decide.ParsePolicy(m.Payload); faulty == nil {
				err = errors.Join(err, c.Store.NotePolicy(ctx, m.Station, m.Payload, policy))
			}
		}
	}
	c.complain(ctx, errors.Join(err, c.Store.NoteStatuses(ctx, reports), c.Store.Answer(ctx, replies)))
}

func (c *Courier) note(report store.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.heard == nil {
		c.heard = map[string]presence{}
	}
	if delete(c.heard, report.Station); report.Online {
		c.heard[report.Station] = presence{report.Instance, time.Now()}
	}
}

func (c *Courier) instance(station string) (instance string, online bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, online := c.heard[station]
	return last.instance, online && time.Since(last.at) < silence
}

func (c *Courier) complain(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		c.Log.Error("the store failed while talking to the stations", "cause", err)
	}
}

// Serve sends until the connection ends.
func (c *Courier) Serve(conn *mqtt.Conn) {
	ctx, sent := conn.Alive(), map[string]sending{}
	c.serving.Store(true)
	defer func() {
		c.serving.Store(false)
		c.mu.Lock()
		defer c.mu.Unlock()
		clear(c.heard)
	}()
	rounds, rollCall := time.Tick(round), time.Tick(patience)
	for {
		select {
		case <-ctx.Done():
			return
		case <-rollCall:
			c.complain(ctx, c.Store.PresumeOffline(ctx, func(station string) bool { _, online := c.instance(station); return online }))
		case <-rounds:
			c.complain(ctx, errors.Join(c.sendPolicies(conn, sent), c.sendCommands(conn)))
		}
	}
}

// sending is the last policy that went to a station on this connection.
type sending struct {
	sha256, instance string
	online           bool
	at               time.Time
}

// sendPolicies keeps each station's wanted policy retained on the broker. After a refusal that is
// the one before again, so that the refused one cannot take effect by surprise later.
func (c *Courier) sendPolicies(conn *mqtt.Conn, sent map[string]sending) error {
	wanted, err := c.Store.AllWanted(conn.Alive())
	for _, policy := range wanted {
		last, now := sent[policy.Station], sending{sha256: policy.SHA256, at: time.Now()}
		now.instance, now.online = c.instance(policy.Station)
		returned := now.online && (!last.online || now.instance != last.instance)
		overdue := now.online && now.at.Sub(last.at) > patience
		if policy.Own && (last.sha256 != policy.SHA256 || policy.State == store.PolicyWaiting && (returned || overdue)) {
			conn.Send(conn.Alive(), mqtt.Message{Topic: wire.PolicyChannel.Topic(policy.Station), Payload: []byte(policy.Body), Retained: true})
		} else {
			now.at = last.at
		}
		sent[policy.Station] = now
	}
	return err
}

func (c *Courier) sendCommands(conn *mqtt.Conn) error {
	now := time.Now()
	due, err := c.Store.TakeCommands(conn.Alive(), now, now.Add(patience), commandsPerRound)
	for _, command := range due {
		conn.Send(conn.Alive(), mqtt.Message{Topic: wire.CommandChannel.Topic(command.Station), Payload: command.Message(now.Add(lifetime).UTC())})
	}
	return err
}
