package tune

import (
	"math"
	"sort"
)

// Tolerance is how much dearer than the best alternative advice may become, and still stand. The
// very thresholds shift with every small change in a cost, but near the optimum that is worth nothing.
const Tolerance = 0.1

const (
	farthest = 100 // times, or one part in so many of, the cost given
	swing    = 1.5 // advice that falls within this factor of the cost given is not safe
)

// Sensitivity is the range of one cost over which the advice stands, the others staying as given.
type Sensitivity struct {
	Cost  CostName `json:"cost"`
	Value float64  `json:"value"`
	// Low and High are nil where the advice still stands a hundred times further on.
	Low  *Edge `json:"low"`
	High *Edge `json:"high"`
	// Swings asks for the cost to be found out.
	Swings bool `json:"swings"`
}

// Edge is where advice falls, and what is better beyond. UsePolicy after a gate means other thresholds.
type Edge struct {
	At   float64 `json:"at"`
	Then Option  `json:"then"`
}

// sensitivity takes the tallies of the policy and of its common thresholds alone. It searches only
// for common thresholds, and takes segments to gain as much over those as they do in the policy.
func (p problem) sensitivity(l ladder, advice Option, policy, common *tally) []Sensitivity {
	// regret is the cost of the advice over that of the best alternative.
	regret := func(p problem) (float64, Option) {
		best, lowest := UsePolicy, math.Inf(1)
		if cost := p.lowest(l); cost != nil {
			if lowest = *cost / 1000; policy != nil && p.cost(common) > 0 {
				lowest *= p.cost(policy) / p.cost(common)
			}
		}
		for _, anchor := range p.anchors() {
			if cost := p.anchorCost(anchor); !exceeds(cost, lowest) {
				best, lowest = anchor, cost
			}
		}
		advised := p.anchorCost(advice)
		if advice == UsePolicy {
			advised = p.cost(policy)
		}
		if advised <= lowest {
			return 1, best
		}
		return advised / lowest, best
	}
	// An anchor may be advised although a policy looks cheaper, for want of proof.
	now, _ := regret(p)
	found := []Sensitivity{}
	for _, name := range CostNames {
		s := Sensitivity{Cost: name, Value: p.Costs.Named(name).Total()}
		if s.Value == 0 {
			continue
		}
		// Regret is a line over a concave function, so once too large it stays so.
		edge := func(direction float64) *Edge {
			const steps = 1000
			at := func(step int) float64 { return s.Value * math.Pow(farthest, direction*float64(step)/steps) }
			step := sort.Search(steps, func(step int) bool {
				r, _ := regret(p.withCost(name, at(step)))
				return r > now*(1+Tolerance)
			})
			if step == steps {
				return nil
			}
			_, then := regret(p.withCost(name, at(step)))
			s.Swings = s.Swings || math.Pow(farthest, float64(step)/steps) < swing
			return &Edge{at(step), then}
		}
		s.Low, s.High = edge(-1), edge(1)
		found = append(found, s)
	}
	return found
}

// Slope says what it costs to set review_at wrong by a step in either direction, limits aside.
type Slope struct {
	Step     float64 `json:"step"`
	Stricter float64 `json:"stricter_per_1000"`
	Lenient  float64 `json:"more_lenient_per_1000"`
	// ErrStricter is set where the stricter side is the flatter one.
	ErrStricter bool `json:"err_stricter"`
	// Breaks lists the limits that a step to the flatter side would break.
	Breaks []Limit `json:"breaks"`
}

// slope steps by a tenth of the span that most scores lie in.
func (p problem) slope(l ladder, best cut) *Slope {
	step := (p.quantile(defect, 0.9) - p.quantile(good, 0.1)) / 10
	if step <= 0 {
		return nil
	}
	moved := func(by float64) *tally {
		to := float64(l.threshold(best.alarm)) + by
		c := cut{alarm: sort.Search(len(l)-1, func(i int) bool { return l[i+1].lowest < to })}
		if c.reject = c.alarm; p.two {
			c.reject = min(c.alarm, best.reject)
		}
		return new(l.tally(c))
	}
	now, stricter, lenient := p.cost(new(l.tally(best))), moved(-step), moved(step)
	s := &Slope{Step: step, Stricter: 1000 * (p.cost(stricter) - now), Lenient: 1000 * (p.cost(lenient) - now), Breaks: p.broken(lenient)}
	if s.ErrStricter = s.Stricter <= s.Lenient; s.ErrStricter {
		s.Breaks = p.broken(stricter)
	}
	return s
}
