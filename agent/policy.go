package agent

import (
	"encoding/json"
	"reflect"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/decide"
	"andon/internal/core"
)

// takePolicy applies a pushed policy, or notes in the status why not.
func (s *Station) takePolicy(pushed []byte) {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	p := s.current()
	accepted, err := decide.Accept(pushed, p.policy.Accepted, p.setups, p.bindings)
	if err == nil && accepted.SHA256 != p.policy.SHA256 {
		err = s.putInForce(cachedPolicy{Accepted: accepted, Since: time.Now().UTC()})
	}
	var refused *wire.PolicyRefusal
	if err != nil {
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

// putInForce stores the policy first: one that a restart would forget must not be confirmed.
func (s *Station) putInForce(policy cachedPolicy) error {
	if err := buffer.Save(s.folder, policyDocument, policy); err != nil {
		return err
	}
	p := s.current()
	next := p.with(p.bindings, policy)
	s.mu.Lock()
	s.plan, s.refused = next, nil // together, or a status could show the new policy beside an old refusal
	s.mu.Unlock()
	s.announce()
	s.Log.Info("policy in force", "version", policy.Version)
	return nil
}

// Policy returns the pushed policy in force, with every line's model filled in. Its version is 0 if there is none.
func (s *Station) Policy() decide.Policy { return s.current().policy.Policy }

// ResetPolicy forgets the pushed policy, so that the config decides and any version can be pushed.
func (s *Station) ResetPolicy() error {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	return s.putInForce(cachedPolicy{})
}

// ConfirmThresholds binds the config's thresholds of a rule, or for "" of all, to the models that now run.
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
		if len(r.setup.Models) != len(modelPaths(*r.Rule)) {
			return core.Invalidf("rule %q: its model cannot be read; `andon check` says why", r.ID)
		}
		bindings = bindings.Confirm(r.setup)
	}
	if err := buffer.Save(s.folder, bindingsDocument, bindings); err != nil {
		return err
	}
	s.adopt(p.with(bindings, p.policy))
	s.Log.Info("the config's thresholds are confirmed for the running models", "rule", ruleID)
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
