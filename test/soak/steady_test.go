package soak

import (
	"bufio"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
)

// A gauge is something that must not grow. It may end higher than it was by a tenth, or by slack.
type gauge struct {
	name     string
	slack    float64
	read     func() float64
	readings []float64
}

func TestNothingGrowsInASteadyRun(t *testing.T) {
	if *length == 0 {
		t.Skip("scripts/soak steady runs this")
	}
	p := newPlant(t, 2, "50MB")
	busy, raced := p.stations[0], p.stations[1]
	if *raceBinary != "" {
		raced.binary = *raceBinary
	}
	p.start()
	start := time.Now()
	busy.work(pace{pictures: *rate, policy: 5 * time.Second, model: 30 * time.Second})
	raced.work(pace{pictures: 2, policy: 15 * time.Second, model: 2 * time.Minute})
	for _, s := range p.stations {
		p.every(40*time.Second, s.link.Cut)
		p.every(50*time.Second, func() { s.signal(syscall.SIGHUP) })
		p.every(70*time.Second, func() { s.camera.kill(); s.camera.start() })
	}
	p.every(90*time.Second, p.hub.link.Cut)

	// The race detector's own memory grows, and so does the hub's disk, until its retention sets in.
	gauges := slices.Concat(busy.gauges(), raced.gauges()[1:], p.hub.processGauges())
	for ticks := time.Tick(*length / 360); time.Since(start) < *length; <-ticks {
		for _, g := range gauges {
			g.readings = append(g.readings, g.read())
		}
		if len(gauges[0].readings)%30 == 0 {
			t.Log(time.Since(start).Round(time.Second), latest(gauges))
		}
	}
	status, _ := busy.status()
	inspections := 0
	for _, rule := range status.Rules {
		for _, count := range rule.Verdicts {
			inspections += count
		}
	}
	took := time.Since(start).Seconds()
	t.Logf("%s made %.1f inspections a second for %.0f s, over %.0f connections", busy.name, float64(inspections)/took, took, busy.metric("andon_link_connections_total"))
	for _, m := range []*machine{busy.machine, raced.machine, p.hub} {
		stat, err := m.family()[0].Stat()
		p.must(err)
		t.Logf("%s used %.1f %% of a core", m.name, 100*stat.CPUTime()/took)
	}
	for _, g := range gauges {
		medians := quarterMedians(g.readings)
		t.Logf("%-28s by quarter %6.1f, at most %.1f", g.name, medians, slices.Max(g.readings))
		assert.LessOrEqual(t, medians[3], max(1.1*medians[1], medians[1]+g.slack), "%s grows", g.name) // the first quarter warms up
	}
	p.check()
	p.insist()
}

func latest(gauges []*gauge) (text string) {
	for _, g := range gauges {
		text += fmt.Sprintf("%s: %.0f; ", g.name, g.readings[len(g.readings)-1])
	}
	return text
}

func quarterMedians(readings []float64) (medians [4]float64) {
	for i := range medians {
		quarter := slices.Sorted(slices.Values(readings[i*len(readings)/4 : (i+1)*len(readings)/4]))
		medians[i] = quarter[len(quarter)/2]
	}
	return medians
}

func (s *station) gauges() []*gauge {
	return append(s.processGauges(),
		&gauge{name: s.name + " goroutines", slack: 3, read: func() float64 { return s.metric("go_goroutines") }},
		&gauge{name: s.name + " disk, MB", slack: 1, read: func() float64 { return float64(diskUse(s.data)) / 1e6 }})
}

// processGauges count a process with its children. Memory is what no file backs.
func (s *service) processGauges() []*gauge {
	sum := func(read func(procfs.Proc) float64) func() float64 {
		return func() (total float64) {
			for _, process := range s.family() {
				total += read(process)
			}
			return total
		}
	}
	return []*gauge{
		{name: s.name + " memory, MB", slack: 2, read: sum(func(process procfs.Proc) float64 {
			status, _ := process.NewStatus() // a child may just have ended
			return float64(status.RssAnon+status.RssShmem) / 1e6
		})},
		{name: s.name + " descriptors", slack: 2, read: sum(func(process procfs.Proc) float64 {
			count, _ := process.FileDescriptorsLen()
			return float64(count)
		})},
	}
}

// family is the process, and then its children.
func (s *service) family() []procfs.Proc {
	parent, err := procfs.NewProc(s.current().process.Pid)
	s.plant.must(err)
	all, err := procfs.AllProcs()
	s.plant.must(err)
	return append([]procfs.Proc{parent}, slices.DeleteFunc(all, func(process procfs.Proc) bool {
		stat, err := process.Stat()
		return err != nil || stat.PPID != parent.PID
	})...)
}

func (s *station) metric(name string) (value float64) {
	response, err := client.Get(s.api + "/metrics")
	s.plant.must(err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if text, found := strings.CutPrefix(lines.Text(), name+" "); found {
			_, err := fmt.Sscan(text, &value)
			s.plant.must(err)
			return value
		}
	}
	s.plant.must(fmt.Errorf("%s has no metric %s", s.name, name))
	return 0
}

func diskUse(folder string) (bytes int64) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
		return nil
	})
	return bytes
}
