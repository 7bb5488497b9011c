package soak

import (
	"context"
	"fmt"
	"time"

	"andon/agent/wire"
	"andon/hub/push"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/rig"
)

// pace is how often each thing happens to a station.
type pace struct {
	pictures      float64 // a second
	policy, model time.Duration
}

// work feeds a station until the traffic stops: most pictures through the API, a tenth as files.
func (s *station) work(pace pace) {
	p := s.plant
	const posters = 3 // so that a slow answer does not hold up the line
	for range posters {
		p.every(time.Duration(posters/(0.9*pace.pictures)*float64(time.Second)), func() { s.post() })
	}
	p.every(time.Duration(float64(time.Second)/(0.1*pace.pictures)), s.drop)
	p.every(500*time.Millisecond, s.trigger)
	p.every(time.Second, func() { s.label(s.post()) })

	running, staged := p.first, time.Now()
	p.every(pace.policy, func() {
		if time.Since(staged) > pace.model {
			if next := p.truth.newModel(); s.stage(p.trafficCtx, next) {
				running, staged = next, time.Now()
			}
		}
		s.pushPolicy(p.trafficCtx, running)
	})
}

func (s *station) nextPart() (name string, png []byte) {
	return s.plant.truth.part(int(s.parts.Add(1)))
}

func (s *station) post() wire.Outcome {
	part, png := s.nextPart()
	return s.inspect(fmt.Sprint("/image?camera=bench&deadline_ms=15000&part=", part, "&lot=L", s.parts.Load()/500), png)
}

func (s *station) drop() {
	part, png := s.nextPart()
	rig.WriteFile(s.plant.t, s.incoming(), part+".png", string(png))
	s.locked(func() { s.dropped = append(s.dropped, part) })
}

// trigger must get an error from a camera that is dead or frozen throughout.
func (s *station) trigger() {
	const lastFrames = 500 * time.Millisecond // may still be on their way
	var dark time.Time
	s.locked(func() { dark = s.darkSince })
	asked := time.Now()
	outcome := s.inspect("/trigger", wire.Encode(wire.TriggerRequest{Rule: gateRule, DeadlineMS: 500}))
	s.locked(func() {
		if !dark.IsZero() && dark.Equal(s.darkSince) && asked.Sub(dark) > lastFrames && outcome.Verdict != "" {
			if s.darkTriggers++; outcome.Verdict != core.Error {
				s.plant.violations.add(falsePass, "%s, %v after its camera stopped: %s", s.name, asked.Sub(dark), wire.Encode(outcome))
			}
		}
	})
}

// label tells the station the truth about a part. It returns the record, if that was confirmed.
func (s *station) label(outcome wire.Outcome) (label wire.Label, ok bool) {
	if len(outcome.Inspections) == 0 {
		return label, false
	}
	inspection := outcome.Inspections[0]
	still, _ := s.plant.truth.stillOf(inspection.Context[core.Part])
	request := wire.LabelRequest{Inspection: inspection.ID, Label: still.label, By: "simulator"}
	if label, ok = ask[wire.Label](s, "/labels", wire.Encode(request)); ok {
		s.confirm(label.Header, wire.Encode(label))
	}
	return label, ok
}

const pushPatience = 3 * time.Second

func (s *station) stage(ctx context.Context, m model) bool {
	ctx, cancel := context.WithTimeout(ctx, 4*pushPatience)
	defer cancel()
	_, err := push.Transfer{
		Broker: mqtt.Broker{URL: s.plant.broker.URL()}, Station: s.name, Rule: benchRule, Bundle: m.bundle, Model: m.hash, Patience: pushPatience,
	}.Stage(ctx)
	if err == nil {
		s.swaps.models.Add(1)
	}
	return err == nil
}

// pushPolicy reports whether the station confirmed new thresholds for a model.
func (s *station) pushPolicy(ctx context.Context, m model) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*pushPatience)
	defer cancel()
	amnesias := 0
	s.locked(func() { amnesias = s.amnesias })
	policy := s.plant.truth.newPolicy(m.hash)
	answer, _ := push.Policy(ctx, mqtt.Broker{URL: s.plant.broker.URL()}, s.name, policy.encode(), pushPatience)
	if answer.Result != push.InForce {
		return false
	}
	s.swaps.policies.Add(1)
	s.locked(func() {
		if amnesias == s.amnesias {
			s.inForce = policy.version
		}
	})
	return true
}
