package worker

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"andon/capture/internal/stream"
)

// ServeIfWorker does a worker's job and exits, if Start made this process.
func ServeIfWorker() {
	if len(os.Args) != 3 || os.Args[1] != argument {
		return
	}
	signal.Ignore(syscall.SIGHUP) // a reload sent by name reaches workers too
	debug.SetGCPercent(50)
	_ = os.WriteFile("/proc/self/comm", []byte("andon-camera"), 0) // top would show "exe"

	commands := gob.NewDecoder(os.Stdin)
	var job Job
	var first command
	if commands.Decode(&job) != nil || commands.Decode(&first) != nil {
		fmt.Fprintln(os.Stderr, "andon: only a running station starts a camera worker")
		os.Exit(2)
	}
	w := &child{
		reports: gob.NewEncoder(os.NewFile(reportFD, "reports")),
		orders:  make(chan Orders, 1), changed: make(chan struct{}, 1), copied: make(chan struct{}, 1),
	}
	w.orders <- first.Orders
	go w.listen(commands)
	_ = w.reports.Encode(Report{Failure: failureOf(w.serve(job))}) // if the station has gone, nobody asks
	os.Exit(0)
}

type child struct {
	reports *gob.Encoder
	orders  chan Orders // holds only the latest
	changed chan struct{}
	copied  chan struct{}
}

func (w *child) listen(commands *gob.Decoder) {
	for {
		var c command
		if commands.Decode(&c) != nil {
			os.Exit(0)
		}
		if c.Copied {
			w.copied <- struct{}{}
			continue
		}
		select {
		case <-w.orders:
		default:
		}
		w.orders <- c.Orders
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
}

func (w *child) takeOrders(triggers *triggers) {
	select {
	case orders := <-w.orders:
		triggers.obey(orders)
	default:
	}
}

// serve runs until the source ends or fails.
func (w *child) serve(job Job) (err error) {
	defer func() {
		// Nobody reads a worker's standard error.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its worker met a fault in Andon, and is replaced: %v", cause)
		}
	}()
	source, err := stream.Open(job.Source)
	if err != nil {
		return err
	}
	frames := &frames{memory: os.NewFile(memoryFD, "frames"), source: source, masks: job.Masks}
	triggers := &triggers{frames: frames}
	var progress Progress
	var reported time.Time
	var coming []string
	for {
		w.takeOrders(triggers)
		demand := triggers.demand()
		demand.Changed = w.changed
		shot, end := source.Next(demand)
		w.takeOrders(triggers)

		var sightings []Sighting
		if end != nil {
			sightings = triggers.finish()
		} else if sightings, err = triggers.see(shot); err != nil {
			return err
		}
		before := coming
		coming = triggers.coming()
		news := progress.Size != frames.size || !slices.Equal(before, coming)
		if !shot.Captured.IsZero() {
			progress = Progress{max(progress.Next, shot.Number+1), shot.At, shot.Captured, frames.size}
		}
		if len(sightings) > 0 || news || end != nil || time.Since(reported) > job.Source.Timing.Heartbeat()/4 {
			if err := w.reports.Encode(Report{Progress: progress, Sightings: sightings, Coming: coming}); err != nil {
				return err
			}
			if reported = time.Now(); len(sightings) > 0 {
				<-w.copied
			}
		}
		if end != nil {
			return end
		}
	}
}
