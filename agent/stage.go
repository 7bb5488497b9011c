package agent

import (
	"errors"
	"maps"
	"slices"
	"time"

	"andon/agent/rollout"
	"andon/agent/wire"
)

// stageModel answers an offer: at once while pieces are missing, and otherwise after the check.
func (s *Station) stageModel(offer wire.ModelOffer, answer func(wire.Staging, error)) {
	r := s.current().rules[offer.Rule]
	if r == nil {
		answer(wire.Staging{}, noSuchRule(offer.Rule))
		return
	}
	staging, check, err := s.depot.Offer(offer)
	if errors.Is(err, rollout.ErrBusy) {
		return // the sender asks again, and the check's own answer may come first
	}
	if check == nil {
		answer(staging, err)
		return
	}
	s.answering.Go(func() {
		staging, err := check(s.running, rollout.Limits{Options: keyOf(*r.Rule, "").options, Running: r.models[""].path, Deadline: time.Duration(r.Deadline)})
		if s.running.Err() != nil {
			return
		}
		if err != nil {
			s.Log.Warn("refused a model", "model", offer.Model, "reason", err)
		} else {
			s.Log.Info("a model is staged", "model", offer.Model)
			s.afterStaging()
		}
		answer(staging, err)
	})
}

// afterStaging makes room, and brings in the new model if the policy in force was missing it.
func (s *Station) afterStaging() {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	p := s.current()
	s.depot.Prune(p.policy.modelsInUse())
	if slices.ContainsFunc(slices.Collect(maps.Values(p.rules)), func(r *rule) bool { return r.missing != nil }) {
		if next, err := s.replan(p.policy); err == nil {
			s.adopt(next)
		}
	}
	s.announce()
}
