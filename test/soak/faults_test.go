package soak

import (
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/prometheus/procfs"

	"andon/buffer"
)

// A fault is inflicted, lasts a while, and is mended.
type fault struct {
	name    string
	inflict func(draw)
}

// A draw is what chance gives one fault.
type draw struct {
	*rand.Rand
	span time.Duration
}

func (d draw) wait() { time.Sleep(d.span) }

// freeze returns once the process stands still.
func (s *service) freeze() {
	s.signal(syscall.SIGSTOP)
	l := s.current()
	s.plant.await(s.name+" to freeze", func() bool {
		threads, _ := procfs.AllThreads(l.process.Pid)
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && stat.State != "T" {
				return l.over()
			}
		}
		return true
	})
}

func (m *machine) processFaults() []fault {
	return []fault{
		{"killed", func(d draw) { m.kill(); time.Sleep(d.span / 4); m.start() }},
		{"killed again while starting", func(d draw) {
			m.kill()
			m.launch()
			time.Sleep(time.Duration(d.IntN(800)) * time.Millisecond)
			m.kill()
			m.start()
		}},
		{"frozen", func(d draw) { m.freeze(); d.wait(); m.signal(syscall.SIGCONT) }},
	}
}

// diskFaults calls due with the losses that each may cause.
func (m *machine) diskFaults(disk *disk, due func(...buffer.Reason)) []fault {
	if disk == nil {
		return nil
	}
	return []fault{
		{"power lost", func(draw) { m.freeze(); disk.losePower(m.kill); m.start() }},
		{"disk full", func(d draw) { due(buffer.DiskFull, buffer.Unstored); disk.whileFull(d.wait) }},
		{"disk read-only", func(d draw) { due(buffer.Unstored); disk.whileReadOnly(d.wait) }},
		{"started on a read-only disk", func(d draw) {
			m.kill()
			m.mayRefuse.Store(true)
			disk.whileReadOnly(func() { m.start(); m.kill() })
			m.mayRefuse.Store(false)
			m.start()
		}},
	}
}

func (s *station) stationFaults(disk *disk) []fault {
	// The worker is a child of the station, which is this test's.
	signalWorkers := func(signal syscall.Signal, then func()) {
		for _, child := range s.family()[1:] {
			if worker, err := os.FindProcess(child.PID); err == nil && worker.Signal(signal) == nil {
				defer func() { _ = worker.Signal(syscall.SIGCONT); _ = worker.Release() }()
			}
		}
		then()
	}
	faults := []fault{
		{"worker killed", func(draw) { signalWorkers(syscall.SIGKILL, func() {}) }},
		{"worker frozen", func(d draw) { signalWorkers(syscall.SIGSTOP, d.wait) }},
	}
	if disk != nil {
		faults = append(faults, fault{"started on a full disk", func(d draw) {
			s.excuse(buffer.DiskFull, buffer.Unstored)
			s.kill()
			disk.whileFull(func() { s.start(); d.wait() })
			s.start()
		}})
	}
	return faults
}

func (s *station) cameraFaults() []fault {
	dark := func(d draw) {
		s.locked(func() { s.darkSince = time.Now() })
		d.wait()
		s.locked(func() { s.darkSince = time.Time{} })
	}
	return []fault{
		{"killed", func(d draw) { s.camera.kill(); dark(d); s.camera.start() }},
		{"frozen", func(d draw) { s.camera.freeze(); dark(d); s.camera.signal(syscall.SIGCONT) }},
	}
}

func (l *link) faults() []fault {
	return []fault{
		{"cut", func(d draw) { l.takeDown(); d.wait(); l.mend() }},
		// Neither end is told, until the fault is over or its own keep-alive runs out.
		{"half-open", func(d draw) {
			deadWay := d.IntN(3)
			l.spoil(func(_ packets.ControlPacket, toBroker bool) bool {
				return deadWay == 0 && !toBroker || deadWay == 1 && toBroker
			})
			d.wait()
			l.Cut()
			l.mend()
		}},
		{"slow", func(d draw) {
			l.spoil(func(packet packets.ControlPacket, _ bool) bool {
				const perPacket, perByte = 50 * time.Millisecond, 20 * time.Microsecond
				if publish, is := packet.(*packets.PublishPacket); is {
					time.Sleep(perPacket + time.Duration(len(publish.Payload))*perByte)
				}
				return true
			})
			d.wait()
			l.mend()
		}},
	}
}

func (p *plant) brokerFaults() []fault {
	return []fault{
		{"killed, losing its state", func(d draw) { p.broker.Kill(); d.wait(); p.broker.Start() }},
		{"frozen", func(d draw) { p.broker.Signal(syscall.SIGSTOP); d.wait(); p.broker.Signal(syscall.SIGCONT) }},
	}
}

// faults jump by anything from seconds up to furthest, and back again.
func (c clock) faults(furthest time.Duration) []fault {
	jump := func(d draw, by time.Duration) { c.shift(by); d.wait(); c.shift(0) }
	return []fault{
		{"ahead", func(d draw) { jump(d, furthest>>d.IntN(20)) }},
		{"behind", func(d draw) { jump(d, -furthest>>d.IntN(20)) }},
		{"back at 1970", func(d draw) { jump(d, time.Until(time.Unix(60, 0))) }}, // as with a flat battery
	}
}
