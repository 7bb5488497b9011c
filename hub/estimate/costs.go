package estimate

import (
	"andon/decide/tune"
	"andon/decide/tune/interval"
	"andon/internal/core"
)

// Costs are what an engineer enters for a rule: the question that `tune` answers, and the prices
// of what is done with a false alarm.
type Costs struct {
	tune.Question
	Prices Prices `json:"prices"`
}

// Prices turn recorded dispositions and times into money.
type Prices struct {
	Scrap  *float64 `json:"scrap,omitempty"`
	Rework *float64 `json:"rework,omitempty"`
	Minute *float64 `json:"minute,omitempty"` // of a person's time at the line
}

// Validate returns a core.ErrInvalid.
func (c Costs) Validate() error {
	for _, price := range []*float64{c.Prices.Scrap, c.Prices.Rework, c.Prices.Minute} {
		if price != nil && !(*price >= 0 && *price <= 1e15) {
			return core.Invalidf("a price is %v; it must be a number from 0 to 1e15", *price)
		}
	}
	if len(c.Costs.Currency) > 20 {
		return core.Invalidf("the currency is a short name or a sign, such as EUR")
	}
	return c.Question.Validate()
}

// Bill is the cost per 1,000 parts of the verdicts as they were, beside that of the two anchors.
type Bill struct {
	Currency     string            `json:"currency,omitempty"`
	Policy       interval.Estimate `json:"policy"`
	NoInspection float64           `json:"no_inspection"`
	InspectAll   float64           `json:"inspect_all"`
}

// bill prices as `tune` does, without the waiting at a review queue.
func (c Costs) bill(pass, review, reject split) Bill {
	k := c.Costs
	var total, good, defects float64
	var terms []interval.Term // the number with each verdict is known, so only the defects' surcharge is uncertain
	for _, lane := range []struct {
		split
		verdict core.Verdict
	}{{pass, core.Pass}, {review, core.Review}, {reject, core.Reject}} {
		ofGood, ofDefect := k.Price(core.Good, lane.verdict), k.Price(core.Defect, lane.verdict)
		total += lane.good.Sum*ofGood + lane.defect.Sum*ofDefect
		good, defects = good+lane.good.Sum, defects+lane.defect.Sum
		terms = append(terms, interval.Term{Count: lane.known(lane.defect), Price: ofDefect - ofGood})
	}
	below, above := interval.Margins(terms)
	per1000 := 1000 / (good + defects)
	under := func(anchor tune.Option) float64 {
		return per1000 * (good*k.AnchorPrice(core.Good, anchor) + defects*k.AnchorPrice(core.Defect, anchor))
	}
	return Bill{
		Currency:     k.Currency,
		Policy:       interval.Estimate{Value: total, Low: max(total-below, 0), High: total + above}.Times(per1000),
		NoInspection: under(tune.NoInspection),
		InspectAll:   under(tune.InspectAll),
	}
}

// Handling sums up false alarms that were dealt with in one way.
type Handling struct {
	Disposition string
	// Billed ones have a recorded cost, which sums to Paid.
	Billed        bool
	N             int64
	Seconds, Paid float64
}

// Paid is what a false alarm has cost on average, among the Cases whose handling can be priced.
type Paid struct {
	Each  float64 `json:"each"`
	Cases int64   `json:"cases"`
}

// AsPaid takes a recorded cost as it is, and prices the others by their disposition and the time
// spent. It is nil where nothing can be priced.
func (p Prices) AsPaid(handled []Handling) *Paid {
	var total float64
	var cases int64
	for _, h := range handled {
		price := map[string]*float64{"scrap": p.Scrap, "rework": p.Rework}[h.Disposition]
		if h.Disposition == "release" && p.Minute != nil {
			price = new(0.0)
		}
		switch {
		case h.Billed:
			total += h.Paid
		case price == nil:
			continue
		case p.Minute != nil:
			total += float64(h.N)**price + h.Seconds/60**p.Minute
		default:
			total += float64(h.N) * *price
		}
		cases += h.N
	}
	if cases == 0 {
		return nil
	}
	return &Paid{total / float64(cases), cases}
}
