package tune

import (
	"math"

	"andon/decide/tune/interval"
)

// problem prices tallies of the whole sample and holds them to the limits.
type problem struct {
	Question
	*sample
	price prices
	two   bool
}

func newProblem(s *sample, q Question) problem {
	return problem{q, s, q.Costs.prices(), q.Costs.TwoThresholds()}
}

// withCost is the same problem with one cost changed.
func (p problem) withCost(name CostName, amount float64) problem {
	*p.Costs.Named(name) = Flat(amount)
	return newProblem(p.sample, p.Question)
}

// withLimit is the same problem with one limit changed or, by nil, removed. The value of QueueLoad
// is the number of reviewers.
func (p problem) withLimit(limit Limit, value *float64) problem {
	switch {
	case limit != QueueLoad:
		*p.Limits.field(limit) = value
	case value == nil:
		p.Costs.Queue = nil
	default:
		queue := *p.Costs.Queue
		queue.Reviewers = int(*value)
		p.Costs.Queue = &queue
	}
	return p
}

// looks is the number of parts that a person has to look at.
func (p *problem) looks(t *tally) float64 {
	if p.two {
		return t.verdict(review)
	}
	return t.alarms()
}

// load is the queue's, when a share of all parts joins it.
func (p *problem) load(share float64) Load {
	if p.Costs.Queue == nil {
		return Load{}
	}
	return p.Costs.Queue.At(share * p.PartsPerHour)
}

// waiting is what the queue adds to the cost of the average part. An overloaded queue has no mean
// wait; it is refused instead.
func (p *problem) waiting(share float64) float64 {
	if p.Costs.Queue == nil {
		return 0
	}
	return share * p.load(share).WaitMinutes * p.Costs.Queue.WaitPerMinute
}

// cost is for the average part.
func (p *problem) cost(t *tally) float64 {
	parts := t.parts()
	return p.price.of(t)/parts + p.waiting(p.looks(t)/parts)
}

func (p *problem) anchorCost(anchor Option) float64 {
	price := p.Costs.anchorPrices(anchor)
	return price.of(&tally{{p.total[good]}, {p.total[defect]}})/p.parts() + p.anchorWaiting(anchor)
}

func (p *problem) anchorWaiting(anchor Option) float64 {
	if anchor == InspectAll {
		return p.waiting(1)
	}
	return 0
}

// canInspectAll is false where the question says that nobody can look at every part.
func (p *problem) canInspectAll() bool { return p.Limits.MaxReviewRate == nil && !p.load(1).Overloaded }

// anchors are those that count against a gate.
func (p *problem) anchors() []Option {
	if p.canInspectAll() {
		return []Option{NoInspection, InspectAll}
	}
	return []Option{NoInspection}
}

func (p *problem) breaks(limit Limit, t *tally) bool {
	if limit == QueueLoad {
		return p.load(p.looks(t) / t.parts()).Overloaded
	}
	value := *p.Limits.field(limit)
	switch {
	case value == nil:
		return false
	case limit == MaxAlarmRate:
		return exceeds(t.alarms(), *value*t.parts())
	case limit == MaxReviewRate:
		return exceeds(p.looks(t), *value*t.parts())
	case limit == MinPrecision:
		return exceeds(*value*t.alarms(), t.flagged(defect).sum)
	default:
		return exceeds(p.escapeBound(t), *value)
	}
}

func (p *problem) broken(t *tally) []Limit {
	broken := []Limit{}
	for _, limit := range p.limits() {
		if p.breaks(limit, t) {
			broken = append(broken, limit)
		}
	}
	return broken
}

// limits lists those that apply.
func (p *problem) limits() (set []Limit) {
	for _, limit := range shareLimits {
		if *p.Limits.field(limit) != nil {
			set = append(set, limit)
		}
	}
	if p.Costs.Queue != nil {
		set = append(set, QueueLoad)
	}
	return set
}

// escapeBound is the one-sided 95 % upper bound of the escape rate.
func (p *problem) escapeBound(t *tally) float64 { return p.withMisses(p.passBound(t), t) }

// passBound bounds the share of defects that pass unseen.
func (p *problem) passBound(t *tally) float64 {
	c := p.counts(t, p.clumping.within)[defect]
	return interval.Bound(c[pass], c[review].Plus(c[reject]))
}

// withMisses adds the defects that reviewers miss. A defect escapes if it passes, or at the miss
// rate if it is anything but rejected. That second share gets the widest margin that any share can
// need, which keeps the bound falling as more is rejected; the search relies on that.
func (p *problem) withMisses(passBound float64, t *tally) float64 {
	miss := p.Costs.missRate()
	if miss == 0 {
		return passBound
	}
	all := t.class(defect)
	margin := interval.OneSidedZ * 0.5 * math.Sqrt(all.squares*p.clumping.within[defect]) / all.sum
	return (1-miss)*passBound + miss*min(1, 1-t[defect][reject].sum/all.sum+margin)
}
