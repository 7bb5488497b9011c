package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"andon/buffer"
	"andon/capture"
	"andon/config"
	"andon/internal/core"
)

// camera is an open source with the goroutines that inspect its looks.
type camera struct {
	*capture.Camera
	spec         capture.Spec
	triggerLanes *semaphore.Weighted // bounds the scoring of external triggers
	triggered    lastTriggers
	live         liveView
	done         chan struct{} // closed once the last look's records are on the disk
}

func specOf(c *config.Camera) capture.Spec {
	spec := capture.Spec{ID: c.ID, Source: c.Source.Reveal(), Username: c.Username.Reveal(), Password: c.Password.Reveal(), DeleteAfter: c.DeleteAfter}
	for _, mask := range c.Masks {
		spec.Masks = append(spec.Masks, core.Zone(mask))
	}
	return spec
}

// watched reports whether any rule uses a camera. One that none uses is not opened.
func watched(cfg *config.Config, cameraID string) bool {
	return slices.ContainsFunc(cfg.Rules, func(r config.Rule) bool { return r.Camera == cameraID })
}

// watches asks a camera for what its rules need with the SKU that is running.
func (p *plan) watches(cameraID, sku string) (watches []capture.Watch) {
	for _, written := range p.config.Rules {
		if written.Camera == cameraID {
			_, zone, _ := p.rules[written.ID].recipe(sku)
			watches = append(watches, capture.Watch{Rule: written.ID, Trigger: written.Trigger, Zone: zone, Every: time.Duration(written.Every), WorstOf: written.WorstOf})
		}
	}
	return watches
}

func (s *Station) watchesNow(p *plan, cameraID string) []capture.Watch {
	return p.watches(cameraID, s.line.at(cameraID, time.Now())[core.SKU])
}

// Zones returns where a camera's rules look, with the SKU that is running.
func (s *Station) Zones(cameraID string) []capture.Watch { return s.watchesNow(s.current(), cameraID) }

// runningCamera is nil for one that is not open.
func (s *Station) runningCamera(id string) *camera {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cameras[id]
}

func (s *Station) runningCameras() map[string]*camera {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Collect(maps.All(s.cameras))
}

func (s *Station) setCameras(cameras map[string]*camera) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cameras = cameras
}

// syncCameras opens the plan's cameras that are not open yet, and aims the others. It needs changeMu.
func (s *Station) syncCameras() {
	defer s.aimCameras()
	p, cameras := s.current(), s.runningCameras()
	// Each camera has lanes of its own and the system shares the cores out, so none can starve another.
	lanes := (runtime.GOMAXPROCS(0) + len(p.config.Cameras) - 1) / len(p.config.Cameras)
	for _, written := range p.config.Cameras {
		if cameras[written.ID] != nil || !watched(p.config, written.ID) {
			continue
		}
		spec := specOf(&written)
		c := &camera{spec: spec, triggerLanes: semaphore.NewWeighted(int64(lanes)), done: make(chan struct{})}
		spec.Once, spec.Ledger = s.Mode == Once, fileLedger{s.folder.Outbox, filesSpace(written.ID)}
		var err error
		if c.Camera, err = capture.Open(spec, s.watchesNow(p, written.ID), s.Log); err != nil {
			s.Log.Error("the camera cannot be opened", "camera", written.Name, "cause", err)
			continue
		}
		cameras[written.ID] = c
		go s.inspectAll(c, lanes)
	}
	s.setCameras(cameras)
}

// aimCameras gives each open camera the zones of the SKU now running.
func (s *Station) aimCameras() {
	s.aimMu.Lock()
	defer s.aimMu.Unlock()
	p := s.current()
	for id, c := range s.runningCameras() {
		c.SetWatches(s.watchesNow(p, id))
	}
}

// stopCameras returns once all that the chosen cameras saw is on the disk.
func (s *Station) stopCameras(chosen func(*camera) bool) {
	cameras := s.runningCameras()
	var stopping sync.WaitGroup
	for id, c := range cameras {
		if chosen(c) {
			delete(cameras, id)
			stopping.Go(func() { c.Close(); <-c.done })
		}
	}
	stopping.Wait()
	s.setCameras(cameras)
}

// awaitEndOfInput returns the errors of sources that could not be read to their end.
func (s *Station) awaitEndOfInput(ctx context.Context) (err error) {
	for id, c := range s.runningCameras() {
		select {
		case <-c.done:
		case <-ctx.Done():
			return nil
		}
		if status := c.Status(); status.LastError != "" {
			err = errors.Join(err, fmt.Errorf("camera %q: %s", id, status.LastError))
		}
	}
	return err
}

// announceCameraChanges keeps the centre from waiting for a heartbeat to learn of a dead camera.
func (s *Station) announceCameraChanges(ctx context.Context) {
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	var before map[string]capture.State
	for {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
		states := map[string]capture.State{}
		for id, c := range s.runningCameras() {
			states[id] = c.Status().State
		}
		if !maps.Equal(states, before) {
			s.announce()
		}
		before = states
	}
}

// fileLedger keeps a folder's marks in the outbox, where each is written with its file's records.
type fileLedger struct {
	outbox *buffer.Outbox
	space  string
}

func filesSpace(cameraID string) string { return "files/" + cameraID }

func (l fileLedger) Marks() (map[string]string, error) { return l.outbox.Marks(l.space) }

func (l fileLedger) Forget(names []string) error {
	return l.outbox.Write(func(b *buffer.Batch) {
		for _, name := range names {
			b.Unmark(l.space, name)
		}
	}).Wait()
}
