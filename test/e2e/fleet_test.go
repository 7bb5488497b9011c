package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/store"
	"andon/internal/rig"
	"andon/internal/rig/servers"
)

// scripts/soak fleet raises these. docs/fleet.md has the figures that it logs.
var (
	fleetSize    = flag.Int("stations", 10, "in the fleet")
	fleetPhase   = flag.Duration("phase", time.Second, "how long the fleet runs before and after a replica is killed")
	fleetBacklog = flag.Int("backlog", 200, "inspections with which each station returns from an outage")
)

type fleet struct {
	t        *testing.T
	broker   *rig.Mosquitto
	place    servers.Place
	stations []*thinStation
}

func TestAFleetOnTwoReplicasLosesNothing(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, broker: rig.StartMosquitto(t), place: servers.Start(t).NewPlace(t)}
	f.moveAHub()
	// The first has the duty of sending policies, since it had it before the second came.
	first := f.startReplica()
	first.AwaitLog("follows statuses")
	second := f.startReplica()

	for len(f.stations) < *fleetSize {
		f.stations = append(f.stations, startThinStation(t, fmt.Sprint("press-", len(f.stations)), f.broker.URL()))
	}
	awaitFromHub(second, "/thresholds", func(found struct{ Rules []struct{} }) bool { return len(found.Rules) == *fleetSize })
	postToHub[store.Group](second, "/groups", `{"name": "presses", "stations": ["press-*"]}`)
	stopLine := f.runLine()
	f.browsing("on two replicas", second, func() { time.Sleep(*fleetPhase) })
	f.browsing("after a kill", second, func() {
		first.Kill()
		f.push(second)
		time.Sleep(*fleetPhase)
	})
	stopLine()
	f.awaitDelivery()

	first = f.startReplica()
	f.broker.Kill()
	for _, s := range f.stations {
		require.NoError(t, s.inspect(*fleetBacklog))
	}
	f.browsing("while all return", second, func() {
		backlog, start := f.waiting(), time.Now()
		f.broker.Start()
		f.awaitDelivery()
		t.Logf("a backlog of %d records was stored in %.1f s, %.0f a second", backlog, time.Since(start).Seconds(), float64(backlog)/time.Since(start).Seconds())
	})
	for _, replica := range []*guardedHub{first, second} {
		process, err := procfs.NewProc(replica.PID())
		require.NoError(t, err, "a replica has died")
		status, _ := process.NewStatus()
		t.Logf("a replica took %d MB at most", status.VmHWM/1e6)
	}
	f.requireAllIn(first)
}

// moveAHub starts the fleet as users would: from a hub on SQLite, with an engineer and a station.
func (f *fleet) moveAHub() {
	alone := startGuardedHub(f.t, f.t.TempDir(), "", "--broker", f.broker.URL())
	f.stations = append(f.stations, startThinStation(f.t, "press-0", f.broker.URL()))
	require.NoError(f.t, f.stations[0].inspect(300))
	f.awaitDelivery()
	alone.Signal(syscall.SIGTERM)
	require.Zero(f.t, alone.Wait())
	move := rig.Start(f.t, f.onServers(exec.Command(rig.Binary(), "hub", "move", "--data", alone.data)))
	require.Zero(f.t, move.Wait())
	assert.Contains(f.t, move.Stdout(), "and 3 files")
}

func (f *fleet) onServers(command *exec.Cmd) *exec.Cmd {
	command.Env = append(command.Environ(), f.place.Environment()...)
	return command
}

// startReplica signs in as the engineer of the hub that was moved.
func (f *fleet) startReplica() *guardedHub {
	data := f.t.TempDir()
	replica := runGuardedHub(f.t, f.onServers(hubCommand(data, "--broker", f.broker.URL())), data, "")
	require.Empty(f.t, replica.FirstLink)
	postToHub[struct{}](replica, "/signin", `{"name": "Ada", "password": "a few plain words"}`)
	replica.AwaitLog("receiving from the broker")
	return replica
}

// runLine has each station inspect two parts a second, out of step with the others.
func (f *fleet) runLine() (stop func()) {
	const pause = 500 * time.Millisecond
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	for i, s := range f.stations {
		running.Go(func() {
			time.Sleep(pause * time.Duration(i) / time.Duration(len(f.stations)))
			for ticks := time.Tick(pause); ctx.Err() == nil; <-ticks {
				assert.NoError(f.t, s.inspect(1))
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(stop)
	return stop
}

func (f *fleet) push(h *guardedHub) {
	start := time.Now()
	change := postToHub[store.Change](h, "/changes", fmt.Sprintf(`{"group": "presses", "rule": "crack", "reason": "a trial", "policy": {"model": %q, "review_at": 0.3, "reject_at": 0.8}}`, thinModel))
	require.Len(f.t, change.Policies, len(f.stations))
	awaitFromHub(h, "/changes/"+change.ID, func(c store.Change) bool {
		time.Sleep(200 * time.Millisecond)
		return !slices.ContainsFunc(c.Policies, func(p store.Policy) bool { return p.State != store.PolicyInForce })
	})
	f.t.Logf("%d stations confirmed a policy in %.1f s", len(f.stations), time.Since(start).Seconds())
}

func (f *fleet) waiting() (records int) {
	for _, s := range f.stations {
		stats, _ := s.outbox.Stats()
		records += stats.Waiting()
	}
	return records
}

// awaitDelivery is patient for as long as the backlog shrinks.
func (f *fleet) awaitDelivery() {
	for left := f.waiting(); left > 0; left = f.waiting() {
		rig.Wait(f.t, "the backlog to shrink", func() bool { time.Sleep(100 * time.Millisecond); return f.waiting() < left })
	}
}

// browsing loads pages, one after another, until work is done, and logs how long they took.
func (f *fleet) browsing(when string, h *guardedHub, work func()) {
	pages := []string{"/", "/stations", "/stations/press-1", "/inspections", "/inspections?part=press-1-1", "/review", "/changes"}
	took, before, start := map[string][]time.Duration{}, f.parts(), time.Now()
	ctx, stop := context.WithCancel(f.t.Context())
	var visitor sync.WaitGroup
	visitor.Go(func() {
		for i := 0; ctx.Err() == nil || i < len(pages); i++ {
			page, asked := pages[i%len(pages)], time.Now()
			status, _ := h.fetch(http.MethodGet, page, "")
			took[page] = append(took[page], time.Since(asked).Round(time.Millisecond))
			assert.Equal(f.t, http.StatusOK, status, page)
			time.Sleep(200 * time.Millisecond)
		}
	})
	func() { defer visitor.Wait(); defer stop(); work() }()
	var report []string
	for _, page := range pages {
		slices.Sort(took[page])
		report = append(report, fmt.Sprintf("%s %v/%v", page, took[page][len(took[page])/2], slices.Max(took[page])))
	}
	f.t.Logf("%s, at %.0f inspections a second and with %d left waiting, median/slowest: %s",
		when, float64(f.parts()-before)/time.Since(start).Seconds(), f.waiting(), strings.Join(report, ", "))
}

func (f *fleet) parts() (total int64) {
	for _, s := range f.stations {
		total += s.parts.Load()
	}
	return total
}

func (f *fleet) requireAllIn(h *guardedHub) {
	type ledger struct {
		Station                 string
		Received, Lost, Missing uint64
	}
	var due []ledger
	var frames uint64
	for _, s := range f.stations {
		stats, _ := s.outbox.Stats()
		due, frames = append(due, ledger{Station: s.name, Received: stats.LastSeq}), frames+stats.LastSeq-uint64(s.parts.Load())
	}
	assert.ElementsMatch(f.t, due, getFromHub[struct{ Stations []ledger }](h, "/stations").Stations)
	assert.Equal(f.t, f.parts(), getFromHub[struct{ Total int64 }](h, "/inspections?limit=1").Total)
	framed := getFromHub[struct{ Inspections []store.Ref }](h, "/inspections?has_frame=true&limit=10000").Inspections
	require.Len(f.t, framed, int(min(frames, 10_000)))
	for _, ref := range framed {
		_, picture := h.call(http.MethodGet, "/inspections/"+ref.Station+"/"+ref.ID+"/frame", "")
		require.Equal(f.t, thinFrame, picture)
	}
	f.t.Logf("the hub holds all %d inspections and %d frames", f.parts(), frames)
}
