package decide

import (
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
	own       map[string]Table // by the keys of Setup.Models; each line names the model it was chosen for
	stale     int              // how many of those lines belong to a model that is not running
	orphaned  bool             // the policy has lines for a model that is not running
	notes     []string
	trial     *Trial
	candidate *Rule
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
	rule := &Rule{setup: setup, version: policy.Version, auditRate: setup.AuditRate, own: map[string]Table{}}
	rule.takePushed(policy)
	bySlot := map[string][]Line{}
	for _, line := range setup.Lines {
		line.Model = bindings[setup.ID].Lines[line.Name()].ChosenFor
		if model, runs := setup.modelOf(line); runs && model.Hash != line.Model {
			rule.stale++
		}
		slot := setup.slot(line.Context[core.SKU])
		bySlot[slot] = append(bySlot[slot], line)
	}
	for slot, lines := range bySlot {
		rule.own[slot] = NewTable(lines)
	}
	return rule
}

func (r *Rule) takePushed(policy Accepted) {
	pushed, ok := policy.Rules[r.setup.ID]
	if !ok {
		return
	}
	// The config may have changed since the policy was accepted.
	if err := r.setup.Admits(pushed); err != nil {
		r.notes = append(r.notes, fmt.Sprintf("policy %d is not applied: %v", policy.Version, err))
		return
	}
	if pushed.AuditRate != nil {
		r.auditRate = *pushed.AuditRate
	}
	r.takeTrial(pushed.Trial)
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
		r.orphaned = true
		r.notes = append(r.notes, fmt.Sprintf("policy %d is not applied where it is for model %s, which is not running", policy.Version, hash.Short()))
	}
}

// Decide judges the evidence of the model that serves the context's SKU; evidence is nil where
// there is no such model. Each class meets its own line, and the worst verdict stands.
func (r *Rule) Decide(evidence *core.Evidence, context core.Context) Decision {
	if evidence == nil {
		return Decision{Verdict: core.Review, Reason: noModel, Collecting: true}
	}
	context = core.Context{"camera": r.setup.Camera}.With(context)
	slot := r.setup.slot(context[core.SKU])
	decision := Decision{Verdict: core.Error, Model: r.setup.Models[slot].Hash, Reason: "the model gave no usable score", AuditRate: r.auditRate}
	if slices.ContainsFunc(evidence.Classes, func(c core.ClassScore) bool { return !c.Score.Finite() }) {
		return decision
	}
	for _, class := range r.setup.Focus.scores(*evidence) {
		line, version, lack := r.lookup(slot, class.Class, context)
		verdict := core.Review
		if lack == "" {
			verdict = line.Verdict(class.Score)
		}
		if decision.Worst != nil && !verdict.WorseThan(decision.Verdict) && (verdict != decision.Verdict || class.Score <= decision.Worst.Score) {
			continue
		}
		decision.Verdict, decision.Worst, decision.Line, decision.PolicyVersion = verdict, new(class), nil, version
		decision.Reason, decision.Collecting = lack, lack == noThresholds
		if lack == "" {
			decision.Line = new(line)
		}
	}
	return decision
}

// Why a part goes to review whatever its score.
const (
	noModel      = "the rule has no model yet, so parts go to review"
	noThresholds = "there are no thresholds for this part, so it goes to review"
	otherModel   = "the thresholds were chosen for another model, so parts go to review; push a policy for this model, change the config's thresholds, or run `andon policy confirm`"
)

// lookup asks the pushed policy first: any line of it that matches outranks the whole config.
// Where it finds no line that may be used, lack says why.
func (r *Rule) lookup(slot, class string, context core.Context) (line Line, version int64, lack string) {
	running := r.setup.Models[slot].Hash
	line, found := r.pushed[running].Lookup(class, context)
	if found {
		return line, r.version, ""
	}
	switch line, found = r.own[slot].Lookup(class, context); {
	case found && line.Model == running:
		return line, 0, ""
	case found || r.orphaned:
		return Line{}, 0, otherModel
	default:
		return Line{}, 0, noThresholds
	}
}

// Worse orders the decisions about several frames of one part.
func (d Decision) Worse(than Decision) bool {
	if d.Verdict != than.Verdict || d.Worst == nil || than.Worst == nil {
		return d.Verdict.WorseThan(than.Verdict)
	}
	return d.Worst.Score > than.Worst.Score
}
