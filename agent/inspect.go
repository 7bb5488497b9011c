package agent

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/capture"
	"andon/decide"
	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/watchdog"
)

// inspectAll takes a camera's looks to the outbox, from where the link sends them on. Up to lanes
// looks are judged at once, and they are recorded in the order in which they came.
func (s *Station) inspectAll(c *camera, lanes int) {
	defer close(c.done)
	judged := make(chan chan occasion, lanes-1)
	go func() {
		defer close(judged)
		for look := range c.Looks() {
			result := make(chan occasion, 1)
			judged <- result
			go s.judge(c.spec.ID, look, look.Rules, nil, result)
		}
	}()
	var (
		unconfirmed sync.WaitGroup
		unstored    sync.Map // files, until their records are on the disk
	)
	for result := range judged {
		o := <-result
		o.enforceDeadlines()
		file := [2]string{o.look.Source, o.look.Fingerprint}
		if o.look.Fingerprint != "" {
			_, o.repeat = unstored.LoadOrStore(file, nil)
		}
		s.signalPart(o)
		unconfirmed.Add(1)
		s.record(o, func(err error) {
			if err == nil {
				unstored.Delete(file)
			}
			unconfirmed.Done()
		})
	}
	unconfirmed.Wait()
}

// An occasion is one look with what each of its rules made of it.
type occasion struct {
	plan       *plan
	camera     string
	look       *capture.Look
	context    core.Context
	judgements []judgement
	blind      bool // the camera is down, so this look is about no part
	repeat     bool // of a file whose records could not be stored; its part has had its verdict
	// developed is closed once the judgements' views are filled in. The verdicts do not wait for that.
	developed chan struct{}
}

// A judgement is what one rule made of a look.
type judgement struct {
	rule *rule
	decide.Decision
	view     *view // what the decision rests on; empty if there was no picture
	arm      *wire.TrialArm
	shadow   *shadow
	diverted bool
	unseen   *drift.Sign // why the picture was given no verdict
}

// judge scores a look and decides, by one plan throughout. asked is the context of a trigger.
// It sends the occasion to result, which must have room, and then develops the pictures.
func (s *Station) judge(cameraID string, look *capture.Look, ruleIDs []string, asked core.Context, result chan<- occasion) {
	defer watchdog.Watch("inspecting a picture of camera " + cameraID)()
	defer look.Release()
	p, giveBack := s.borrow()
	defer giveBack()
	context, doubt := s.contextOf(p, cameraID, look, asked)
	frames, err := look.Frames()
	o := occasion{plan: p, camera: cameraID, look: look, context: context, developed: make(chan struct{})}
	o.blind = err != nil && look.Source == "" && !errors.Is(err, capture.ErrMissed)
	defer close(o.developed)
	views := viewer{frames: frames, metrics: s.metrics}
	defer views.close()
	for _, id := range ruleIDs {
		r := p.rules[id]
		if r == nil || r.Camera != cameraID { // a reload took it away
			continue
		}
		j := judgement{rule: r, view: &view{}}
		if err == nil {
			j = s.decide(r, &views, context)
			s.screen(&o, &j)
		} else {
			j.Decision = decide.Failed(err)
		}
		if p.policy.lost {
			j.doubt(policyLost)
		}
		if r.lost {
			j.doubt(modelLost)
		}
		j.doubt(doubt)
		j.divert(s.line.divertedUntil(id))
		o.judgements = append(o.judgements, j)
	}
	result <- o
	views.develop()
	s.offerLive(cameraID, p, look)
}

// decide applies one rule to each frame of a look, and keeps the worst.
func (s *Station) decide(r *rule, views *viewer, context core.Context) (worst judgement) {
	chosen := s.choose(r, context)
	var kept *shot
	for i := range views.frames {
		shot := views.shoot(i, chosen.zone, chosen.model.scorer)
		j := judgement{rule: r}
		switch {
		case shot.err != nil:
			j.Decision = decide.Failed(shot.err)
		case !chosen.known:
			j.Decision = decide.Undecided(fmt.Sprintf("SKU %q is not listed in the rule's skus, so the part goes to review", context[core.SKU]))
		default:
			j.Decision = chosen.decider.Decide(shot.evidence, context)
		}
		if i == 0 || j.Worse(worst.Decision) {
			worst, kept = j, shot
		}
	}
	if kept == nil {
		return judgement{rule: r, Decision: decide.Failed(capture.ErrNoPicture), view: &view{}}
	}
	worst.view, worst.arm, worst.Model = kept.keep(), chosen.arm, chosen.model.Hash
	worst.shadow = s.castShadow(r, chosen.trial, kept)
	return worst
}

// doubt sends a part to review if there is a reason to think that the wrong thresholds judged it.
func (j *judgement) doubt(reason string) {
	if reason != "" && j.Line != nil {
		j.Verdict, j.Reason = core.Review, reason
	}
}

// divert sends a reject to review, if an operator has asked for that until a time.
func (j *judgement) divert(until time.Time) {
	if j.Verdict == core.Reject && !until.IsZero() {
		j.Verdict, j.diverted, j.Reason = core.Review, true, "rejects go to review until "+until.UTC().Format(time.RFC3339)
	}
}

// enforceDeadlines turns a verdict that came too late for its part into an error.
func (o *occasion) enforceDeadlines() {
	took := time.Since(o.look.Time)
	for i := range o.judgements {
		j := &o.judgements[i]
		if deadline := time.Duration(j.rule.Deadline); deadline > 0 && took > deadline && j.Verdict != core.Error {
			late := decide.Failed(tooLate(deadline))
			late.Model = j.Model
			j.Decision, j.diverted = late, false
		}
	}
}

func tooLate(deadline time.Duration) error {
	return fmt.Errorf("there was no verdict within the deadline of %v", deadline)
}

// contextOf lays the shift, the running context, the file's name and the trigger's context over
// one another, in that order. doubt is set if a part of that is missing.
func (s *Station) contextOf(p *plan, cameraID string, look *capture.Look, asked core.Context) (context core.Context, doubt string) {
	context = core.Context{core.Shift: p.config.Timetable.At(look.Scene)}.With(s.line.at(cameraID, look.Time))
	if camera := p.config.Camera(cameraID); camera != nil && camera.Pattern != nil {
		named, matches := camera.Pattern.Match(look.Source)
		if context = context.With(named); !matches {
			doubt = fmt.Sprintf("the file's name does not fit the pattern %q, so the part goes to review", camera.Pattern.Text)
		}
	}
	return context.With(asked), doubt
}
