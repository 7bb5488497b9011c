package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"andon/config"
	"andon/decide"
	"andon/internal/core"
)

// rule is one rule of a plan: the config's, with the policy's models and thresholds laid over it.
type rule struct {
	*config.Rule
	shifts    []string
	models    map[string]model // the rule's own under "", and that of each SKU which has another
	own       map[string]model // the same without the policy
	candidate model            // of the policy's trial
	view      string           // changes with what the rule sees
	missing   error            // why a model that the policy names is not loaded
	lost      bool             // and it is a pushed one that should decide, so nothing passes

	configured, setup decide.Setup // without and with the policy's models
	decider           *decide.Rule
	standing          decide.Standing
}

func newRule(cfg *config.Config, i int, models *loader, policy decide.RulePolicy, pushed []core.ModelHash) (*rule, error) {
	own, err := models.configured(cfg, i)
	if err != nil {
		return nil, err
	}
	r := &rule{Rule: &cfg.Rules[i], own: own, models: maps.Clone(own), view: viewOf(cfg, &cfg.Rules[i])}
	for _, shift := range cfg.Shifts.Timetable {
		r.shifts = append(r.shifts, shift.Name)
	}
	r.configured = r.describe()
	if err := r.configured.Validate(); err != nil {
		return nil, cfg.RuleError(i, "id", err)
	}
	find := func(hash core.ModelHash) (model, bool) {
		m, err := models.named(*r.Rule, own, hash)
		if err == nil {
			err = r.configured.Focus.Fits(m.Model)
		}
		if err != nil && (r.missing == nil || errors.Is(r.missing, errNotStaged)) {
			r.missing = fmt.Errorf("model %s: %w", hash.Short(), err)
		}
		return m, err == nil
	}
	// A line for a SKU that names another model than the rule's gives that SKU a model of its own.
	wanted := map[string]core.ModelHash{"": policy.Model}
	for _, line := range policy.When {
		if sku := line.Context[core.SKU]; sku != "" && line.Model != policy.Model {
			wanted[sku] = line.Model
		}
	}
	for sku, hash := range wanted {
		if hash == "" || holds(own, hash) {
			continue
		}
		if m, found := find(hash); found {
			r.models[sku] = m
		} else if slices.Contains(pushed, hash) {
			r.lost = true
		}
	}
	if policy.Trial != nil {
		r.candidate, _ = find(policy.Trial.Candidate.Model)
	}
	// A policy that the config's bounds keep out brings no models either.
	if r.setup = r.describe(); len(own) > 0 && r.setup.Admits(policy) != nil {
		r.models, r.lost = own, false
		r.setup = r.describe()
	}
	return r, nil
}

func holds(models map[string]model, hash core.ModelHash) bool {
	for _, m := range models {
		if m.Hash == hash {
			return true
		}
	}
	return false
}

func (r *rule) describe() decide.Setup {
	setup := decide.Setup{
		ID: r.ID, Camera: r.Camera, Shifts: r.shifts, Models: map[string]decide.Model{}, Candidate: r.candidate.Model, Lines: r.Lines, AuditRate: *r.AuditRate,
		Focus: decide.Focus{Classes: r.Classes},
		Bounds: decide.Bounds{
			ReviewAt:  (*decide.Range)(r.Bounds.ReviewAt),
			RejectAt:  (*decide.Range)(r.Bounds.RejectAt),
			AuditRate: (*decide.Range)(r.Bounds.AuditRate),
		},
	}
	for _, expect := range r.Expect {
		setup.Focus.Expect = append(setup.Focus.Expect, decide.Expectation(expect))
	}
	for sku, m := range r.models {
		setup.Models[sku] = m.Model
	}
	return setup
}

// unreadable is true in Stopped mode if a model that the config names cannot be read.
func (r *rule) unreadable() bool { return len(r.configured.Models) != len(modelPaths(*r.Rule)) }

// recipe is the model and the zone for a SKU. known is false if the rule lists SKUs and this is not one.
func (r *rule) recipe(sku string) (m model, zone core.Zone, known bool) {
	listing, listed := r.SKUs[sku]
	if zone = core.Zone(listing.Zone); len(zone) == 0 {
		zone = core.Zone(r.Zone)
	}
	m, own := r.models[sku]
	if !own {
		m = r.models[""]
	}
	return m, zone, listed || len(r.SKUs) == 0
}
