package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/capture"
	"andon/config"
	"andon/decide"
	"andon/internal/core"
)

// Trigger inspects one part now: on a frame no older than this call or, if image is not nil, on
// that image. Unless the request itself is bad, each rule gets exactly one inspection, which is an
// `error` if its verdict is not there by the deadline.
func (s *Station) Trigger(request wire.TriggerRequest, image []byte) (wire.Outcome, error) {
	answer, err := s.startTrigger(request, image, time.Now())
	if err != nil {
		return wire.Outcome{Verdict: core.Error}, err
	}
	return answer(), nil
}

// startTrigger does not wait; answer does. The deadline counts from start.
func (s *Station) startTrigger(request wire.TriggerRequest, image []byte, start time.Time) (answer func() wire.Outcome, err error) {
	p := s.current()
	asked := request.Context.With(nil)
	if request.Part != "" {
		asked[core.Part] = request.Part
	}
	if err := asked.Validate(); err != nil {
		return nil, core.Invalid(err)
	}
	byCamera, deadline, err := p.triggered(request, image != nil)
	if err != nil {
		return nil, err
	}
	return s.launch(ask{plan: p, context: asked, image: image, start: start}, byCamera, deadline)
}

// launch starts each camera's share of a trigger.
func (s *Station) launch(a ask, byCamera map[string][]string, deadline time.Duration) (answer func() wire.Outcome, err error) {
	if !s.triggers.enter() {
		return nil, errStopping
	}
	due := a.start.Add(deadline)
	ctx, cancel := context.WithDeadlineCause(context.Background(), due, tooLate(deadline))
	cameraIDs := slices.Sorted(maps.Keys(byCamera))
	inspections := make([][]wire.Inspection, len(cameraIDs))
	var cameras sync.WaitGroup
	for i, id := range cameraIDs {
		share := a
		share.camera, share.rules = id, byCamera[id]
		cameras.Go(func() { inspections[i] = s.inspectNow(ctx, share) })
	}
	recorded := make(chan struct{})
	s.triggers.background(func() {
		defer s.triggers.leave()
		defer cancel()
		cameras.Wait()
		close(recorded)
	})
	return func() wire.Outcome {
		select {
		case <-recorded:
		case <-time.After(time.Until(due) + recordingGrace):
			return wire.Outcome{Verdict: core.Error}
		}
		outcome := wire.Outcome{Verdict: core.Pass, Inspections: slices.Concat(inspections...)}
		if time.Now().After(due) {
			outcome.Verdict = core.Error
		}
		for _, inspection := range outcome.Inspections {
			if inspection.Verdict.WorseThan(outcome.Verdict) {
				outcome.Verdict = inspection.Verdict
			}
		}
		return outcome
	}, nil
}

// recordingGrace is how long past the deadline a caller waits for the records of its `error`.
const recordingGrace = 2 * time.Second

// triggered returns the rules that a request means, by camera, and the deadline.
func (p *plan) triggered(request wire.TriggerRequest, withImage bool) (byCamera map[string][]string, deadline time.Duration, err error) {
	switch {
	case request.Rule != "" && p.rules[request.Rule] == nil:
		return nil, 0, noSuchRule(request.Rule)
	case request.Camera != "" && p.config.Camera(request.Camera) == nil:
		return nil, 0, noSuchCamera(request.Camera)
	case request.DeadlineMS < 0 || request.DeadlineMS > config.MaxDeadline.Milliseconds():
		return nil, 0, core.Invalidf("deadline_ms must be from 1 to %d", config.MaxDeadline.Milliseconds())
	}
	byCamera, deadline = map[string][]string{}, config.MaxDeadline
	for _, r := range p.config.Rules {
		posted := p.config.Camera(r.Camera).Kind == capture.Posted
		if (request.Rule == "" || request.Rule == r.ID) && (request.Camera == "" || request.Camera == r.Camera) &&
			posted == withImage && (posted || r.Trigger == core.OnExternal) {
			byCamera[r.Camera], deadline = append(byCamera[r.Camera], r.ID), min(deadline, time.Duration(r.Deadline))
		}
	}
	switch {
	case withImage && len(byCamera) != 1:
		return nil, 0, core.Invalidf("an image is for one camera with `source: api`; name that camera, or one of its rules")
	case len(byCamera) == 0:
		return nil, 0, core.Invalidf("no rule with `trigger: external` fits the request; a camera with `source: api` needs an image")
	case request.DeadlineMS > 0:
		deadline = time.Duration(request.DeadlineMS) * time.Millisecond
	}
	return byCamera, deadline, nil
}

// ask is one camera's share of a trigger.
type ask struct {
	plan    *plan
	camera  string
	rules   []string
	context core.Context
	image   []byte
	start   time.Time
	refusal error // if set, why the part is not to be looked at
	// decided, if set, gets the occasion as soon as its verdicts stand, before anything is encoded or stored.
	decided func(occasion)
}

// settling is how long a caller waits for the disk, so that the id it gets has all but always
// outlived a crash. A disk that is slower does not hold up the line.
const settling = 50 * time.Millisecond

func (s *Station) inspectNow(ctx context.Context, a ask) []wire.Inspection {
	o, err := s.judgeNow(ctx, a)
	if err != nil {
		looked := o.look != nil
		o = occasion{plan: a.plan, camera: a.camera, look: cmp.Or(o.look, &capture.Look{Time: a.start, Scene: a.start}), developed: make(chan struct{})}
		close(o.developed)
		o.context, _ = s.contextOf(a.plan, a.camera, o.look, a.context)
		for _, id := range a.rules {
			j := judgement{rule: a.plan.rules[id], Decision: decide.Failed(err), view: &view{}}
			if looked { // so the model is the likely cause, and a trial's guard must hear of it
				chosen := s.choose(j.rule, o.context)
				j.Model, j.arm = chosen.model.Hash, chosen.arm
			}
			o.judgements = append(o.judgements, j)
		}
	}
	if a.decided != nil {
		a.decided(o)
	}
	durable := make(chan struct{})
	inspections := s.record(o, func(error) { close(durable) })
	if deadline, _ := ctx.Deadline(); time.Until(deadline) > 2*settling {
		select {
		case <-durable:
		case <-time.After(settling):
		}
	}
	return inspections
}

// judgeNow returns by ctx's deadline, even while the model is still at work. With an error, the
// occasion holds only the look, if there was one.
func (s *Station) judgeNow(ctx context.Context, a ask) (occasion, error) {
	select {
	case <-s.opened:
	case <-ctx.Done():
		return occasion{}, context.Cause(ctx)
	}
	c := s.runningCamera(a.camera)
	if c == nil || a.refusal != nil {
		return occasion{}, cmp.Or(a.refusal, errors.New("the camera is not running"))
	}
	look, err := c.lookFor(ctx, a)
	if err != nil {
		return occasion{look: look}, err
	}
	if err := c.triggerLanes.Acquire(ctx, 1); err != nil {
		look.Release()
		return occasion{look: look}, context.Cause(ctx)
	}
	result := make(chan occasion, 1)
	s.triggers.background(func() {
		defer c.triggerLanes.Release(1)
		s.judge(a.camera, look, a.rules, a.context, result)
	})
	select {
	case o := <-result:
		if a.decided == nil { // this caller's answer has the records in it, so they count against the deadline
			<-o.developed
		}
		if len(o.judgements) != len(a.rules) {
			return o, errRuleGone
		}
		return o, context.Cause(ctx)
	case <-ctx.Done():
		return occasion{look: look}, context.Cause(ctx)
	}
}
