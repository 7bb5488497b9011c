package decide

import (
	"maps"

	"andon/internal/core"
)

// Bindings remembers, by rule, which model the config's thresholds first ran with.
// A station stores it as JSON. Its methods return a changed copy.
type Bindings map[string]RuleBindings

// RuleBindings is that memory for one rule.
type RuleBindings struct {
	Lines  map[string]BoundLine `json:"lines"`  // by Line.Name
	Models map[string]SeenModel `json:"models"` // by the keys of Setup.Models
}

// BoundLine is a line of the config as it was last seen, and the model that it belongs to.
type BoundLine struct {
	Thresholds
	ChosenFor core.ModelHash `json:"chosen_for"`
}

// SeenModel is the model that last ran, and whether another ever ran in its place.
type SeenModel struct {
	Hash    core.ModelHash `json:"hash"`
	Changed bool           `json:"changed"`
}

// Observe takes note of the models that now run. A new or changed line belongs to the model beside
// it; an unchanged one stays with the model that it had. What has left the config is remembered,
// since it may return with another model.
func (b Bindings) Observe(setups []Setup) Bindings {
	next := maps.Collect(maps.All(b))
	for _, setup := range setups {
		before := b[setup.ID]
		rule := before.clone()
		for sku, model := range setup.Models {
			seen, known := before.Models[sku]
			if !known { // until now, this SKU ran on the rule's own model
				seen, known = before.Models[""]
			}
			rule.Models[sku] = SeenModel{model.Hash, seen.Changed || known && seen.Hash != model.Hash}
		}
		for _, line := range setup.Lines {
			model, runs := setup.modelOf(line)
			if bound, known := rule.Lines[line.Name()]; runs && (!known || bound.Thresholds != line.Thresholds) {
				rule.Lines[line.Name()] = BoundLine{line.Thresholds, model.Hash}
			}
		}
		next[setup.ID] = rule
	}
	return next
}

// Confirm is a person's word that a rule's thresholds in the config suit the models that now run.
func (b Bindings) Confirm(setup Setup) Bindings {
	next := maps.Collect(maps.All(b))
	next[setup.ID] = RuleBindings{Models: b[setup.ID].Models}
	return Bindings(next).Observe([]Setup{setup})
}

// Distrust is for a station that has lost this memory: it cannot know that no model was replaced.
func Distrust(setups []Setup) Bindings {
	bindings := Bindings{}.Observe(setups)
	for _, rule := range bindings {
		for name, line := range rule.Lines {
			rule.Lines[name] = BoundLine{Thresholds: line.Thresholds}
		}
		for sku, model := range rule.Models {
			rule.Models[sku] = SeenModel{model.Hash, true}
		}
	}
	return bindings
}

func (r RuleBindings) clone() RuleBindings {
	return RuleBindings{maps.Collect(maps.All(r.Lines)), maps.Collect(maps.All(r.Models))}
}
