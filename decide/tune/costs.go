package tune

import (
	"errors"
	"fmt"
)

// Costs says what each outcome costs for one part. There are no defaults.
type Costs struct {
	Currency   string `json:"currency,omitempty"`
	Escape     Cost   `json:"escape"`
	FalseAlarm Cost   `json:"false_alarm"`
	Catch      Cost   `json:"catch,omitempty"`
	// Review, if given, asks for two thresholds.
	Review Cost `json:"review,omitempty"`
	// Inspection, if given, is the price of a look when every part is inspected.
	Inspection Cost `json:"inspection,omitempty"`
	// ReviewMissRate is the share of defects that a person looks at and lets pass.
	ReviewMissRate float64 `json:"review_miss_rate"`
	Queue          *Queue  `json:"queue,omitempty"`
}

// Cost is a sum of terms. Nil means that it was not given.
type Cost []Term

// Term is one component of a cost.
type Term struct {
	Name   string  `json:"name,omitempty"`
	Amount float64 `json:"amount"`
	Share  float64 `json:"share"` // of the parts that take this path; 1 for all
	// Working shows how the amount came about, as in "2 min at 0.40".
	Working string `json:"working,omitempty"`
	Source  string `json:"source,omitempty"`
}

// Flat is a cost of one term.
func Flat(amount float64) Cost { return Cost{{Amount: amount, Share: 1}} }

// Total is the expected cost for one part.
func (c Cost) Total() (total float64) {
	for _, term := range c {
		total += term.Amount * term.Share
	}
	return total
}

// CostName names one of the Costs.
type CostName string

// The costs. Waiting is what the review queue adds.
const (
	EscapeCost     CostName = "escape"
	FalseAlarmCost CostName = "false_alarm"
	CatchCost      CostName = "catch"
	ReviewCost     CostName = "review"
	InspectionCost CostName = "inspection"
	WaitingCost    CostName = "waiting"
)

// CostNames lists the costs that Named knows.
var CostNames = []CostName{EscapeCost, FalseAlarmCost, CatchCost, ReviewCost, InspectionCost}

// Named returns the field for one of CostNames.
func (c *Costs) Named(name CostName) *Cost {
	switch name {
	case EscapeCost:
		return &c.Escape
	case FalseAlarmCost:
		return &c.FalseAlarm
	case CatchCost:
		return &c.Catch
	case ReviewCost:
		return &c.Review
	default:
		return &c.Inspection
	}
}

// TwoThresholds reports whether parts can go to review.
func (c Costs) TwoThresholds() bool { return c.Review != nil }

func (c Costs) validate() error {
	if c.Escape == nil || c.FalseAlarm == nil {
		return errors.New("the cost of an escape and that of a false alarm are both needed; there are no defaults")
	}
	for _, name := range CostNames {
		for _, term := range *c.Named(name) {
			if !isAmount(term.Amount) {
				return badAmount(fmt.Sprintf("the %s cost", name), term.Amount)
			}
			if !isShare(term.Share) {
				return fmt.Errorf("the %s cost has a share of %v; it must be from 0 to 1, such as 0.3 or 30%%", name, term.Share)
			}
		}
	}
	switch {
	case !isShare(c.ReviewMissRate):
		return fmt.Errorf("the review miss rate is %v; it must be a share from 0 to 1, such as 0.05 or 5%%", c.ReviewMissRate)
	case c.ReviewMissRate > 0 && c.Review == nil && c.Inspection == nil:
		return errors.New("a review miss rate applies to parts that people look at; give a review cost or an inspection cost too")
	case c.Queue != nil:
		return c.Queue.validate()
	}
	return nil
}

// prices holds the cost of one part, by class and verdict.
type prices [classes][verdicts]float64

// prices treats a review as any other alarm where reviews have no cost of their own.
func (c Costs) prices() prices {
	escape, falseAlarm, catch := c.Escape.Total(), c.FalseAlarm.Total(), c.Catch.Total()
	p := prices{good: {0, falseAlarm, falseAlarm}, defect: {escape, catch, catch}}
	if c.TwoThresholds() {
		p[good][review] = c.Review.Total()
		p[defect][review] = c.Review.Total() + c.lookedAt()
	}
	return p
}

// lookedAt is what a defect costs once a person has it in hand.
func (c Costs) lookedAt() float64 {
	return c.ReviewMissRate*c.Escape.Total() + (1-c.ReviewMissRate)*c.Catch.Total()
}

// missRate is the share of reviewed defects that escape under a policy.
func (c Costs) missRate() float64 {
	if c.TwoThresholds() {
		return c.ReviewMissRate
	}
	return 0
}

// lookCost names the cost that prices a look when every part is inspected.
func (c Costs) lookCost() CostName {
	switch {
	case c.Inspection != nil:
		return InspectionCost
	case c.TwoThresholds():
		return ReviewCost
	default:
		return FalseAlarmCost
	}
}

// anchorPrices ignore the verdict, so they can be laid over any tally of all parts.
func (c Costs) anchorPrices(anchor Option) prices {
	ofGood, ofDefect := 0.0, c.Escape.Total()
	if anchor == InspectAll {
		ofGood, ofDefect = c.Named(c.lookCost()).Total(), c.lookedAt()
		if c.TwoThresholds() {
			ofDefect += ofGood
		}
	}
	return prices{good: {ofGood, ofGood, ofGood}, defect: {ofDefect, ofDefect, ofDefect}}
}

func (p prices) minus(other prices) prices {
	for class := range classes {
		for verdict := range verdicts {
			p[class][verdict] -= other[class][verdict]
		}
	}
	return p
}

func (p *prices) of(t *tally) (cost float64) {
	for class := range classes {
		for verdict := range verdicts {
			cost += p[class][verdict] * t[class][verdict].sum
		}
	}
	return cost
}
