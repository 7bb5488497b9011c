// Package link joins a station to its centre over MQTT. It sends the outbox until each record is
// acked, keeps the retained status true, and hands pushed policies and commands to the station.
// The station never waits for it.
package link

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/mqtt"
)

// Options configure a link.
type Options struct {
	Station  string
	Instance string // new at each start of the station
	Broker   mqtt.Broker
	ClientID string // empty: one of this instance's own
	// TrustBroker removes a record on the broker's acknowledgement, for a centre that sends no acks.
	TrustBroker    bool
	MaxMessage     int
	BytesPerSecond int // 0: no cap
	// AckTimeout is how long the centre may take before a record is sent again.
	AckTimeout time.Duration
}

// Station is what a link needs from the station. Policies arrive one at a time and in order, and so
// do commands; a slow command must go on in the background, and may reply later.
type Station struct {
	Outbox  *buffer.Outbox
	Status  func() wire.Status
	Policy  func(pushed []byte)
	Command func(payload []byte, arrived time.Time, reply func(wire.Reply))
	Piece   func(wire.Piece, []byte) // of a model; in order with the commands
	Log     *slog.Logger
}

// Link is a running link.
type Link struct {
	Options
	station  Station
	policies *mqtt.Inbox
	commands *mqtt.Inbox
	announce chan struct{}
	caughtUp chan struct{}
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	session  *session // nil while there is no connection
	since    time.Time
	failure  string // why there is none
	lastAck  time.Time
	rivals   map[string]time.Time // other instances under this station's name, and when each last spoke
	counters Counters
}

// Counters run from the link's start.
type Counters struct{ Connections, BytesSent, RecordsSent, RecordsResent uint64 }

// Start connects in the background, and again whenever the connection is lost.
func Start(options Options, station Station) *Link {
	ctx, stop := context.WithCancel(context.Background())
	l := &Link{
		Options: options, station: station, stop: stop, since: time.Now(), failure: "connecting",
		policies: mqtt.NewInbox(4 * maxIncoming), commands: mqtt.NewInbox(maxIncoming),
		announce: make(chan struct{}, 1), caughtUp: make(chan struct{}, 1), rivals: map[string]time.Time{},
	}
	l.running.Go(func() { mqtt.Redial(ctx, func() { l.noteDown(ctx, l.runSession(ctx)) }) })
	l.running.Go(func() { l.policies.Serve(ctx, l.handlePolicies) })
	l.running.Go(func() { l.commands.Serve(ctx, l.handleCommands) })
	return l
}

// Announce publishes the station's status soon. Call it when that has changed.
func (l *Link) Announce() { signal(l.announce) }

// CaughtUp delivers once the first attempt to connect is over, and any retained policy is handled.
func (l *Link) CaughtUp() <-chan struct{} { return l.caughtUp }

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Close publishes a last status, if the broker is there, and disconnects.
func (l *Link) Close() {
	l.stop()
	l.running.Wait()
}

// Flush waits until the outbox is empty. It gives up when ctx ends, or when for as long as patience
// the outbox has not shrunk.
func (l *Link) Flush(ctx context.Context, patience time.Duration) {
	idle := time.NewTimer(patience)
	defer idle.Stop()
	stats, changed := l.station.Outbox.Stats()
	for least := stats.Waiting(); stats.Waiting() > 0 || stats.Unreported; stats, changed = l.station.Outbox.Stats() {
		if stats.Waiting() < least {
			least = stats.Waiting()
			idle.Reset(patience)
		}
		select {
		case <-changed:
		case <-idle.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (l *Link) noteDown(ctx context.Context, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() == nil && (l.session != nil || l.failure != cause.Error()) {
		l.station.Log.Warn("no connection to the broker; records wait in the outbox", "broker", l.Broker.URL, "cause", cause)
	}
	if l.session != nil {
		l.since = time.Now()
	}
	l.session, l.failure = nil, cause.Error()
	signal(l.caughtUp)
}

// Counters returns the counts so far.
func (l *Link) Counters() Counters {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counters
}

// Status describes the link, with whatever is wrong with it.
func (l *Link) Status() wire.LinkStatus {
	stats, _ := l.station.Outbox.Stats()
	l.mu.Lock()
	defer l.mu.Unlock()
	status := wire.LinkStatus{Broker: l.Broker.URL, Connected: l.session != nil, Since: l.since, LastAck: l.lastAck}
	if l.session == nil {
		status.Problems = append(status.Problems, "no connection to the broker: "+l.failure)
	} else {
		status.Problems = slices.Sorted(maps.Values(l.session.refused))
		status.MissingAcks = slices.ContainsFunc(l.session.lanes[:], func(lane *lane) bool { return lane.overdue(stats) })
	}
	if status.MissingAcks {
		status.Problems = append(status.Problems, fmt.Sprintf("acks are missing, and %d records wait: check that a centre is running, "+
			"and that the broker lets this station write its topics with messages of %d bytes", stats.Waiting(), l.MaxMessage))
	}
	maps.DeleteFunc(l.rivals, func(_ string, seen time.Time) bool { return time.Since(seen) > 3*heartbeat })
	if len(l.rivals) > 0 {
		status.Problems = append(status.Problems, fmt.Sprintf("name clash: another station on this broker is also called %q; rename one of them", l.Station))
	}
	return status
}
