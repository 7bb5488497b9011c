package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/decide"
	"andon/internal/core"
)

// cachedPolicy is the pushed policy as it is stored.
type cachedPolicy struct {
	decide.Accepted
	Since time.Time `json:"since"`
	// Before is the last policy that ran other models, to roll back to.
	Before *decide.Accepted `json:"before,omitempty"`
	// Pushed lists those of its models that came from the centre. If one is lost, the config's must not step in.
	Pushed []core.ModelHash `json:"pushed,omitempty"`
	// RolledBack is the version that was taken back on site. The broker still has it.
	RolledBack int64 `json:"rolled_back,omitempty"`
	// lost means that there was one and it cannot be read. Nothing passes until another is in force.
	lost bool
}

// takePolicy applies a pushed policy, or notes in the status why not.
func (s *Station) takePolicy(pushed []byte) {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	var refused *wire.PolicyRefusal
	if err := s.applyPolicy(pushed); err != nil {
		var claimed struct{ Version int64 }
		_ = json.Unmarshal(pushed, &claimed) // a version that cannot be read stays 0
		refused = &wire.PolicyRefusal{Version: claimed.Version, SHA256: decide.PolicySHA256(pushed), Reason: err.Error()}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused != nil && (s.refused == nil || *s.refused != *refused) {
		s.Log.Warn("refused a policy", "version", refused.Version, "reason", refused.Reason)
	}
	s.refused = refused
}

func (s *Station) applyPolicy(pushed []byte) error {
	old := s.current()
	if decide.PolicySHA256(pushed) == old.policy.SHA256 {
		return nil
	}
	parsed, err := decide.ParsePolicy(pushed)
	if err != nil {
		return err
	}
	if parsed.Version <= old.policy.RolledBack {
		return fmt.Errorf("version %d was rolled back at the station; push a higher one", old.policy.RolledBack)
	}
	if err := keepsModelsNamed(old, parsed); err != nil && parsed.Version > old.policy.Version {
		return err
	}
	// The policy is checked against the models that it would run.
	draft, err := s.replan(cachedPolicy{Policy: parsed})
	if err != nil {
		return err
	}
	policy := cachedPolicy{Since: time.Now().UTC(), Before: old.policy.Before}
	policy.Accepted, err = decide.Accept(pushed, old.policy.Accepted, draft.setups(), draft.bindings)
	for id, r := range draft.rules {
		if r.missing != nil && !errors.Is(r.missing, errNotStaged) { // which says more than that it is not running
			err = fmt.Errorf("rule %q: %w", id, r.missing)
		}
		if !maps.EqualFunc(r.models, old.rules[id].models, func(a, b model) bool { return a.Hash == b.Hash }) {
			policy.Before = &old.policy.Accepted
		}
	}
	if err != nil {
		draft.models.closeExcept(old.models)
		return err
	}
	return s.putInForce(draft.with(draft.bindings, policy))
}

// keepsModelsNamed refuses to drop a pushed model for a rule that the policy still speaks of, where
// leaving out "model" would mean the running one to its author.
func keepsModelsNamed(old *plan, policy decide.Policy) error {
	for id, pushed := range policy.Rules {
		if r := old.rules[id]; r != nil && pushed.Model == "" && r.models[""].Hash != r.configured.Models[""].Hash {
			return fmt.Errorf(`rule %q runs a pushed model; name it as "model" to keep it, or leave the rule out to go back to the config's`, id)
		}
	}
	return nil
}

// replan prepares a plan for the same config under another policy.
func (s *Station) replan(policy cachedPolicy) (*plan, error) {
	old := s.current()
	return newPlan(old.config, newLoader(old.config.Data, s.Mode, old.models, false), old.bindings, policy)
}

// putInForce stores the policy first: one that a restart would forget must not be confirmed.
func (s *Station) putInForce(next *plan) error {
	for _, r := range next.rules {
		for _, m := range r.models {
			if !holds(r.own, m.Hash) {
				next.policy.Pushed = append(next.policy.Pushed, m.Hash)
			}
		}
	}
	if err := buffer.Save(s.folder, policyDocument, next.policy); err != nil {
		next.models.closeExcept(s.current().models)
		return err
	}
	if s.Mode != Stopped {
		s.saveBindings(next.bindings)
	}
	s.adopt(next)
	s.Log.Info("policy in force", "version", next.policy.Version)
	return nil
}

// modelsInUse lists the models that the policy in force, and the one to roll back to, name.
func (p cachedPolicy) modelsInUse() (models []core.ModelHash) {
	rules := slices.Collect(maps.Values(p.Rules))
	if p.Before != nil {
		rules = slices.AppendSeq(rules, maps.Values(p.Before.Rules))
	}
	for _, rule := range rules {
		models = append(models, rule.Models()...)
	}
	return models
}

// Policy returns the pushed policy in force, with every line's model filled in. Its version is 0 if there is none.
func (s *Station) Policy() decide.Policy { return s.current().policy.Policy }

// ResetPolicy forgets the pushed policy, so that the config decides and any version can be pushed.
func (s *Station) ResetPolicy() error {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	next, err := s.replan(cachedPolicy{})
	if err != nil {
		return err
	}
	return s.putInForce(next)
}

// RollBack returns to the models that ran before the last change of model, with their thresholds.
func (s *Station) RollBack() error {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	old := s.current()
	if old.policy.Before == nil {
		return core.Invalidf("no policy has changed a model here, so there is none to go back to")
	}
	next, err := s.replan(cachedPolicy{Accepted: *old.policy.Before, Since: time.Now().UTC(), RolledBack: old.policy.Version})
	if err != nil {
		return err
	}
	for id, r := range next.rules {
		if r.missing != nil {
			next.models.closeExcept(old.models)
			return fmt.Errorf("rule %q cannot go back: %w", id, r.missing)
		}
	}
	return s.putInForce(next)
}

// ConfirmThresholds binds the config's thresholds of a rule, or for "" of all, to the config's models.
func (s *Station) ConfirmThresholds(ruleID string) error {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	p := s.current()
	if ruleID != "" && p.rules[ruleID] == nil {
		return noSuchRule(ruleID)
	}
	bindings := p.bindings
	for _, r := range p.rules {
		if ruleID != "" && ruleID != r.ID {
			continue
		}
		if r.unreadable() {
			return core.Invalidf("rule %q: %s", r.ID, modelUnreadable)
		}
		bindings = bindings.Confirm(r.configured)
	}
	if err := buffer.Save(s.folder, bindingsDocument, bindings); err != nil {
		return err
	}
	s.adopt(p.with(bindings, p.policy))
	s.noteConfirmation(ruleID)
	s.Log.Info("the config's thresholds are confirmed for its models", "rule", ruleID)
	return nil
}

// saveBindings does not stop the line if it fails: they are worked out anew at the next start.
func (s *Station) saveBindings(bindings decide.Bindings) {
	if stored, err := buffer.Load[decide.Bindings](s.Config().Data, bindingsDocument); err == nil && reflect.DeepEqual(stored, bindings) {
		return
	}
	if err := buffer.Save(s.folder, bindingsDocument, bindings); err != nil {
		s.Log.Error("could not store which model the thresholds belong to", "cause", err)
	}
}

func noSuchRule(id string) error {
	return core.Invalidf("there is no rule %.80q; `andon status` lists the rules", id)
}
