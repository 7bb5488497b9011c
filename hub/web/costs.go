package web

import (
	"cmp"
	"net/http"
	"strconv"

	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/thresholds"
)

type costsRequest struct {
	estimate.Costs
	Reason string `json:"reason"`
}

func (s *server) setCosts(r *http.Request, request costsRequest) (estimate.Costs, error) {
	subject, _, err := s.subject(r)
	if err != nil {
		return request.Costs, err
	}
	return request.Costs, subject.SetCosts(r.Context(), s.Store, request.Costs, request.Reason, author(r))
}

// costField is one number of the costs form.
type costField struct {
	Name, Title, Help string
	Percent, Required bool
	value             *float64
	set               func(*float64)
}

// Value has at most ten digits, so that 7 % is not shown as 7.000000000000001.
func (f costField) Value() string {
	if f.value == nil {
		return ""
	}
	value := *f.value
	if f.Percent {
		value *= 100
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 10, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

type costGroup struct {
	Title  string
	Fields []costField
}

// costGroups lays the form over costs, both to show them and to change them.
func costGroups(c *estimate.Costs) []costGroup {
	cost := func(name tune.CostName, title, help string) costField {
		terms := c.Costs.Named(name)
		field := costField{Name: string(name), Title: title, Help: help, Required: name == tune.EscapeCost || name == tune.FalseAlarmCost, set: func(v *float64) {
			if *terms = nil; v != nil {
				*terms = tune.Flat(*v)
			}
		}}
		if *terms != nil {
			field.value = new(terms.Total())
		}
		return field
	}
	optional := func(name, title, help string, percent bool, at **float64) costField {
		return costField{Name: name, Title: title, Help: help, Percent: percent, value: *at, set: func(v *float64) { *at = v }}
	}
	missRate := costField{Name: "review_miss_rate", Title: "Reviewers miss, %", Help: "Of the defects that they look at.", Percent: true, set: func(v *float64) { c.Costs.ReviewMissRate = *cmp.Or(v, new(0.0)) }}
	if c.Costs.ReviewMissRate > 0 {
		missRate.value = new(c.Costs.ReviewMissRate)
	}
	return []costGroup{
		{"What one part costs", []costField{
			cost(tune.EscapeCost, "An escape", "A defect that ships."),
			cost(tune.FalseAlarmCost, "A false alarm", "A good part that is rejected."),
			cost(tune.ReviewCost, "A review", "Leave empty for one threshold."),
			cost(tune.CatchCost, "A catch", "A defect that is stopped."),
			cost(tune.InspectionCost, "An inspection", "If people looked at every part."),
			missRate,
		}},
		{"Limits, if there are any", []costField{
			optional("max_alarm_rate", "Alarms at most, %", "Of all parts.", true, &c.Limits.MaxAlarmRate),
			optional("max_review_rate", "Reviews at most, %", "Of all parts.", true, &c.Limits.MaxReviewRate),
			optional("min_precision", "Real alarms at least, %", "Of all alarms.", true, &c.Limits.MinPrecision),
			optional("max_escape_rate", "Escapes at most, %", "Of all defects.", true, &c.Limits.MaxEscapeRate),
		}},
		{"Prices, for what a false alarm costs as paid", []costField{
			optional("scrap", "Scrapping a part", "Disposition: scrap.", false, &c.Prices.Scrap),
			optional("rework", "Reworking a part", "Disposition: rework.", false, &c.Prices.Rework),
			optional("minute", "A minute at the line", "Of a person's time.", false, &c.Prices.Minute),
		}},
	}
}

type costsForm struct {
	estimate.Costs
	Groups   []costGroup
	Segments []string
}

// Form offers a sibling's costs to a rule that has none.
func (v thresholdsView) Form() costsForm {
	costs := v.Costs
	for _, sibling := range v.Siblings {
		costs = cmp.Or(costs, sibling.Costs)
	}
	costs = cmp.Or(costs, &estimate.Costs{})
	return costsForm{*costs, costGroups(costs), thresholds.Segments}
}

// costsForm leaves alone what was not changed, such as a cost of several terms from the API.
func (s *server) costsForm(r *http.Request) (string, error) {
	subject, _, err := s.subject(r)
	if err != nil {
		return "", err
	}
	f, costs := &fields{r: r}, cmp.Or(subject.Costs, &estimate.Costs{})
	for _, group := range costGroups(costs) {
		for _, field := range group.Fields {
			switch {
			case f.text(field.Name) == field.Value():
			case field.Percent:
				field.set(f.percentage(field.Name))
			default:
				field.set(f.number(field.Name))
			}
		}
	}
	if costs.Costs.Currency, costs.By = f.text("currency"), f.text("by"); f.err != nil {
		return "", f.err
	}
	_, err = s.setCosts(r, costsRequest{*costs, f.text("reason")})
	return rulePath(subject.RuleRef) + link("", r.URL.Query()), err
}
