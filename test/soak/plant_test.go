package soak

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

// A plant is stations with their cameras, a broker and a hub, and all that was seen of them.
type plant struct {
	t          *testing.T
	folder     string // stays if the test fails
	truth      *truth
	violations *violations
	broker     *rig.Mosquitto
	hub        *machine
	stations   []*station
	services   []*service
	first      model // the one in the configs

	traffic     sync.WaitGroup
	trafficCtx  context.Context
	stopTraffic context.CancelFunc
}

// A machine is a process with its data folder and its way to the broker.
type machine struct {
	*service
	home, data string
	link       *link
}

// newPlant starts only the broker, so that a test can change the rest first.
func newPlant(t *testing.T, stations int, outboxQuota string) *plant {
	folder, err := os.MkdirTemp("", "andon-soak") //nolint:usetesting // t.TempDir would remove the evidence
	require.NoError(t, err)
	p := &plant{t: t, folder: folder, violations: newViolations(), broker: rig.StartMosquitto(t)}
	p.trafficCtx, p.stopTraffic = context.WithCancel(t.Context())
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs are in %s", folder)
		} else {
			require.NoError(t, os.RemoveAll(folder))
		}
	})
	p.truth = newTruth(p)
	p.first = p.truth.newModel()
	own := p.truth.newPolicy(p.first.hash)

	address := p.freeAddress()
	p.hub = p.newMachine("hub")
	p.hub.args = []string{"hub", "--data", p.hub.data, "--listen", address, "--broker", p.hub.link.URL}
	p.hub.health = "http://" + address + "/healthz"
	for i := range stations {
		p.stations = append(p.stations, p.newStation(fmt.Sprint("station-", i+1), own, outboxQuota))
	}
	return p
}

func (p *plant) newMachine(name string) *machine {
	home := filepath.Join(p.folder, name)
	p.must(os.MkdirAll(filepath.Join(home, "disk"), 0o700))
	return &machine{service: p.newService(name), home: home, data: filepath.Join(home, "disk", "data"), link: p.newLink()}
}

func (p *plant) freeAddress() string { return fmt.Sprint("127.0.0.1:", rig.FreePort(p.t)) }

func (p *plant) start() {
	p.t.Cleanup(func() {
		p.stopTraffic()
		for _, s := range p.services {
			s.kill()
		}
		p.traffic.Wait()
	})
	for _, s := range p.services {
		s.launch()
	}
	for _, s := range p.services {
		s.start()
	}
}

// must and await end only the goroutine that calls them. The test has then failed.
func (p *plant) must(err error) {
	p.t.Helper()
	require.NoError(p.t, err)
}

func (p *plant) await(what string, done func() bool) {
	p.t.Helper()
	rig.Wait(p.t, what, done)
}

// every calls do at a steady pace until the traffic stops. A call that is late is not made up for.
func (p *plant) every(pause time.Duration, do func()) {
	p.traffic.Go(func() {
		ticks := time.NewTicker(pause)
		defer ticks.Stop()
		for p.trafficCtx.Err() == nil {
			select {
			case <-ticks.C:
				do()
			case <-p.trafficCtx.Done():
			}
		}
	})
}
