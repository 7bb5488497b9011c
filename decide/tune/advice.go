package tune

import "slices"

// Reason says why a model is not advised as a gate.
type Reason string

// The reasons, in the order in which they are tried.
const (
	Infeasible    Reason = "infeasible"      // no thresholds meet the limits
	AnchorCheaper Reason = "anchor_cheaper"  // Report.Advice costs no more
	AtBoundary    Reason = "boundary"        // see Report.Boundary
	TooFewRows    Reason = "too_few_rows"    // of either class, to test the choice
	Uncertain     Reason = "within_interval" // the saving out of sample may be none
)

// MinRows is the fewest rows of each class on which a gate is advised.
const MinRows = 10

func (p *problem) advise(r *Report) {
	cheapest := func(options ...Option) Option {
		return slices.MinFunc(options, func(a, b Option) int {
			if exceeds(r.CostPer1000[a], r.CostPer1000[b]) {
				return 1
			} else if exceeds(r.CostPer1000[b], r.CostPer1000[a]) {
				return -1
			}
			return 0
		})
	}
	r.Advice, r.Cheapest = cheapest(p.anchors()...), cheapest(NoInspection, InspectAll)
	if r.Feasible {
		r.Cheapest = cheapest(r.Cheapest, UsePolicy)
	}
	switch {
	case !r.Feasible:
		r.Reason = Infeasible
	case cheapest(r.Advice, UsePolicy) != UsePolicy:
		r.Reason = AnchorCheaper
	case r.Boundary != nil:
		r.Reason = AtBoundary
	case r.OutOfSample == nil || min(p.rows[good], p.rows[defect]) < MinRows:
		r.Reason = TooFewRows
	case slices.ContainsFunc(p.anchors(), func(anchor Option) bool { return r.OutOfSample.Saving[anchor].Low <= 0 }):
		r.Reason = Uncertain
	default:
		r.Gate, r.Advice = true, UsePolicy
	}
}

// Boundary marks an optimum that hardly uses the model, which means that a real limit is missing.
type Boundary struct {
	// FlagsAll is false where it flags nearly nothing.
	FlagsAll bool  `json:"flags_nearly_everything"`
	Missing  Limit `json:"likely_limit"`
}

// With rare defects a low alarm rate is normal, so "nearly nothing" is judged on the defects.
const (
	nearlyAll     = 0.9  // of the good parts
	nearlyNothing = 0.05 // of the defects
)

func (p *problem) boundary(t *tally) *Boundary {
	switch {
	case t.flagged(defect).sum <= nearlyNothing*p.total[defect].sum:
		return &Boundary{Missing: MaxEscapeRate}
	case t.flagged(good).sum < nearlyAll*p.total[good].sum:
		return nil
	case p.two:
		return &Boundary{true, MaxReviewRate}
	default:
		return &Boundary{true, MaxAlarmRate}
	}
}

// Crossover is the price of inspecting one part above which the policy beats inspecting everything.
type Crossover struct {
	Cost          CostName `json:"cost"` // which of the costs that price is
	At            float64  `json:"at"`
	Now           float64  `json:"now"`
	ShareOfEscape float64  `json:"share_of_escape"`
}

// crossover holds the thresholds still. Where the policy pays the same price for its own looks,
// those grow dearer too.
func (p *problem) crossover(t *tally) *Crossover {
	name := p.Costs.lookCost()
	lead := func(amount float64) float64 {
		changed := p.withCost(name, amount)
		return changed.anchorCost(InspectAll) - changed.cost(t)
	}
	far := 1 + p.Costs.Escape.Total()
	slope := (lead(far) - lead(0)) / far
	if slope < 1e-9 {
		return nil
	}
	at := max(0, -lead(0)/slope)
	return &Crossover{name, at, p.Costs.Named(name).Total(), ratio(at, p.Costs.Escape.Total())}
}

// Dominant is the largest item on the policy's bill.
type Dominant struct {
	Cost  CostName `json:"cost"`
	Share float64  `json:"share"`
}

func dominant(o Outcome) *Dominant {
	if o.CostPer1000.Value == 0 {
		return nil
	}
	largest := WaitingCost
	for _, name := range CostNames {
		if o.Bill[name] > o.Bill[largest] {
			largest = name
		}
	}
	return &Dominant{largest, o.Bill[largest] / o.CostPer1000.Value}
}
