package agent

import (
	"cmp"
	"errors"
	"log/slog"

	"andon/buffer"
	"andon/config"
	"andon/decide"
)

// A plan is everything that an inspection goes by. It never changes: a reload or a policy makes a
// new one, and each inspection uses one from start to end. That is how a model and its thresholds
// change together, between two inspections.
type plan struct {
	config   *config.Config
	models   *modelSet
	rules    map[string]*rule
	bindings decide.Bindings
	policy   cachedPolicy
}

// The names of the stored documents.
const (
	policyDocument   = "policy"
	bindingsDocument = "bindings"
)

// restorePlan loads the models and reads the data folder's documents. It writes nothing.
func restorePlan(cfg *config.Config, mode Mode) (*plan, error) {
	policy, policyErr := buffer.Load[cachedPolicy](cfg.Data, policyDocument)
	if policy.lost = errors.Is(policyErr, buffer.ErrDamaged); policy.lost {
		policyErr = nil
	}
	bindings, bindingsErr := buffer.Load[decide.Bindings](cfg.Data, bindingsDocument)
	forgotten := errors.Is(bindingsErr, buffer.ErrDamaged)
	if policyErr != nil || bindingsErr != nil && !forgotten {
		return nil, cmp.Or(policyErr, bindingsErr)
	}
	p, err := newPlan(cfg, newLoader(cfg.Data, mode, nil, true), bindings, policy)
	if err == nil && forgotten {
		p = p.with(decide.Distrust(p.setups()), policy)
	}
	return p, err
}

func newPlan(cfg *config.Config, models *loader, bindings decide.Bindings, policy cachedPolicy) (*plan, error) {
	p := &plan{config: cfg, models: models.set, rules: map[string]*rule{}}
	var faults []error
	for i, written := range cfg.Rules {
		r, err := newRule(cfg, i, models, policy.Rules[written.ID], policy.Pushed)
		p.rules[written.ID], faults = r, append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		models.abandon()
		return nil, err
	}
	// The config's thresholds belong to the config's models, also while pushed ones run in their place.
	var configured []decide.Setup
	for _, r := range p.rules {
		configured = append(configured, r.configured)
	}
	return p.with(bindings.Observe(configured).Observe(p.setups()), policy), nil
}

func (p *plan) setups() (setups []decide.Setup) {
	for _, written := range p.config.Rules {
		setups = append(setups, p.rules[written.ID].setup)
	}
	return setups
}

// with returns a plan for the same config and models.
func (p *plan) with(bindings decide.Bindings, policy cachedPolicy) *plan {
	next := &plan{p.config, p.models, map[string]*rule{}, bindings, policy}
	for id, before := range p.rules {
		r := *before
		r.decider = decide.NewRule(r.setup, bindings, policy.Accepted)
		r.standing = r.decider.Standing()
		next.rules[id] = &r
	}
	return next
}

const (
	policyLost      = "the cached policy is damaged, so parts go to review; push a policy again, or run `andon policy reset`"
	modelLost       = "the pushed model is damaged or gone, so parts go to review; push it again, or run `andon policy reset`"
	modelUnreadable = "its model cannot be read; `andon check` says why"
)

// report logs what people should know about the rules.
func (p *plan) report(log *slog.Logger) {
	for _, problem := range p.problems() {
		log.Error(problem)
	}
	for _, written := range p.config.Rules {
		for _, note := range p.rules[written.ID].standing.Notes {
			log.Warn(note, "rule", written.ID)
		}
	}
}

func (s *Station) current() *plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.plan
}

// borrow returns the current plan, whose models stay open until giveBack.
func (s *Station) borrow() (p *plan, giveBack func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan.models.users.Add(1)
	return s.plan, s.plan.models.users.Done
}

// adopt makes next the plan, and closes the models that only the one before had. It needs changeMu.
func (s *Station) adopt(next *plan) {
	if err := s.openCasebooks(next); err != nil {
		s.Log.Error("the baselines cannot be read", "cause", err)
	}
	s.mu.Lock()
	old := s.plan
	if s.plan = next; next.policy.SHA256 != old.policy.SHA256 {
		s.refused = nil // at once, or a status could show the new policy beside an old refusal
	}
	s.mu.Unlock()
	s.announce()
	if old.models != next.models {
		old.models.closeExcept(next.models)
	}
}
