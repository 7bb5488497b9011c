package thresholds

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/internal/core"
)

// Has reports whether a policy can name a model for one of a station's rules.
func Has(status wire.Status, rule string, model core.ModelHash) bool {
	return slices.Contains(slices.Concat(modelsOf(status.Rules[rule]), status.Rules[rule].Displaced, status.Staged), model)
}

// Edit changes a rule's share of a station's policy, which is empty if it is left to the config.
type Edit func(station store.Station, old decide.RulePolicy) (decide.RulePolicy, error)

// Apply is Push for any edit of the change's rule.
func Apply(ctx context.Context, s *store.Store, change store.Change, stations []string, edit Edit) (store.Change, error) {
	if err := CheckReason(change.Reason); err != nil {
		return store.Change{}, err
	}
	return s.Push(ctx, change, stations, draft(change, func(station store.Station, old *decide.RulePolicy) (*decide.RulePolicy, error) {
		old = cmp.Or(old, &decide.RulePolicy{})
		next, err := edit(station, *old)
		for _, model := range next.Models() {
			if err == nil && model != "" && !Has(station.Status, change.Rule, model) && !slices.Contains(old.Models(), model) {
				err = core.Invalidf("station %s does not have model %s; roll it out again", station.Name, model.Short())
			}
		}
		return &next, err
	}))
}

// WithModel makes another model, with its thresholds, the rule's own. SKUs that have a model of
// their own keep it, and a trial ends, since what it was compared with is gone.
func WithModel(running wire.RuleStatus, old, next decide.RulePolicy) decide.RulePolicy {
	next.AuditRate = old.AuditRate
	next.When = slices.Concat(next.When, slices.DeleteFunc(old.Lines(), func(l decide.Line) bool {
		return l.Model == next.Model || !slices.ContainsFunc(running.SKUModels, func(m wire.SKUModel) bool { return m.Model == l.Model })
	}))
	return next
}

// withThresholds replaces the lines of one running model. It is by naming them that a policy keeps
// pushed models running, so the rule's own stays at the top, and a SKU's keeps a line for that SKU.
func withThresholds(station store.Station, rule string, old, pushed decide.RulePolicy) (*decide.RulePolicy, error) {
	running := station.Status.Rules[rule]
	if old.Model != "" && Has(station.Status, rule, old.Model) && !slices.Contains(modelsOf(running), old.Model) {
		return nil, core.Invalidf("station %s is about to switch to model %s, and these thresholds would undo that; wait for it, or roll that change back", station.Name, old.Model.Short())
	}
	lines := pushed.Lines()
	for _, line := range old.Lines() {
		sku := line.Context[core.SKU]
		if line.Model = cmp.Or(line.Model, running.Model); line.Model != pushed.Model {
			lines = append(lines, line)
		} else if sku != "" && line.Model != running.Model && slices.Contains(station.Status.Staged, line.Model) &&
			!slices.ContainsFunc(lines, func(l decide.Line) bool { return l.Model == line.Model && l.Context[core.SKU] == sku }) {
			lines = append(lines, decide.Line{Model: line.Model, Context: core.Context{core.SKU: sku}, Thresholds: *pushed.Thresholds})
		}
	}
	next := decide.RulePolicy{Model: cmp.Or(running.Model, pushed.Model), AuditRate: cmp.Or(pushed.AuditRate, old.AuditRate), Trial: cmp.Or(pushed.Trial, old.Trial)}
	for _, line := range lines {
		if line.Model == next.Model && line.Class == "" && len(line.Context) == 0 && next.Thresholds == nil {
			next.Thresholds = &line.Thresholds
		} else {
			next.When = append(next.When, line)
		}
	}
	return &next, nil
}

// restore gives a rule what it had before a policy was sent. It leaves alone a trial that the policy
// did not start, and refuses to take back what came later.
func restore(station store.Station, rule string, sent store.Policy, now decide.RulePolicy) (*decide.RulePolicy, error) {
	before, after, err := Shares(sent, rule)
	if err != nil {
		return nil, err
	}
	restored := before
	switch {
	case now.Model != after.Model && now.Model != before.Model && slices.Contains(station.Status.Staged, now.Model):
		return nil, core.Invalidf("station %s has been given model %s since, and this would take it back too; roll that change back first", station.Name, now.Model.Short())
	case before.Model != "" && !Has(station.Status, rule, before.Model):
		return nil, core.Invalidf("the earlier thresholds of station %s were for model %s, which it no longer runs or keeps; push new ones", station.Name, before.Model.Short())
	}
	if Same(before, after) { // it only began or ended a trial
		restored = now
	} else if !Same(now, after) {
		return nil, core.Invalidf("the rule has been changed since on station %s, and this would take that back too; roll the later change back first, or push new thresholds", station.Name)
	}
	started := TrialOf(after) != TrialOf(before) && TrialOf(after) == TrialOf(now)
	if restored.Trial = now.Trial; started {
		restored.Trial = nil
	}
	return &restored, nil
}

// Shares returns the changed rule's share of a policy, and of the policy before it.
func Shares(sent store.Policy, rule string) (before, after decide.RulePolicy, err error) {
	whole, err := decide.ParsePolicy([]byte(sent.Body))
	if err == nil && sent.RuleBefore != "" {
		err = json.Unmarshal([]byte(sent.RuleBefore), &before)
	}
	return before, whole.Rules[rule], err
}

// Same compares two shares of a policy, and leaves their trials aside.
func Same(a, b decide.RulePolicy) bool {
	a.Trial, b.Trial = nil, nil
	return bytes.Equal(wire.Encode(a), wire.Encode(b))
}

// TrialOf is the name of a rule's trial, or "".
func TrialOf(rule decide.RulePolicy) string {
	if rule.Trial == nil {
		return ""
	}
	return rule.Trial.Name
}

// Wanted returns a station that has a rule, and that rule's share of the policy that it runs or is about to.
func Wanted(ctx context.Context, s *store.Store, rule store.RuleRef) (station store.Station, share decide.RulePolicy, err error) {
	if station, err = s.Station(ctx, rule.Station); err != nil {
		return station, share, err
	} else if _, runs := station.Status.Rules[rule.Rule]; !runs {
		return station, share, core.Invalidf("station %s has no rule %.80q", station.Name, rule.Rule)
	}
	wanted, err := s.Wanted(ctx, rule.Station)
	if err != nil {
		return station, share, err
	}
	rules, err := rulesOf(station, wanted, rule.Rule)
	return station, rules[rule.Rule], err
}
