package decide

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"andon/internal/core"
)

// Bindings remembers which model the config's thresholds first ran with, by rule and then by the
// keys of Setup.Models. A station stores it as JSON. Its methods return a changed copy.
type Bindings map[string]map[string]Binding

// Binding is that memory for one model of one rule.
type Binding struct {
	Thresholds string         `json:"thresholds"` // a digest of the config's lines for this model
	ChosenFor  core.ModelHash `json:"chosen_for"`
	Running    core.ModelHash `json:"running"`
	Changed    bool           `json:"changed"` // another model has run here before
}

// Observe takes note of the models that now run. New or changed thresholds belong to the model
// beside them; unchanged ones stay with the model that they had. Rules that have left the config
// are remembered, since they may return with another model.
func (b Bindings) Observe(setups []Setup) Bindings {
	next := b.clone()
	for _, setup := range setups {
		if next[setup.ID] == nil {
			next[setup.ID] = map[string]Binding{}
		}
		digests := setup.digests()
		for sku, model := range setup.Models {
			binding, known := next[setup.ID][sku]
			if !known && sku != "" {
				// Until now this SKU ran on the rule's own model, with any thresholds that it had.
				if own, ran := b[setup.ID][""]; ran {
					binding.Changed = own.Running != model.Hash
				}
			}
			binding.Changed = binding.Changed || known && binding.Running != model.Hash
			binding.Running = model.Hash
			if !known || binding.Thresholds != digests[sku] {
				binding.Thresholds, binding.ChosenFor = digests[sku], model.Hash
			}
			next[setup.ID][sku] = binding
		}
	}
	return next
}

// Confirm is a person's word that a rule's thresholds in the config suit the models that now run.
func (b Bindings) Confirm(rule string) Bindings {
	next := b.clone()
	for sku, binding := range next[rule] {
		binding.ChosenFor = binding.Running
		next[rule][sku] = binding
	}
	return next
}

// Distrust is for a station that has lost this memory: it cannot know that no model was replaced.
func (b Bindings) Distrust() Bindings {
	next := b.clone()
	for _, slots := range next {
		for sku, binding := range slots {
			binding.ChosenFor, binding.Changed = "", true
			slots[sku] = binding
		}
	}
	return next
}

func (b Bindings) clone() Bindings {
	copied := make(Bindings, len(b))
	for rule, slots := range b {
		copied[rule] = maps.Clone(slots)
	}
	return copied
}

// digests fingerprints the lines of each model, whatever their order in the file.
func (s Setup) digests() map[string]string {
	texts := map[string][]string{}
	for _, line := range s.Lines {
		slot := s.slot(line.Context[core.SKU])
		texts[slot] = append(texts[slot], fmt.Sprintf("%q %v %v", line.Name(), line.ReviewAt, line.RejectAt))
	}
	digests := make(map[string]string, len(texts))
	for slot, lines := range texts {
		slices.Sort(lines)
		digests[slot] = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, lines)))
	}
	return digests
}
