// Package courier is the hub's talk with its stations, besides their records: it notes their
// statuses and replies, and sends them the policies and commands that the store holds for them.
//
// It keeps nothing that matters. Whatever a restart or a forgetful broker drops is still due in
// the store, and is sent again. So one replica does this at a time, and any other can take over.
package courier

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/decide"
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

// Courier has a connection of its own, on which no status waits behind a backlog of records.
type Courier struct {
	Store    *store.Store
	Broker   mqtt.Broker
	ClientID string
	Log      *slog.Logger

	mu    sync.Mutex
	heard map[string]presence // the stations that are online, as of this connection
}

type presence struct {
	instance string
	at       time.Time
}

// Run serves until ctx ends.
func (c *Courier) Run(ctx context.Context) {
	mqtt.Redial(ctx, func() {
		if err := c.session(ctx); ctx.Err() == nil {
			c.Log.Warn("this hub cannot follow statuses or send policies", "cause", err)
		}
	})
}

// session takes the duty only with a connection, so a replica that is cut off from the broker leaves it to another.
func (c *Courier) session(ctx context.Context) error {
	const backlog = 256 << 20
	inbox := mqtt.NewInbox(backlog)
	conn, err := mqtt.Dial(ctx, c.Broker, mqtt.Client{ID: c.ClientID, MaxPayload: decide.MaxPolicyBytes, Receive: inbox.Put})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	held, release, err := c.Store.Hold(conn.Alive(), store.Couriering)
	if err != nil {
		return cmp.Or(context.Cause(conn.Alive()), err)
	}
	defer release()
	// Policies come before statuses, so that the policy which a status names is known by then.
	for _, channel := range []wire.Channel{wire.PolicyChannel, wire.StatusChannel, wire.ReplyChannel} {
		if err := conn.Subscribe(held, channel.Topic("+")); err != nil {
			return err
		}
	}
	c.Log.Info("this hub now follows statuses and sends policies")
	c.heard = map[string]presence{}
	var hearing sync.WaitGroup
	defer hearing.Wait()
	hearing.Go(func() { inbox.Serve(held, func(messages []mqtt.Message) { c.hear(held, messages) }) })
	c.send(held, conn)
	return context.Cause(held)
}

func (c *Courier) hear(ctx context.Context, messages []mqtt.Message) {
	var (
		reports []store.Report
		replies = map[string][]wire.Reply{}
		err     error
	)
	for _, m := range messages {
		from, _ := wire.ParseTopic(m.Topic)
		report, reply := store.Report{Station: from.Station, Retained: m.Retained}, wire.Reply{}
		switch {
		case wire.ValidateName("station", from.Station) != nil:
		case from.Channel == wire.StatusChannel && wire.Decode(m.Payload, &report.Status) == nil:
			reports = append(reports, report)
			c.note(report)
		case from.Channel == wire.ReplyChannel && wire.Decode(m.Payload, &reply) == nil:
			replies[from.Station] = append(replies[from.Station], reply)
		case from.Channel == wire.PolicyChannel:
			if policy, faulty := decide.ParsePolicy(m.Payload); faulty == nil {
				err = errors.Join(err, c.Store.NotePolicy(ctx, from.Station, m.Payload, policy))
			}
		}
	}
	c.complain(ctx, errors.Join(err, c.Store.NoteStatuses(ctx, reports), c.Store.Answer(ctx, replies)))
}

func (c *Courier) note(report store.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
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

func (c *Courier) send(ctx context.Context, conn *mqtt.Conn) {
	sent := map[string]sending{}
	rounds, rollCall := time.Tick(round), time.Tick(patience)
	for {
		select {
		case <-ctx.Done():
			return
		case <-rollCall:
			c.complain(ctx, c.Store.PresumeOffline(ctx, func(station string) bool { _, online := c.instance(station); return online }))
		case <-rounds:
			c.complain(ctx, errors.Join(c.sendPolicies(ctx, conn, sent), c.sendCommands(ctx, conn)))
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
func (c *Courier) sendPolicies(ctx context.Context, conn *mqtt.Conn, sent map[string]sending) error {
	wanted, err := c.Store.AllWanted(ctx)
	for _, policy := range wanted {
		last, now := sent[policy.Station], sending{sha256: policy.SHA256, at: time.Now()}
		now.instance, now.online = c.instance(policy.Station)
		returned := now.online && (!last.online || now.instance != last.instance)
		overdue := now.online && now.at.Sub(last.at) > patience
		if policy.Own && (last.sha256 != policy.SHA256 || policy.State == store.PolicyWaiting && (returned || overdue)) {
			conn.Send(ctx, mqtt.Message{Topic: wire.PolicyChannel.Topic(policy.Station), Payload: []byte(policy.Body), Retained: true})
		} else {
			now.at = last.at
		}
		sent[policy.Station] = now
	}
	return err
}

func (c *Courier) sendCommands(ctx context.Context, conn *mqtt.Conn) error {
	now := time.Now()
	due, err := c.Store.TakeCommands(ctx, now, now.Add(patience), commandsPerRound)
	for _, command := range due {
		conn.Send(ctx, mqtt.Message{Topic: wire.CommandChannel.Topic(command.Station), Payload: command.Message(now.Add(lifetime).UTC())})
	}
	return err
}
