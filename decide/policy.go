package decide

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"encoding/json/v2"

	"andon/internal/core"
	"andon/internal/strictjson"
)

// MaxPolicyBytes leaves room for about 50,000 lines.
const MaxPolicyBytes = 4 << 20

// maxVersion is the largest whole number that every JSON reader holds exactly.
const maxVersion = 1<<53 - 1

// Policy is the versioned thresholds of a station's rules. Rules that it omits use the config's.
type Policy struct {
	Version int64                 `json:"version"`
	Note    string                `json:"note,omitempty"` // for people: why it was made
	Rules   map[string]RulePolicy `json:"rules"`
}

// RulePolicy is one rule's share of a policy.
type RulePolicy struct {
	Model      core.ModelHash // empty: the running one
	Thresholds *Thresholds    // the default line; nil leaves what When does not match to the config
	AuditRate  *float64       // nil: the config's
	When       []Line         // a line that names no model belongs to Model
	Trial      *Trial
}

// Lines returns the default line and the When lines, each with the model that it names or inherits.
func (r RulePolicy) Lines() []Line {
	lines := make([]Line, 0, len(r.When)+1)
	if r.Thresholds != nil {
		lines = append(lines, Line{Thresholds: *r.Thresholds})
	}
	lines = append(lines, r.When...)
	for i := range lines {
		lines[i].Model = cmp.Or(lines[i].Model, r.Model)
	}
	return lines
}

// Models lists every model that the rule's share names, its trial's too.
func (r RulePolicy) Models() []core.ModelHash {
	models := []core.ModelHash{r.Model}
	for _, line := range r.When {
		models = append(models, line.Model)
	}
	if r.Trial != nil {
		models = append(models, r.Trial.Candidate.Model)
	}
	return models
}

// The JSON forms hold pointers, since a threshold that is left out must not be read as 0.
type (
	policyJSON struct {
		Version int64               `json:"version"`
		Note    string              `json:"note"`
		Rules   map[string]ruleJSON `json:"rules"`
	}
	ruleJSON struct {
		Model     core.ModelHash `json:"model,omitempty"`
		ReviewAt  *core.Score    `json:"review_at,omitzero"`
		RejectAt  *core.Score    `json:"reject_at,omitzero"`
		AuditRate *float64       `json:"audit_rate,omitzero"`
		When      []lineJSON     `json:"when,omitempty"`
		Trial     *trialJSON     `json:"trial,omitzero"`
	}
	lineJSON struct {
		Model    core.ModelHash `json:"model,omitempty"`
		Class    string         `json:"class,omitempty"`
		ReviewAt *core.Score    `json:"review_at"`
		RejectAt *core.Score    `json:"reject_at"`
		Context  core.Context   `json:",embed"` // every other key
	}
)

// ParsePolicy reads a policy and checks all that can be checked without knowing the station.
func ParsePolicy(data []byte) (Policy, error) {
	if len(data) > MaxPolicyBytes {
		return Policy{}, core.Invalidf("the policy is larger than the limit of %d MB", MaxPolicyBytes>>20)
	}
	written, err := strictjson.Decode[policyJSON](data)
	if err != nil {
		return Policy{}, err
	}
	if written.Version < 1 || written.Version > maxVersion {
		return Policy{}, core.Invalidf(`"version" must be a whole number from 1 to %d`, int64(maxVersion))
	}
	if written.Rules == nil {
		return Policy{}, core.Invalidf(`"rules" is missing; write "rules": {} to hand every rule back to the config`)
	}
	policy := Policy{written.Version, written.Note, make(map[string]RulePolicy, len(written.Rules))}
	for _, id := range slices.Sorted(maps.Keys(written.Rules)) {
		if policy.Rules[id], err = written.Rules[id].parse(); err != nil {
			return Policy{}, core.Invalidf("rule %.80q: %w", id, err)
		}
	}
	return policy, nil
}

func (r ruleJSON) parse() (rule RulePolicy, err error) {
	rule = RulePolicy{Model: r.Model, AuditRate: r.AuditRate}
	if rule.Thresholds, err = Pair(r.ReviewAt, r.RejectAt); err != nil {
		return rule, err
	}
	for i, written := range r.When {
		line, err := NewLine(written.Class, written.Context, written.ReviewAt, written.RejectAt)
		if err != nil {
			return rule, fmt.Errorf("when[%d]: %w", i, err)
		}
		line.Model = written.Model
		rule.When = append(rule.When, line)
	}
	if r.Trial != nil {
		if rule.Trial, err = r.Trial.parse(); err != nil {
			return rule, fmt.Errorf("trial: %w", err)
		}
	}
	if rule.Thresholds == nil && rule.AuditRate == nil && len(rule.When) == 0 && rule.Trial == nil {
		return rule, errors.New("it sets nothing; give review_at and reject_at, or leave the rule out")
	}
	if rule.AuditRate != nil {
		err = ValidateAuditRate(*rule.AuditRate)
	}
	return rule, cmp.Or(err, validModel(rule.Model), ValidateLines(rule.Lines()))
}

// Pair joins thresholds that may have been left out: both make a pair, neither makes nil.
func Pair(reviewAt, rejectAt *core.Score) (*Thresholds, error) {
	switch {
	case reviewAt == nil && rejectAt == nil:
		return nil, nil
	case reviewAt == nil || rejectAt == nil:
		return nil, errors.New("give both review_at and reject_at (the same number twice, if nothing is to go to review)")
	}
	thresholds := Thresholds{*reviewAt, *rejectAt}
	return &thresholds, thresholds.Validate()
}

// NewLine makes a line from what a person wrote in a `when` list.
func NewLine(class string, context core.Context, reviewAt, rejectAt *core.Score) (Line, error) {
	line := Line{Class: class, Context: context}
	if err := line.Validate(); err != nil { // first, since a misspelt key explains a missing threshold
		return line, err
	}
	thresholds, err := Pair(reviewAt, rejectAt)
	if err != nil {
		return line, err
	}
	if thresholds == nil {
		return line, errors.New("review_at and reject_at are missing")
	}
	line.Thresholds = *thresholds
	return line, nil
}

// MarshalJSON writes the form that ParsePolicy reads.
func (r RulePolicy) MarshalJSON() ([]byte, error) {
	return json.Marshal(r.written(), json.Deterministic(true))
}

func (r RulePolicy) written() ruleJSON {
	written := ruleJSON{Model: r.Model, AuditRate: r.AuditRate}
	if t := r.Trial; t != nil {
		written.Trial = &trialJSON{t.Name, t.Mode, t.Share, t.MaxAlarmRate, t.Candidate.written()}
	}
	if r.Thresholds != nil {
		written.ReviewAt, written.RejectAt = &r.Thresholds.ReviewAt, &r.Thresholds.RejectAt
	}
	for _, line := range r.When {
		written.When = append(written.When, lineJSON{line.Model, line.Class, &line.ReviewAt, &line.RejectAt, line.Context})
	}
	return written
}

// UnmarshalJSON is as strict about a rule as ParsePolicy is.
func (r *RulePolicy) UnmarshalJSON(data []byte) error {
	written, err := strictjson.Decode[ruleJSON](data)
	if err == nil {
		*r, err = written.parse()
	}
	return err
}
