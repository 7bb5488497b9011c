package thresholds

import (
	"cmp"
	"context"
	"fmt"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// Consent is a person's word that a change may end a rule's lines for single classes, SKUs or
// shifts. Those are often the strictest, so they never end by oversight.
type Consent struct {
	EndLines bool `json:"end_further_lines,omitempty"`
}

// CheckLines refuses a policy that would end such lines without consent. With it, it returns words for the log.
func (c Consent) CheckLines(ctx context.Context, s *store.Store, stations []string, rule string, next decide.RulePolicy) (note string, err error) {
	for _, name := range stations {
		station, old, err := Wanted(ctx, s, store.RuleRef{Station: name, Rule: rule})
		if err != nil {
			return "", err
		}
		lines := ending(station.Status.Rules[rule], old, next)
		if lines > 0 && !c.EndLines {
			return "", core.Invalidf(`on station %s, the rule has %s for single classes, SKUs or shifts, which this would end; if that is meant, tick the box or send "end_further_lines"`, name, pagekit.Plural(int64(lines), "line"))
		} else if lines > 0 {
			note = ", ending lines for single classes, SKUs or shifts"
		}
	}
	return note, nil
}

func ending(running wire.RuleStatus, old, next decide.RulePolicy) (lines int) {
	replaced := running.Model
	for _, sku := range running.SKUModels {
		if sku.Model == next.Model {
			replaced = sku.Model
		}
	}
	conditions := func(l decide.Line) string { return fmt.Sprintf("%q %q", l.Class, l.Context) }
	kept := map[string]bool{}
	for _, line := range next.Lines() {
		kept[conditions(line)] = true
	}
	for _, line := range old.Lines() {
		holdsTheModel := replaced != running.Model && line.Class == "" && len(line.Context) == 1 && line.Context[core.SKU] != ""
		if cmp.Or(line.Model, running.Model) == replaced && !kept[conditions(line)] && !holdsTheModel {
			lines++
		}
	}
	if old.Thresholds == nil && replaced == running.Model { // the config's own still apply
		return max(lines, running.FurtherLines)
	}
	return lines
}
