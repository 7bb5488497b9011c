// Package agent wires capture, infer, decide and buffer into a station.
// To follow a frame from the camera to the broker, start with inspect.go.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"andon/agent/link"
	"andon/agent/rollout"
	"andon/agent/wire"
	"andon/buffer"
	"andon/config"
)

// Mode is how a station is opened.
type Mode int

// The modes.
const (
	Continuous Mode = iota
	Once            // reads its files and folders to their end, dropping nothing
	Stopped         // for commands: the data folder alone, with no model, camera or broker
)

// Options are what the config does not say.
type Options struct {
	Mode Mode
	Log  *slog.Logger
	// Confirmed, if set, gets each inspection's record once that is on the disk, in order.
	Confirmed func(record []byte)
}

// Station is one agent. Its methods may be called from any goroutine.
type Station struct {
	Options
	instance string
	folder   *buffer.Folder
	line     *line
	memory   *memory
	board    *board
	commands *commandLog
	webhook  *webhook
	metrics  *metrics
	onPart   func(PartResult) // set before Run
	depot    *rollout.Depot
	link     atomic.Pointer[link.Link] // nil without a broker

	stored     chan stored // inspections on their way to the disk
	confirming sync.WaitGroup
	unstored   atomic.Int64 // inspections whose records could not be written
	triggers   gate
	opened     chan struct{} // closed once Run has opened the cameras
	shadows    chan *shadow
	running    context.Context // ends when the background work is to stop
	background sync.WaitGroup
	answering  sync.WaitGroup // commands whose replies are yet to come

	storingCasebooks sync.Mutex

	aimMu     sync.Mutex // keeps an older changeover from overtaking a newer one
	changeMu  sync.Mutex // one change of config or policy at a time; taken before mu
	mu        sync.Mutex
	plan      *plan
	cameras   map[string]*camera
	casebooks map[string]*casebook // by rule
	refused   *wire.PolicyRefusal
	reload    error // why the last reload failed
}

// Open loads the models and the data folder. Nothing is inspected until Run.
func Open(cfg *config.Config, options Options) (*Station, error) {
	s := &Station{
		Options: options, instance: strings.ToLower(rand.Text()[:10]), depot: rollout.Open(cfg.Data),
		stored: make(chan stored, maxUnconfirmed), opened: make(chan struct{}), shadows: make(chan *shadow, maxShadows),
	}
	s.metrics = newMetrics(s)
	var err error
	if s.folder, err = buffer.Open(cfg.Data, buffer.Options{OutboxQuota: int64(cfg.Storage.Outbox), RecentQuota: int64(cfg.Storage.Recent), Log: s.Log}); err != nil {
		return nil, err
	}
	if err = s.restore(cfg); err != nil {
		_ = s.folder.Close()
		return nil, err
	}
	s.confirming.Go(s.confirm)
	return s, nil
}

func (s *Station) restore(cfg *config.Config) error {
	var errs [5]error
	s.line, errs[0] = openLine(s.folder, cfg.Data, s.Log)
	s.memory, errs[1] = openMemory(s.folder.Outbox)
	s.commands, errs[2] = openCommandLog(s.folder.Outbox)
	s.webhook, errs[3] = openWebhook(s.folder.Outbox, s.Log)
	s.board, errs[4] = openBoard(s.folder)
	err := errors.Join(errs[:]...)
	if err == nil {
		s.plan, err = restorePlan(cfg, s.Mode)
	}
	if err == nil {
		err = s.openCasebooks(s.plan)
	}
	return err
}

const (
	// In Once mode, a batch should not be half judged by a policy that was waiting on the broker.
	catchUpPatience = 2 * time.Second
	// deliveryPatience is how long Once mode waits for a backlog that is not shrinking.
	deliveryPatience = 3 * time.Second
)

// Run inspects until ctx ends or, in Once mode, until the input does. Every inspection that it
// made is on the disk when it returns. Each signal on reloads makes it read its config again.
func (s *Station) Run(ctx context.Context, reloads <-chan os.Signal) error {
	var stopBackground context.CancelFunc
	s.running, stopBackground = context.WithCancel(context.WithoutCancel(ctx))
	s.changeMu.Lock()
	p := s.current()
	s.saveBindings(p.bindings)
	s.changeMu.Unlock()
	p.report(s.Log)
	s.startLink(p.config)
	if l := s.link.Load(); l != nil && s.Mode == Once {
		select {
		case <-l.CaughtUp():
		case <-time.After(catchUpPatience):
		}
	}
	s.changeMu.Lock()
	s.syncCameras()
	s.changeMu.Unlock()
	close(s.opened)
	s.background.Go(func() { s.webhook.deliver(s.running, s.Config) })
	s.background.Go(func() { s.announceCameraChanges(s.running) })
	s.background.Go(func() { s.judgeShadows(s.running) })
	s.background.Go(func() { s.tendCasebooks(s.running) })
	s.background.Go(func() { s.glanceAtIdleCameras(s.running) })

	var err error
	if s.Mode == Once {
		err = s.awaitEndOfInput(ctx)
	}
	for s.Mode == Continuous && ctx.Err() == nil {
		select {
		case <-reloads:
			s.reloadConfig()
		case <-ctx.Done():
		}
	}
	s.triggers.shut()
	s.stopCameras(func(*camera) bool { return true })
	if s.Mode == Once {
		err = errors.Join(err, s.finishBatch(ctx))
	}
	s.stopLink()
	stopBackground()
	s.background.Wait()
	s.answering.Wait()
	return err
}

func (s *Station) finishBatch(ctx context.Context) error {
	s.webhook.flush(ctx, deliveryPatience)
	if l := s.link.Load(); l != nil {
		l.Flush(ctx, deliveryPatience)
	}
	stats, _ := s.folder.Outbox.Stats()
	s.Log.Info("finished", "records_waiting", stats.Waiting())
	if failed := s.unstored.Load(); failed > 0 {
		return fmt.Errorf("the records of %d inspections could not be stored; see the log above", failed)
	}
	return nil
}

// Close frees the data folder and the models. Run must have returned.
func (s *Station) Close() error {
	s.triggers.shut()
	close(s.stored)
	s.confirming.Wait()
	s.storeCasebooks(0)
	s.current().models.closeExcept(nil)
	return s.folder.Close()
}

// Config is the config now in force.
func (s *Station) Config() *config.Config { return s.current().config }
