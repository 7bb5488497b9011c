package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"andon/internal/core"
)

// Rule decides for one rule of a station. It never changes: new thresholds or a new model make a
// new Rule, so whoever holds one holds a model's hash and thresholds that belong together.
type Rule struct {
	setup     Setup
	version   int64
	auditRate float64
	pushed    map[core.ModelHash]Table
	own       map[string]Table  // by the keys of Setup.Models
	held      map[string]string // likewise: why thresholds that exist cannot be used
	notes     []string
}

// Decision is a verdict with its grounds.
type Decision struct {
	Verdict core.Verdict
	Model   core.ModelHash
	// Worst is the class that decided. It is nil where there is no score.
	Worst *core.ClassScore
	// Line is the line that decided, or nil. PolicyVersion is 0 unless it came from a pushed policy.
	Line          *Line
	PolicyVersion int64
	// Reason explains a verdict that the thresholds alone do not.
	Reason string
	// Collecting marks a review for want of a model or of any thresholds.
	Collecting bool
	AuditRate  float64
}

// Failed is the decision about a part that could not be inspected.
func Failed(err error) Decision { return Decision{Verdict: core.Error, Reason: err.Error()} }

// Undecided sends a part to review without a score.
func Undecided(reason string) Decision { return Decision{Verdict: core.Review, Reason: reason} }

// NewRule lays the policy in force over the config. bindings must have observed setup.
func NewRule(setup Setup, bindings Bindings, policy Accepted) *Rule {
	rule := &Rule{setup: setup, version: policy.Version, auditRate: setup.AuditRate, own: map[string]Table{}, held: map[string]string{}}
	rule.takePushed(policy)
	lines := map[string][]Line{}
	for _, line := range setup.Lines {
		slot := setup.slot(line.Context[core.SKU])
		line.Model = setup.Models[slot].Hash
		lines[slot] = append(lines[slot], line)
	}
	_, hasPolicy := policy.Rules[setup.ID]
	for _, slot := range slices.Sorted(maps.Keys(setup.Models)) {
		running := setup.Models[slot].Hash
		switch binding := bindings[setup.ID][slot]; {
		case len(lines[slot]) > 0 && binding.ChosenFor == running:
			rule.own[slot] = NewTable(lines[slot])
		case len(lines[slot]) > 0:
			rule.held[slot] = fmt.Sprintf("the config's thresholds were not chosen for model %s; change them, push a policy for it, or run `andon policy confirm`", running.Short())
		case hasPolicy && binding.Changed:
			rule.held[slot] = fmt.Sprintf("no thresholds were chosen for model %s; push a policy for it", running.Short())
		}
	}
	return rule
}

func (r *Rule) takePushed(policy Accepted) {
	pushed, ok := policy.Rules[r.setup.ID]
	if !ok {
		return
	}
	// The config may have changed since the policy was accepted.
	if err := r.setup.admits(pushed); err != nil {
		r.notes = append(r.notes, fmt.Sprintf("policy %d is not applied: %v", policy.Version, err))
		return
	}
	if pushed.AuditRate != nil {
		r.auditRate = *pushed.AuditRate
	}
	byModel := map[core.ModelHash][]Line{}
	for _, line := range pushed.Lines() {
		byModel[line.Model] = append(byModel[line.Model], line)
	}
	r.pushed = make(map[core.ModelHash]Table, len(byModel))
	for _, model := range r.setup.Models {
		if lines, ok := byModel[model.Hash]; ok {
			r.pushed[model.Hash] = NewTable(lines)
			delete(byModel, model.Hash)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(byModel)) {
		r.notes = append(r.notes, fmt.Sprintf("policy %d is not applied where it is for model %s, which is not running", policy.Version, hash.Short()))
	}
}

// Decide judges the evidence of the model that serves the context's SKU; evidence is nil where
// there is no such model. Each class meets its own line, and the worst verdict stands.
func (r *Rule) Decide(evidence *core.Evidence, context core.Context) Decision {
	if evidence == nil {
		return Decision{Verdict: core.Review, Reason: noModel, Collecting: true}
	}
	slot := r.setup.slot(context[core.SKU])
	decision := Decision{Verdict: core.Error, Model: r.setup.Models[slot].Hash, Reason: "the model gave no usable score", AuditRate: r.auditRate}
	if slices.ContainsFunc(evidence.Classes, func(c core.ClassScore) bool { return !c.Score.Finite() }) {
		return decision
	}
	for _, class := range r.setup.Focus.scores(*evidence) {
		line, version, found := r.lookup(slot, class.Class, context)
		verdict := core.Review
		if found {
			verdict = line.Verdict(class.Score)
		}
		if decision.Worst == nil || verdict.WorseThan(decision.Verdict) || verdict == decision.Verdict && class.Score > decision.Worst.Score {
			decision.Verdict, decision.Worst, decision.Line, decision.PolicyVersion = verdict, new(class), nil, version
			if found {
				decision.Line = new(line)
			}
		}
	}
	if decision.Line != nil {
		decision.Reason = ""
	} else if decision.Worst != nil {
		decision.Reason, decision.Collecting = cmp.Or(r.held[slot], noThresholds), r.held[slot] == ""
	}
	return decision
}

const (
	noModel      = "the rule has no model yet, so its parts go to review"
	noThresholds = "the rule has no thresholds for this part, so it goes to review"
)

// lookup asks the pushed policy first. Any line of it that matches outranks the whole config.
func (r *Rule) lookup(slot, class string, context core.Context) (line Line, version int64, found bool) {
	if line, found = r.pushed[r.setup.Models[slot].Hash].Lookup(class, context); found {
		return line, r.version, true
	}
	line, found = r.own[slot].Lookup(class, context)
	return line, 0, found
}

// Worse orders the decisions about several frames of one part.
func (d Decision) Worse(than Decision) bool {
	if d.Verdict != than.Verdict || d.Worst == nil || than.Worst == nil {
		return d.Verdict.WorseThan(than.Verdict)
	}
	return d.Worst.Score > than.Worst.Score
}
