package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/buffer"
)

// A target has one fault at a time, in an order that follows from the seed. Targets do not wait
// for one another, so their faults overlap.
type target struct {
	sort, name string
	rest       time.Duration // between two faults, on average
	faults     []fault
}

func TestThePromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	stations := 2
	if *faultCount > 0 {
		stations = 3
	}
	p := newPlant(t, stations, "100MB")
	if *raceBinary != "" {
		p.stations[stations-1].binary = *raceBinary
	}
	targets := p.targets()
	p.start()
	start := time.Now()
	for _, s := range p.stations {
		s.work(pace{pictures: 10, policy: 2 * time.Second, model: 8 * time.Second})
	}
	tally := p.inflict(targets)
	total := 0
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d %s", tally[name], name)
		total += tally[name]
	}
	t.Logf("%d faults of %d kinds in %v", total, len(tally), time.Since(start).Round(time.Second))
	p.check()
	p.insist()
}

func (p *plant) targets() []target {
	const day = 24 * time.Hour
	diskOf := func(m *machine, size string) *disk {
		disk, err := m.giveDisk(size)
		if err != nil {
			p.t.Logf("%s has no disk of its own, and so no faults of it: %v", m.name, err)
		}
		return disk
	}
	targets := []target{
		{"broker", "broker", 40 * time.Second, p.brokerFaults()},
		{"hub", "hub", 15 * time.Second, slices.Concat(p.hub.processFaults(), p.hub.diskFaults(diskOf(p.hub, "2G"), func(...buffer.Reason) {}))},
		{"hub's link", "hub", 40 * time.Second, p.hub.link.faults()},
		{"hub's clock", "hub", 30 * time.Second, p.hub.giveClock().faults(60 * day)}, // further, and retention is due
	}
	for _, s := range p.stations {
		disk := diskOf(s.machine, "256M")
		targets = append(targets,
			target{"station", s.name, 4 * time.Second, slices.Concat(s.processFaults(), s.diskFaults(disk, s.excuse), s.stationFaults(disk), s.damageFaults())},
			target{"camera", s.name, 8 * time.Second, s.cameraFaults()},
			target{"station's link", s.name, 10 * time.Second, s.link.faults()},
			target{"station's clock", s.name, 12 * time.Second, s.giveClock().faults(3650 * day)})
	}
	return targets
}

// inflict returns how often each kind of fault came. It writes each to faults.log.
func (p *plant) inflict(targets []target) map[string]int {
	log, err := os.Create(filepath.Join(p.folder, "faults.log"))
	p.must(err)
	defer log.Close()
	var (
		mu      sync.Mutex
		tally   = map[string]int{}
		total   int
		running sync.WaitGroup
	)
	short := *faultCount == 0
	admit := func(kind string) (admitted, enough bool) {
		mu.Lock()
		defer mu.Unlock()
		if enough = !short && total >= *faultCount || p.t.Failed(); enough || short && tally[kind] > 0 {
			return false, enough
		}
		tally[kind]++
		total++
		return true, false
	}
	for n, target := range targets {
		random := rand.New(rand.NewPCG(*seed, uint64(100+n)))
		if short {
			target.rest = 10 * time.Second / time.Duration(len(target.faults))
		}
		running.Go(func() {
			for round := 0; round == 0 || !short; round++ {
				for _, i := range random.Perm(len(target.faults)) {
					f, d := target.faults[i], draw{random, time.Duration(300+random.IntN(2700)) * time.Millisecond}
					if random.IntN(60) == 0 && !short {
						d.span *= 15 // long enough for keep-alives and watchdogs to run out
					}
					if admitted, enough := admit(target.sort + ": " + f.name); enough {
						return
					} else if admitted {
						time.Sleep(time.Duration(random.Int64N(int64(2 * target.rest))))
						fmt.Fprintf(log, "time=%s %s, %s: %s, %v\n", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), target.name, target.sort, f.name, d.span)
						f.inflict(d)
					}
				}
			}
		})
	}
	running.Wait()
	return tally
}

// The checker is worth only as much as it can catch. Here the network acks a label and an
// inspection in the hub's place, and keeps them from it.
func TestTheCheckerCatchesAnAckForWhatWasNotStored(t *testing.T) {
	t.Parallel()
	p := newPlant(t, 1, "100MB")
	s := p.stations[0]
	p.start()
	s.link.spoil(func(packet packets.ControlPacket, _ bool) bool {
		publish, is := packet.(*packets.PublishPacket)
		if !is || publish.TopicName != wire.RecordsChannel.Topic(s.name) {
			return true
		}
		batch, ids := decode[wire.Records](p, publish.Payload), []string{}
		for i, v := range slices.Backward(batch.Records) {
			if strings.Contains(string(v), `"part":"p1-`) {
				ids = append(ids, decode[wire.Header](p, v).ID)
				batch.Records = slices.Delete(batch.Records, i, i+1)
			}
		}
		if publish.Payload = wire.Encode(batch); len(ids) > 0 {
			p.broker.Publish(wire.AckChannel.Topic(s.name), string(wire.Encode(wire.Ack{IDs: ids})))
		}
		return true
	})
	_, confirmed := s.label(s.post())
	require.True(t, confirmed)
	p.check()
	assert.ElementsMatch(t, []breach{lostRecord, lostLabel, unexplainedSeq}, p.violations.breaches(), p.violations)
}

// Faults that do nothing would prove nothing.
func TestTheClockJumpsAndAPowerCutLosesWhatWasNotSynced(t *testing.T) {
	t.Parallel()
	p := newPlant(t, 1, "100MB")
	s := p.stations[0]
	s.giveClock().shift(-1000 * time.Hour)
	disk, diskErr := s.giveDisk("32M")
	t.Cleanup(s.kill)
	s.start()
	status, _ := s.status()
	assert.WithinDuration(t, time.Now().Add(-1000*time.Hour), status.Time, time.Hour)
	if diskErr != nil {
		t.Skip("there is no disk to cut the power of:", diskErr)
	}

	s.freeze()
	file, err := os.Create(filepath.Join(disk.folder, "file"))
	require.NoError(t, err)
	_, _ = file.WriteString("synced")
	require.NoError(t, file.Sync())
	_, _ = file.WriteString(", and not synced")
	require.NoError(t, file.Close())
	disk.losePower(s.kill)
	kept, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, "synced", string(kept))
}
