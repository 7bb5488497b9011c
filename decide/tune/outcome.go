package tune

import "andon/decide/tune/interval"

// Outcome is what a policy does to the rows, weighted to the line.
type Outcome struct {
	// These four add up to all parts.
	Caught      float64 `json:"caught"`
	Escaped     float64 `json:"escaped"`
	FalseAlarms float64 `json:"false_alarms"` // good parts rejected
	Passed      float64 `json:"passed"`       // good parts shipped, after a review or without

	Reviewed float64 `json:"reviewed"`
	Rejected float64 `json:"rejected"`

	CostPer1000 interval.Estimate `json:"cost_per_1000"`
	// Bill divides that cost into escapes, false alarms, catches, reviews and waiting.
	Bill map[CostName]float64 `json:"bill_per_1000"`

	Recall            interval.Estimate `json:"recall"`
	EscapeRate        interval.Estimate `json:"escape_rate"`
	EscapeRateBound   float64           `json:"escape_rate_bound"` // one-sided; what MaxEscapeRate limits
	EscapesPerMillion float64           `json:"escapes_per_million_shipped"`
	Precision         interval.Estimate `json:"precision"` // over all alarms
	Lift              float64           `json:"lift"`
	AlarmRate         interval.Estimate `json:"alarm_rate"`
	ReviewRate        float64           `json:"review_rate"`
	// Accuracy means something only beside AccuracyOfPassingAll.
	Accuracy             float64 `json:"accuracy"`
	AccuracyOfPassingAll float64 `json:"accuracy_of_passing_all"`

	Queue  *Load   `json:"queue,omitempty"`
	Breaks []Limit `json:"breaks"`
}

func (p *problem) outcome(t *tally) Outcome {
	parts, defects, miss := t.parts(), t.class(defect).sum, p.Costs.missRate()
	o := Outcome{
		Escaped:     t[defect][pass].sum + miss*t[defect][review].sum,
		Caught:      t[defect][reject].sum + (1-miss)*t[defect][review].sum,
		FalseAlarms: t[good][reject].sum,
		Passed:      t[good][pass].sum + t[good][review].sum,
		Reviewed:    t.verdict(review),
		Rejected:    t.verdict(reject),
		Breaks:      p.broken(t),
	}
	if !p.two {
		o.FalseAlarms, o.Passed = t.flagged(good).sum, t[good][pass].sum
	}
	looks := p.looks(t) / parts
	o.CostPer1000 = p.per1000(t, p.price, p.waiting(looks))
	o.Bill = map[CostName]float64{
		EscapeCost:     1000 * o.Escaped / parts * p.Costs.Escape.Total(),
		FalseAlarmCost: 1000 * o.FalseAlarms / parts * p.Costs.FalseAlarm.Total(),
		CatchCost:      1000 * o.Caught / parts * p.Costs.Catch.Total(),
		ReviewCost:     1000 * o.Reviewed / parts * p.Costs.Review.Total(),
		WaitingCost:    1000 * p.waiting(looks),
	}
	if p.Costs.Queue != nil {
		o.Queue = new(p.load(looks))
	}
	o.Recall, o.Precision, o.AlarmRate = p.shares(t)
	o.EscapeRate, o.EscapeRateBound = o.Recall.Complement(), p.escapeBound(t)
	o.EscapesPerMillion = 1e6 * ratio(o.Escaped, o.Escaped+o.Passed)
	o.Lift = o.Precision.Value * parts / defects
	o.ReviewRate = o.Reviewed / parts
	o.Accuracy, o.AccuracyOfPassingAll = (o.Caught+o.Passed)/parts, 1-defects/parts
	return o
}

// per1000 adds an amount for each part that is taken as certain.
func (p *problem) per1000(t *tally, price prices, certain float64) interval.Estimate {
	e := p.mean(t, price)
	return interval.Estimate{Value: e.Value + certain, Low: e.Low + certain, High: e.High + certain}.Times(1000)
}

func (p *problem) shares(t *tally) (recall, precision, alarmRate interval.Estimate) {
	within := p.counts(t, p.clumping.within)
	d, miss := within[defect], p.Costs.missRate()
	recall = interval.Share(d[reject].Plus(d[review].Times(1-miss)), d[pass].Plus(d[review].Times(miss)))

	counts := p.counts(t, p.clumping.overall)
	if p.rateKnown {
		counts = within
	}
	var flagged [classes]interval.Count
	for class, c := range counts {
		flagged[class] = c[review].Plus(c[reject])
		if p.rateKnown && flagged[class].Sum > 0 {
			flagged[class] = flagged[class].Within(flagged[class].Plus(c[pass]))
		}
	}
	alarms := prices{good: {0, 1, 1}, defect: {0, 1, 1}}
	return recall, interval.Share(flagged[defect], flagged[good]), p.mean(t, alarms)
}

// saving is what a policy saves against an anchor, per 1,000 parts. Both are priced on the same
// rows, so what they have in common adds no uncertainty.
func (p *problem) saving(t *tally, anchor Option) interval.Estimate {
	return p.per1000(t, p.Costs.anchorPrices(anchor).minus(p.price), p.anchorWaiting(anchor)-p.waiting(p.looks(t)/t.parts()))
}

// allowFor widens the intervals of a policy, since the rows that chose it flatter it. The held-out
// figures err the other way, having come from fewer rows and several thresholds; in simulation,
// going halfway covers the truth about 96 times in 100, and going all the way only adds width.
func (o *Outcome) allowFor(heldOut Outcome) {
	o.CostPer1000 = o.CostPer1000.Toward(heldOut.CostPer1000)
	o.Recall = o.Recall.Toward(heldOut.Recall)
	o.EscapeRate = o.Recall.Complement()
	o.Precision = o.Precision.Toward(heldOut.Precision)
	o.AlarmRate = o.AlarmRate.Toward(heldOut.AlarmRate)
}
