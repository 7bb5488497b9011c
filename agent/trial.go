package agent

import (
	"context"
	"fmt"
	"runtime"
	"syscall"

	"gocv.io/x/gocv"

	"andon/agent/wire"
	"andon/buffer"
	"andon/decide"
	"andon/internal/core"
)

// trialFor returns the rule's trial unless its guard has stopped it. A SKU with a model of its own is in none.
func (s *Station) trialFor(r *rule, context core.Context) (*decide.Trial, *decide.Rule) {
	trial, candidate := r.decider.Trial()
	sku := context[core.SKU]
	if _, own := r.models[sku]; trial == nil || own && sku != "" || s.memory.trialStopped(r.ID, trial.Name) {
		return nil, nil
	}
	return trial, candidate
}

// A choice is what judges one part under a rule: by its SKU, and by the rule's trial.
type choice struct {
	model   model
	zone    core.Zone
	known   bool // false for a SKU that the rule does not list, which nothing scores
	decider *decide.Rule
	trial   *decide.Trial
	arm     *wire.TrialArm
}

func (s *Station) choose(r *rule, context core.Context) choice {
	c := choice{decider: r.decider}
	if c.model, c.zone, c.known = r.recipe(context[core.SKU]); !c.known {
		return choice{zone: c.zone}
	}
	trial, candidate := s.trialFor(r, context)
	if c.trial = trial; trial == nil {
		return c
	}
	if inTrial, tried := trial.Assign(context); inTrial {
		if c.arm = (&wire.TrialArm{Name: trial.Name, Candidate: tried}); tried {
			c.model, c.decider = r.candidate, candidate
		}
	}
	return c
}

// A shadow is an inspection that waits for a candidate's opinion.
type shadow struct {
	trial      string
	view       *view
	evidence   *core.Evidence // if the candidate's model is the one that decided
	inspection wire.Inspection
}

// maxShadows bounds those that wait. Past it inspections get none, which never delays the line.
const maxShadows = 8

func (s *Station) castShadow(r *rule, trial *decide.Trial, kept *shot) *shadow {
	if trial == nil || trial.Mode != decide.InShadow || kept.err != nil {
		return nil
	}
	cast := &shadow{trial: trial.Name, view: kept.view}
	if kept.scorer == r.candidate.scorer {
		cast.evidence = kept.evidence
	} else if len(s.shadows) < maxShadows {
		kept.shadowed = true
	} else {
		s.metrics.unshadowed.Inc()
		return nil
	}
	return cast
}

func (s *Station) queueShadow(cast *shadow, of wire.Inspection) {
	if cast == nil || of.Verdict == core.Error {
		return
	}
	cast.inspection = of
	select {
	case s.shadows <- cast:
	default:
		s.metrics.unshadowed.Inc()
	}
}

// judgeShadows scores on a thread of low priority, which ends with it.
func (s *Station) judgeShadows(ctx context.Context) {
	runtime.LockOSThread()
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), 10)
	for {
		select {
		case cast := <-s.shadows:
			s.judgeShadow(cast)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Station) judgeShadow(cast *shadow) {
	p, giveBack := s.borrow()
	defer giveBack()
	of := &cast.inspection
	r := p.rules[of.Rule]
	if r == nil {
		return
	}
	trial, candidate := s.trialFor(r, of.Context)
	if trial == nil || trial.Name != cast.trial || cast.evidence != nil && r.candidate.Hash != of.Model {
		return
	}
	decision, err := decide.Decision{}, error(nil)
	if cast.evidence == nil {
		cast.evidence, err = scorePixels(r.candidate, cast.view)
	}
	if decision = candidate.Decide(cast.evidence, of.Context); err != nil {
		decision = decide.Failed(err)
	}
	record := wire.Shadow{Inspection: of.ID, Rule: r.ID, Trial: trial.Name, Model: r.candidate.Hash, Verdict: decision.Verdict, Disagrees: decision.Verdict != ruleVerdict(of)}
	if decision.Worst != nil {
		record.Score, record.Class = &decision.Worst.Score, decision.Worst.Class
	}
	s.memory.write(func(b *buffer.Batch) {
		tier := buffer.Passes
		if record.Disagrees {
			tier = buffer.Records
		}
		add(b, tier, tagOf(wire.ShadowKind, of), of.Time, &record.Header, &record)
		if record.Disagrees && of.Sample.Reason == core.NotSampled {
			addFrame(b, buffer.ReviewFrames, of, cast.view.picture)
		}
		if s.memory.guardTrial(b, r.ID, trial, decision.Verdict) {
			s.raise(b, p, of, wire.TrialStopped)
		}
	})
}

func scorePixels(m model, of *view) (*core.Evidence, error) {
	picture, err := gocv.NewMatFromBytes(of.place.Dy(), of.place.Dx(), gocv.MatTypeCV8UC3, of.pixels)
	if err != nil {
		return nil, fmt.Errorf("copying the picture: %w", err)
	}
	defer picture.Close()
	evidence, err := m.scorer.Score(picture)
	runtime.KeepAlive(of.pixels)
	return &evidence, err
}

// ruleVerdict is what the thresholds said, before any diversion.
func ruleVerdict(inspection *wire.Inspection) core.Verdict {
	if inspection.Diverted {
		return core.Reject
	}
	return inspection.Verdict
}
