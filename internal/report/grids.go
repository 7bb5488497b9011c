package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"andon/decide/tune"
	"andon/internal/pagekit"
)

// option is one line of the comparison of costs.
type option struct {
	Name, Cost, Note string
	Advised          bool
	Width            float64 // of its bar, in per cent
}

func (t teller) options() (options []option) {
	var dearest float64
	add := func(name string, cost float64, advised bool, notes ...string) {
		options, dearest = append(options, option{name, t.money(cost), strings.Join(sentences(notes...), "; "), advised, cost}), max(dearest, cost)
	}
	when := func(holds bool, note string) string {
		if holds {
			return note
		}
		return ""
	}
	for _, o := range []tune.Option{tune.NoInspection, tune.InspectAll, tune.UsePolicy} {
		cost, exists := t.CostPer1000[o]
		if !exists {
			continue
		}
		note := when(o == tune.InspectAll && !t.CanInspectAll, "no capacity for it")
		if o == tune.NoInspection && t.limitsEscapes() {
			note = "breaks your limit on escapes"
		}
		if o == tune.UsePolicy {
			note = "likely " + t.moneyRange(t.Policy.CostPer1000)
		}
		advised := o == t.Advice && (o != tune.NoInspection || !t.limitsEscapes())
		add(capital(optionNames[o]), cost, advised, when(advised, "advised"), when(o == t.Cheapest && !advised, "lowest on paper"), note)
	}
	if c := t.Current; c != nil {
		add("The policy now in force", c.CostPer1000.Value, false, "likely "+t.moneyRange(c.CostPer1000))
	}
	for i := range options {
		options[i].Width = max(0.4, 100*options[i].Width/cmp.Or(dearest, 1))
	}
	return options
}

func (t teller) outcomes() grid {
	p, g := t.Policy, grid{Head: []string{"Outcome", "In the data", "Per 1,000 parts", "Cost per 1,000"}}
	add := func(name string, parts, cost float64) {
		g.add(name, pagekit.Figure(parts), pagekit.Figure(1000*parts/t.Parts), t.money(cost))
	}
	add("Caught: defects stopped", p.Caught, p.Bill[tune.CatchCost])
	add("Escaped: defects shipped", p.Escaped, p.Bill[tune.EscapeCost])
	add("False alarms: good parts rejected", p.FalseAlarms, p.Bill[tune.FalseAlarmCost])
	add("Passed: good parts shipped", p.Passed, 0)
	if t.Question.Costs.TwoThresholds() {
		add("Of all these, reviewed by a person", p.Reviewed, p.Bill[tune.ReviewCost])
	}
	if p.Queue != nil {
		g.add("Waiting for a reviewer", "", "", t.money(p.Bill[tune.WaitingCost]))
	}
	// Reweighted, 120 labelled defects would show as 3.08 caught and 0.618 escaped.
	if t.Question.DefectRate > 0 {
		g.Head = slices.Delete(g.Head, 1, 2)
		for i, row := range g.Rows {
			g.Rows[i] = slices.Delete(row, 1, 2)
		}
	}
	return g
}

func (t teller) beforeAndAfter() grid {
	if t.Current == nil || t.Policy == nil {
		return grid{}
	}
	g := grid{Head: []string{"Per 1,000 parts", "Now in force", "New thresholds"}}
	row := func(name string, of func(tune.Outcome) float64) {
		g.add(name, pagekit.Figure(1000*of(t.Current.Outcome)/t.Parts), pagekit.Figure(1000*of(t.Policy.Outcome)/t.Parts))
	}
	with := func(text string, others int) string {
		if others > 0 {
			return fmt.Sprintf("%s (exceptions: %d)", text, others)
		}
		return text
	}
	g.add("Thresholds", with(thresholds(t.Current.Thresholds), t.Current.Lines-1), with(thresholds(&t.Policy.Thresholds), len(t.Policy.When)))
	row("Caught", func(o tune.Outcome) float64 { return o.Caught })
	row("Escaped", func(o tune.Outcome) float64 { return o.Escaped })
	row("False alarms", func(o tune.Outcome) float64 { return o.FalseAlarms })
	row("Reviewed", func(o tune.Outcome) float64 { return o.Reviewed })
	g.add("Judged more strictly", "", pagekit.Figure(1000*t.Current.Stricter))
	g.add("Judged more leniently", "", pagekit.Figure(1000*t.Current.Lenient))
	g.add("Cost", t.money(t.Current.CostPer1000.Value), t.money(t.Policy.CostPer1000.Value))
	return g
}

// groups lists the segments first, then the classes and cameras.
func (t teller) groups() grid {
	g := grid{Head: []string{"Parts", "Labelled defects", "Defects caught", "Alarms that are real", "Thresholds"}, prose: 4}
	add := func(group tune.Group, note string) {
		g.add(group.Column+" "+cmp.Or(group.Value, "(not given)"), pagekit.Figure(float64(group.DefectRows)),
			percentWithRange(group.Recall), percentWithRange(group.Precision), thresholds(group.Thresholds)+note)
	}
	for _, s := range t.Segments {
		switch {
		case s.Own:
			add(s.Group, " (its own)")
		case s.Supported:
			add(s.Group, " (common; its own do not pay)")
		default:
			add(s.Group, " (common; too few labels)")
		}
	}
	for _, group := range t.Breakdown {
		if group.Rows < t.Rows { // else it repeats the whole
			add(group, "")
		}
	}
	return g
}

func (t teller) sensitivity() grid {
	g := grid{Head: []string{"Cost of", "You gave", "The advice stands for", "Better beyond that"}, prose: 2}
	for _, s := range t.Sensitivity {
		var beyond []string
		for i, edge := range []*tune.Edge{s.Low, s.High} {
			if edge == nil {
				continue
			}
			then := optionNames[edge.Then]
			if edge.Then == tune.UsePolicy && t.Gate {
				then = "other thresholds"
			}
			beyond = append(beyond, []string{"if less, ", "if more, "}[i]+then)
		}
		if s.Low != nil && s.High != nil && s.Low.Then == s.High.Then {
			beyond = []string{strings.TrimPrefix(beyond[0], "if less, ")}
		}
		g.add(capital(costNames[s.Cost]), t.money(s.Value), t.span(s), strings.Join(beyond, "; "))
	}
	return g
}

func (t teller) triageGrid() grid {
	g := grid{Head: []string{"Parts looked at", "Defects found", "Against chance"}}
	for _, b := range t.Triage {
		g.add(percent(b.Budget), percent(b.Found), pagekit.Digits(b.Lift, 2)+" times")
	}
	return g
}

func (t teller) calibration() grid {
	g := grid{Head: []string{"Score", "Parts", "Defects (likely range)"}}
	for _, b := range t.Calibration {
		g.add(pagekit.Digits(b.From, 4)+" to "+pagekit.Digits(b.To, 4), pagekit.Figure(b.Parts), percentWithRange(&b.DefectRate))
	}
	return g
}

// assumptions repeats every cost with its source, and the limits.
func (t teller) assumptions() grid {
	g, q := grid{Head: []string{"Figure", "Value", "Made up of", "Source"}, prose: 2}, t.Question
	for _, name := range tune.CostNames {
		cost, title := *q.Costs.Named(name), "Cost of "+costNames[name]
		if len(cost) > 1 {
			g.add(title, t.money(cost.Total()), "the sum of these:", "")
			title = ""
		}
		for _, term := range cost {
			working := sentences(term.Name, term.Working)
			if term.Share != 1 {
				working = append(working, fmt.Sprintf("%s for %s of them", t.money(term.Amount), percent(term.Share)))
			}
			g.add(title, t.money(term.Amount*term.Share), strings.Join(working, "; "), cmp.Or(term.Source, "not given"))
		}
	}
	if queue := q.Costs.Queue; queue != nil {
		g.add("Cost of a minute in the queue", t.money(queue.WaitPerMinute), fmt.Sprintf("reviewers: %d, at %v min a part", queue.Reviewers, queue.Minutes), cmp.Or(queue.Source, "not given"))
	}
	if q.PartsPerHour > 0 {
		g.add("Parts per hour", pagekit.Figure(q.PartsPerHour), "", "")
	}
	names := []string{"Most parts flagged", "Most parts reviewed", "Fewest alarms that are real", "Most defects escaping"}
	for i, limit := range []*float64{q.Limits.MaxAlarmRate, q.Limits.MaxReviewRate, q.Limits.MinPrecision, q.Limits.MaxEscapeRate} {
		if limit != nil {
			g.add(names[i], exactPercent(*limit), "", "your limit")
		}
	}
	return g
}
