package agent

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"andon/buffer"
	"andon/config"
	"andon/decide"
	"andon/internal/core"
)

// A plan is everything that an inspection goes by. It never changes: a reload or a policy makes a
// new one, and each inspection uses one from start to end. That is how a model and its thresholds
// change together, between two inspections.
type plan struct {
	config   *config.Config
	models   *modelSet
	setups   []decide.Setup
	bindings decide.Bindings
	policy   cachedPolicy
	rules    map[string]*rule
}

// cachedPolicy is the pushed policy as it is stored.
type cachedPolicy struct {
	decide.Accepted
	Since time.Time `json:"since"`
	// lost means that there was one and it cannot be read. Nothing passes until another is in force.
	lost bool
}

// The names of the stored documents.
const (
	policyDocument   = "policy"
	bindingsDocument = "bindings"
)

type rule struct {
	*config.Rule
	setup    decide.Setup
	decider  *decide.Rule
	standing decide.Standing
}

// restorePlan reads the data folder's documents, and writes nothing.
func restorePlan(cfg *config.Config, models *modelSet) (*plan, error) {
	policy, policyErr := buffer.Load[cachedPolicy](cfg.Data, policyDocument)
	if policy.lost = errors.Is(policyErr, buffer.ErrDamaged); policy.lost {
		policyErr = nil
	}
	bindings, bindingsErr := buffer.Load[decide.Bindings](cfg.Data, bindingsDocument)
	p, err := newPlan(cfg, models, bindings, policy)
	if err == nil && errors.Is(bindingsErr, buffer.ErrDamaged) {
		p, bindingsErr = p.with(decide.Distrust(p.setups), policy), nil
	}
	return p, cmp.Or(policyErr, bindingsErr, err)
}

func newPlan(cfg *config.Config, models *modelSet, bindings decide.Bindings, policy cachedPolicy) (*plan, error) {
	p := &plan{config: cfg, models: models}
	for i, written := range cfg.Rules {
		setup := setupOf(written, models)
		if err := setup.Validate(); err != nil {
			return nil, cfg.RuleError(i, "id", err)
		}
		p.setups = append(p.setups, setup)
	}
	return p.with(bindings.Observe(p.setups), policy), nil
}

func setupOf(written config.Rule, models *modelSet) decide.Setup {
	setup := decide.Setup{
		ID: written.ID, Models: map[string]decide.Model{}, Lines: written.Lines, AuditRate: *written.AuditRate,
		Focus: decide.Focus{Classes: written.Classes},
		Bounds: decide.Bounds{
			ReviewAt:  (*decide.Range)(written.Bounds.ReviewAt),
			RejectAt:  (*decide.Range)(written.Bounds.RejectAt),
			AuditRate: (*decide.Range)(written.Bounds.AuditRate),
		},
	}
	for _, expect := range written.Expect {
		setup.Focus.Expect = append(setup.Focus.Expect, decide.Expectation(expect))
	}
	for sku, path := range modelPaths(written) {
		if model, loaded := models.byKey[keyOf(written, path)]; loaded {
			setup.Models[sku] = model.Model
		}
	}
	return setup
}

// with returns a plan for the same config and models.
func (p *plan) with(bindings decide.Bindings, policy cachedPolicy) *plan {
	next := &plan{p.config, p.models, p.setups, bindings, policy, map[string]*rule{}}
	for i, setup := range p.setups {
		decider := decide.NewRule(setup, bindings, policy.Accepted)
		next.rules[setup.ID] = &rule{&p.config.Rules[i], setup, decider, decider.Standing()}
	}
	return next
}

// recipe is the model and the zone for a SKU. known is false if the rule lists SKUs and this is not one.
func (p *plan) recipe(r *rule, sku string) (m model, zone core.Zone, known bool) {
	own, listed := r.SKUs[sku]
	if zone = core.Zone(own.Zone); len(zone) == 0 {
		zone = core.Zone(r.Zone)
	}
	return p.models.get(keyOf(*r.Rule, cmp.Or(own.Model, r.Model))), zone, listed || len(r.SKUs) == 0
}

const policyLost = "the cached policy is damaged, so parts go to review; push a policy again, or run `andon policy reset`"

// report logs what people should know about the rules.
func (p *plan) report(log *slog.Logger) {
	if p.policy.lost {
		log.Error(policyLost)
	}
	for _, setup := range p.setups {
		for _, note := range p.rules[setup.ID].standing.Notes {
			log.Warn(note, "rule", setup.ID)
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

// adopt needs changeMu.
func (s *Station) adopt(p *plan) {
	s.mu.Lock()
	s.plan = p
	s.mu.Unlock()
	s.announce()
}
