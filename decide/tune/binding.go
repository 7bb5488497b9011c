package tune

import (
	"math"
	"slices"
	"sort"

	"andon/decide/tune/interval"
)

// Binding is a limit that stands in the way of a cheaper policy, or of any.
type Binding struct {
	Limit Limit `json:"limit"`
	// Value is the limit; for QueueLoad, the number of reviewers.
	Value float64 `json:"value"`
	// Loosened is a step looser. Where no policy meets the limits, it is the nearest value at which one does.
	Loosened float64 `json:"loosened"`
	// The costs of the best policy with the limit loosened and removed; nil where there is still none.
	CostLoosened *float64 `json:"cost_per_1000_loosened"`
	CostRemoved  *float64 `json:"cost_per_1000_removed"`
	// Saving is that of loosening it, where there was a policy before.
	Saving float64 `json:"saving_per_1000"`
}

// looserBy is the step by which a limit is loosened, as a share of its value.
const looserBy = 0.2

// lowest is the cost per 1,000 of the best policy, or nil.
func (p problem) lowest(l ladder) *float64 {
	c, ok := p.search(l, tally{})
	if !ok {
		return nil
	}
	return new(1000 * p.cost(new(l.tally(c))))
}

func (p problem) binding(l ladder) []Binding {
	all, binding := []Binding{}, []Binding{}
	if len(p.limits()) == 0 {
		return binding
	}
	now, free := p.lowest(l), p
	for _, limit := range p.limits() {
		b, without := Binding{Limit: limit}, p.withLimit(limit, nil)
		best, found := without.search(l, tally{})
		if found {
			b.CostRemoved = new(1000 * without.cost(new(l.tally(best))))
		}
		b.Value, b.Loosened = p.loosen(limit)
		if now == nil && found {
			b.Loosened = p.nearestFeasible(l, limit, b.Value)
		}
		if b.CostLoosened = p.withLimit(limit, &b.Loosened).lowest(l); now != nil && b.CostLoosened != nil {
			b.Saving = max(0, *now-*b.CostLoosened)
		}
		if all = append(all, b); found && p.breaks(limit, new(l.tally(best))) {
			binding = append(binding, b)
		}
		free = free.withLimit(limit, nil)
	}
	if len(binding) > 0 {
		return binding
	}
	// Limits can bind together, so that removing one of them gains nothing.
	best, _ := free.search(l, tally{})
	return slices.DeleteFunc(all, func(b Binding) bool { return !p.breaks(b.Limit, new(l.tally(best))) })
}

func (p problem) loosen(limit Limit) (value, loosened float64) {
	if limit == QueueLoad {
		value = float64(p.Costs.Queue.Reviewers)
		return value, value + 1
	}
	if value = **p.Limits.field(limit); limit == MinPrecision {
		return value, value * (1 - looserBy)
	}
	return value, min(1, max(value*(1+looserBy), value+0.001))
}

// nearestFeasible moves a limit in tenths of a per cent, or by whole reviewers.
func (p problem) nearestFeasible(l ladder, limit Limit, from float64) float64 {
	at := func(step int) float64 {
		switch limit {
		case QueueLoad:
			return from + float64(step)
		case MinPrecision:
			return max(0, (math.Floor(from*1000)-float64(step))/1000)
		default:
			return min(1, (math.Ceil(from*1000)+float64(step))/1000)
		}
	}
	return at(sort.Search(1000, func(step int) bool { return p.withLimit(limit, new(at(step))).lowest(l) != nil }))
}

// Evidence says how many labelled defects a limit on escapes calls for.
type Evidence struct {
	// MoreToShow is how many more it takes to show the limit at all, even if the model flags every one.
	MoreToShow int `json:"more_defects_to_show"`
	// MoreToRelax is how many more would show it for the policy that is cheapest without the
	// limit, if that policy's escape rate stays as it is. It is 0 where that is shown already, or
	// where that policy's own escape rate is above the limit.
	MoreToRelax int `json:"more_defects_to_relax"`
}

func (p problem) evidence(l ladder, feasible bool) *Evidence {
	if p.Limits.MaxEscapeRate == nil {
		return nil
	}
	e := &Evidence{}
	if !feasible {
		e.MoreToShow = p.moreDefects(l.tally(cut{len(l) - 1, len(l) - 1}))
	}
	if c, ok := p.withLimit(MaxEscapeRate, nil).search(l, tally{}); ok {
		e.MoreToRelax = p.moreDefects(l.tally(c))
	}
	return e
}

// moreDefects is 0 where no number would do. Rows that are added share the weight of those there.
func (p problem) moreDefects(t tally) int {
	const most = 10_000_000
	c := p.counts(&t, p.clumping.within)[defect]
	return sort.Search(most, func(more int) bool {
		shrink := float64(p.rows[defect]) / float64(p.rows[defect]+more)
		finer := func(c interval.Count) interval.Count {
			return interval.Count{Sum: c.Sum, Variance: c.Variance * shrink, Unseen: c.Unseen * shrink}
		}
		grown := t
		for verdict := range verdicts {
			grown[defect][verdict].squares *= shrink
		}
		bound := interval.Bound(finer(c[pass]), finer(c[review].Plus(c[reject])))
		return !exceeds(p.withMisses(bound, &grown), *p.Limits.MaxEscapeRate)
	}) % most
}
