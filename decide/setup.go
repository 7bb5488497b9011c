package decide

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"andon/internal/core"
)

// Model is what deciding needs to know about a loaded model.
type Model struct {
	Hash    core.ModelHash
	Classes []string // nil if they are not known, and so cannot be checked
	Bounded bool     // its scores lie in 0..1
	Detects bool     // it finds objects, which can be counted
}

// Setup is what a station's config says about one rule.
type Setup struct {
	ID     string
	Camera string   // a line can ask for it as if it were context
	Shifts []string // of the timetable, if there is one
	// Models holds the rule's own model under "", and that of each SKU which has another.
	Models    map[string]Model
	Candidate Model  // the model of the policy's trial, if the station has it
	Lines     []Line // the config's thresholds, which name no model
	AuditRate float64
	Bounds    Bounds
	Focus     Focus
}

// Range is the lowest and the highest value allowed.
type Range [2]float64

// Bounds limit what a pushed policy may set. A nil range allows anything.
type Bounds struct {
	ReviewAt, RejectAt, AuditRate *Range
}

func (r *Range) check(name string, value float64) error {
	if r != nil && (value < r[0] || value > r[1]) {
		return fmt.Errorf("%s %v is outside the bounds that the station's config sets, %v to %v", name, value, r[0], r[1])
	}
	return nil
}

// slot is the key in Models that serves a SKU.
func (s Setup) slot(sku string) string {
	if _, own := s.Models[sku]; own {
		return sku
	}
	return ""
}

// modelOf is the model that scores the parts which a line of the config is about.
func (s Setup) modelOf(line Line) (Model, bool) {
	model, ok := s.Models[s.slot(line.Context[core.SKU])]
	return model, ok
}

// Validate checks the config's thresholds and focus against the loaded models.
func (s Setup) Validate() error {
	for _, sku := range slices.Sorted(maps.Keys(s.Models)) {
		if err := s.Focus.Fits(s.Models[sku]); err != nil {
			return err
		}
	}
	for _, line := range s.Lines {
		if model, ok := s.modelOf(line); ok {
			if err := s.suits(line, model); err != nil {
				return inLine(line, err)
			}
		}
	}
	return nil
}

// suits refuses a line that would do nothing, or pass everything, on this model.
func (s Setup) suits(line Line, model Model) error {
	if (model.Bounded || len(s.Focus.Expect) > 0) && line.ReviewAt > 1 {
		return fmt.Errorf("review_at %v would pass every part, since this model's scores run from 0 to 1; write 0.35 for 35 %%", line.ReviewAt)
	}
	if shift := line.Context[core.Shift]; shift != "" && len(s.Shifts) > 0 && !slices.Contains(s.Shifts, shift) {
		return fmt.Errorf("the timetable has no shift %.80q; its shifts are %s", shift, strings.Join(s.Shifts, ", "))
	}
	if line.Class == "" || model.Classes == nil {
		return nil
	}
	return among(s.Focus.names(model), line.Class)
}

func among(classes []string, class string) error {
	if slices.Contains(classes, class) {
		return nil
	}
	return fmt.Errorf("there is no class %.80q; the classes are %.1000s", class, strings.Join(classes, ", "))
}

// Admits checks a rule's share of a policy against the config's bounds.
func (s Setup) Admits(policy RulePolicy) error {
	if len(s.Models) == 0 {
		return errors.New("the rule has no model yet, so there is no score for thresholds to judge")
	}
	if policy.AuditRate != nil {
		if err := s.Bounds.AuditRate.check("audit_rate", *policy.AuditRate); err != nil {
			return err
		}
	}
	for _, line := range policy.Lines() {
		if err := s.Bounds.ReviewAt.check("review_at", float64(line.ReviewAt)); err != nil {
			return inLine(line, err)
		}
		if err := s.Bounds.RejectAt.check("reject_at", float64(line.RejectAt)); err != nil {
			return inLine(line, err)
		}
	}
	return nil
}
