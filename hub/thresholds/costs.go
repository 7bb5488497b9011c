package thresholds

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// SetCosts stores a subject's costs and limits, and logs that.
func (s Subject) SetCosts(ctx context.Context, in *store.Store, costs estimate.Costs, reason, by string) error {
	if err := costs.Validate(); err != nil {
		return err
	} else if costs.By != "" && !slices.Contains(Segments, costs.By) {
		return core.Invalidf("thresholds can differ by %s, and not by %.40q", strings.Join(Segments, ", "), costs.By)
	} else if err := CheckReason(reason); err != nil && reason != "" {
		return err
	}
	var parts []string
	for _, name := range tune.CostNames {
		if cost := *costs.Costs.Named(name); cost != nil {
			if slices.ContainsFunc(cost, func(t tune.Term) bool { return t.Share == 0 && t.Amount > 0 }) {
				return core.Invalidf(`a term of the %s cost has no share, and would count for nothing; write "share": 1 if it applies to every part`, name)
			}
			parts = append(parts, strings.ReplaceAll(string(name), "_", " ")+" "+strings.TrimSpace(pagekit.Figure(cost.Total())+" "+costs.Costs.Currency))
		}
	}
	for _, limit := range []struct {
		words string
		value *float64
	}{
		{"alarms at most", costs.Limits.MaxAlarmRate}, {"reviews at most", costs.Limits.MaxReviewRate},
		{"precision at least", costs.Limits.MinPrecision}, {"escapes at most", costs.Limits.MaxEscapeRate},
	} {
		if limit.value != nil {
			parts = append(parts, limit.words+" "+pagekit.Percent(*limit.value))
		}
	}
	summary := fmt.Sprintf("Costs on %s: %s", s.Station, strings.Join(parts, ", "))
	return in.SetCosts(ctx, s.RuleRef, costs, store.Change{Kind: store.CostsChange, Author: by, Rule: s.Rule, Summary: summary, Reason: reason})
}
