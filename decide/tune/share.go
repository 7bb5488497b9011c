package tune

import (
	"math"
	"slices"
)

// allocation is a plan with the tally of each segment under it.
type allocation struct {
	plan    plan
	tallies []tally
}

func (a allocation) clone() allocation {
	return allocation{slices.Clone(a.plan), slices.Clone(a.tallies)}
}

func (a allocation) set(segment int, l ladder, c cut) {
	a.plan[segment], a.tallies[segment] = l.thresholds(c), l.tally(c)
}

// without sums the tallies of all segments but one; -1 leaves out none.
func (a allocation) without(segment int) (sum tally) {
	for i, t := range a.tallies {
		if i != segment {
			sum = sum.plus(t)
		}
	}
	return sum
}

// share finds thresholds for the own segments, such that all segments together meet the limits.
// It starts from the common thresholds, so its plan is never dearer than they are. Under a limit
// it is a knapsack problem, and the plan is close to the best but not proven to be it.
func (p problem) share(s segments, own []bool, c choice, resolution int) plan {
	best := allocation{slices.Repeat(plan{c.common}, len(own)), make([]tally, len(own))}
	if !slices.Contains(own, true) {
		return best.plan
	}
	outlines := make([]ladder, len(own))
	for i, points := range s.points {
		for _, point := range points {
			if c.choose.has(point.fold) {
				best.tallies[i].count(point, c.common)
			}
		}
		for class, by := range c.factor {
			for verdict := range verdicts {
				m := &best.tallies[i][class][verdict]
				m.sum, m.squares = m.sum*by, m.squares*by
			}
		}
		if own[i] {
			outlines[i] = newLadder(points, c.choose, s.rows[i], segmentResolution)
			outlines[i].scale(c.factor)
		}
	}
	for _, limit := range p.limits() {
		if a, ok := p.ration(best, outlines, limit); ok && p.cost(new(a.without(-1))) < p.cost(new(best.without(-1))) {
			best = a
		}
	}
	// Each segment in turn now takes the best that the others leave room for.
	for i, l := range outlines {
		if own[i] && resolution != segmentResolution {
			l = newLadder(s.points[i], c.choose, s.rows[i], resolution)
			l.scale(c.factor)
		}
		rest := best.without(i)
		if found, ok := p.search(l, rest); ok && exceeds(p.cost(new(best.without(-1))), p.cost(new(l.tally(found).plus(rest)))) {
			best.set(i, l, found)
		}
	}
	return best.plan
}

// ration charges every segment the same toll for what a limit makes scarce, and looks for the
// lowest toll at which all limits hold. Capacity then goes where it saves the most.
func (p problem) ration(start allocation, ladders []ladder, limit Limit) (best allocation, found bool) {
	free := p
	free.Limits, free.Costs.Queue = Limits{}, nil
	use := p.use(limit)
	typical := p.Costs.Escape.Total() + p.Costs.FalseAlarm.Total()
	low, high := -20.0, 10.0 // powers of two of the typical cost
	for range 12 {
		middle := (low + high) / 2
		for class := range classes {
			for verdict := range verdicts {
				free.price[class][verdict] = p.price[class][verdict] + typical*math.Exp2(middle)*use[class][verdict]
			}
		}
		a := start.clone()
		for i, l := range ladders {
			if c, ok := free.search(l, tally{}); ok {
				a.set(i, l, c)
			}
		}
		total := a.without(-1)
		if p.breaks(limit, &total) {
			low = middle
			continue
		}
		if high = middle; len(p.broken(&total)) == 0 {
			best, found = a, true
		}
	}
	return best, found
}

// use is how much of a limit's room one part takes up.
func (p problem) use(limit Limit) prices {
	switch {
	case limit == MaxEscapeRate:
		return prices{defect: {1, p.Costs.missRate(), 0}}
	case limit == MinPrecision:
		needed := *p.Limits.MinPrecision
		return prices{good: {0, needed, needed}, defect: {0, needed - 1, needed - 1}}
	case limit != MaxAlarmRate && p.two:
		return prices{good: {0, 1, 0}, defect: {0, 1, 0}}
	default:
		return prices{good: {0, 1, 1}, defect: {0, 1, 1}}
	}
}
