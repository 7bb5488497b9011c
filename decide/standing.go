package decide

import (
	"fmt"
	"maps"
	"slices"

	"andon/internal/core"
)

// Standing tells people what a rule runs on.
type Standing struct {
	Model     core.ModelHash
	SKUModels map[string]core.ModelHash
	// Thresholds are the default line's, if there is one. PolicyVersion is 0 for the config's own.
	Thresholds    *Thresholds
	PolicyVersion int64
	// FurtherLines counts those in force for single classes or contexts, under Model.
	FurtherLines int
	AuditRate    float64
	// Held is true while parts go to review because the thresholds are another model's.
	Held  bool
	Notes []string
}

// maxNotes keeps a rule with thousands of SKUs from filling a status with notes.
const maxNotes = 5

// Standing describes the rule.
func (r *Rule) Standing() Standing {
	standing := Standing{Model: r.setup.Models[""].Hash, AuditRate: r.auditRate, Notes: slices.Clone(r.notes)}
	if len(r.setup.Models) == 0 {
		standing.Notes = append(standing.Notes, noModel)
	}
	standing.FurtherLines = r.pushed[standing.Model].conditional()
	if _, outranked := r.pushed[standing.Model].Lookup("", nil); !outranked {
		standing.FurtherLines += r.own[""].conditional()
	}
	for _, slot := range slices.Sorted(maps.Keys(r.setup.Models)) {
		line, version, lack := r.lookup(slot, "", core.Context{core.SKU: slot})
		prefix := ""
		if slot != "" {
			if standing.SKUModels == nil {
				standing.SKUModels = map[string]core.ModelHash{}
			}
			standing.SKUModels[slot] = r.setup.Models[slot].Hash
			prefix = fmt.Sprintf("SKU %s: ", slot)
		} else if lack == "" {
			standing.Thresholds, standing.PolicyVersion = &line.Thresholds, version
		}
		switch {
		case lack == otherModel:
			standing.Held = true
			standing.Notes = append(standing.Notes, prefix+lack)
		case lack == noThresholds:
			standing.Notes = append(standing.Notes, prefix+"there are no default thresholds, so parts that match no other line go to review")
		case len(r.pushed[line.Model].groups) > 0 && len(r.own[slot].groups) > 0:
			standing.Notes = append(standing.Notes, prefix+fmt.Sprintf("policy %d outranks the config's thresholds", r.version))
		}
	}
	if r.stale > 0 && !standing.Held && standing.PolicyVersion == 0 {
		standing.Held = true
		standing.Notes = append(standing.Notes, fmt.Sprintf("on %d of the config's lines, %s", r.stale, otherModel))
	}
	if extra := len(standing.Notes) - maxNotes; extra > 0 {
		standing.Notes = append(standing.Notes[:maxNotes], fmt.Sprintf("and %d more", extra))
	}
	return standing
}
