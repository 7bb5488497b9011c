package agent

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"andon/buffer"
	"andon/capture"
	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/picture"
)

// glanceAtIdleCameras lets the diagnosis see what keeps a `part` rule from seeing parts, until ctx
// ends. Between shifts the light may well be off.
func (s *Station) glanceAtIdleCameras(ctx context.Context) {
	for ticks := time.Tick(drift.GlanceEvery); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		p := s.current()
		if p.config.Timetable.BetweenShifts(time.Now()) {
			continue
		}
		var glancing sync.WaitGroup
		for id, c := range s.runningCameras() {
			glancing.Go(func() { s.glanceAt(ctx, p, id, c) })
		}
		glancing.Wait()
	}
}

func (s *Station) glanceAt(ctx context.Context, p *plan, cameraID string, c *camera) {
	written := p.config.Camera(cameraID)
	if written == nil || !feeds[written.Kind].Live() {
		return
	}
	idle := slices.DeleteFunc(s.watchesNow(p, cameraID), func(watch capture.Watch) bool {
		busy := true
		s.withCasebook(p.rules[watch.Rule], func(c *casebook) { busy = !c.Watch.Idle(time.Now()) })
		return busy || watch.Trigger != core.OnPart
	})
	if len(idle) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, drift.GlanceEvery)
	defer cancel()
	look, err := c.Grab(ctx)
	if err != nil { // a camera that is down says so itself
		return
	}
	defer look.Release()
	cut, err := cutOf(look, idle)
	if err != nil {
		return
	}
	defer cut.close()
	whole := capture.Measure(cut.whole)
	for id, crop := range cut.zones {
		glance := drift.Glance{ID: "glance-" + rand.Text(), Time: cut.time, Feed: feeds[written.Kind], Zone: new(capture.Measure(crop)), Whole: &whole}
		s.withCasebook(p.rules[id], func(c *casebook) {
			changes := c.Watch.Glance(glance)
			if slices.Contains(c.Watch.Evidence(), glance.ID) {
				evidence, _ := picture.EncodeJPEG(crop) // the finding stands without it
				if s.folder.Recent.Put(buffer.Inspection{ID: glance.ID, Picture: evidence}) != nil {
					s.metrics.unkept.Inc()
				}
			}
			s.recordFindings(p, id, c, changes)
		})
	}
}
