package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"andon/decide/tune"
	"andon/internal/pagekit"
)

// quality gives recall and precision side by side, in words first.
func (t teller) quality() []string {
	p := t.Policy
	alarms := "None of the alarms is a real defect"
	switch real := p.Precision.Value; {
	case real == 1:
		alarms = "Every alarm is a real defect"
	case real >= 0.5:
		alarms = fmt.Sprintf("There is 1 false alarm for every %s real ones", pagekit.Digits(real/(1-real), 2))
	case real > 0:
		alarms = fmt.Sprintf("There are %s false alarms for each real one", pagekit.Digits((1-real)/real, 2))
	}
	if t.Question.Costs.TwoThresholds() && p.Precision.Value < 1 {
		alarms += ", counting those that a review clears"
	}
	shipped := fmt.Sprintf("That is %s defects in a million parts shipped.", pagekit.Figure(p.EscapesPerMillion))
	if p.Escaped == 0 {
		shipped = "That none escaped here does not mean that none will."
	}
	lift := pagekit.Digits(p.Lift, 2) + " times"
	if lift == "1 times" {
		lift = "just"
	}
	return sentences(
		fmt.Sprintf("It catches %s (recall; likely %s caught). %s", t.catches(p.Outcome), percentRange(p.Recall), shipped),
		fmt.Sprintf("%s (precision %s; likely %s).", alarms, percent(p.Precision.Value), percentRange(p.Precision)),
		fmt.Sprintf("It flags %s of parts, and a flagged part is %s as likely to be a defect as any part (lift).", percent(p.AlarmRate.Value), lift),
		fmt.Sprintf("Its accuracy is %s; calling every part good scores %s.", exactPercent(p.Accuracy), exactPercent(p.AccuracyOfPassingAll)),
		t.queue(), t.misses(),
	)
}

func (t teller) queue() string {
	if load := t.Policy.Queue; load != nil {
		return fmt.Sprintf("The review station's load is %s (it must stay below 1), and a part waits %s minutes on average.", pagekit.Digits(load.Load, 2), pagekit.Digits(load.WaitMinutes, 2))
	}
	return ""
}

func (t teller) misses() string {
	if rate := t.Question.Costs.ReviewMissRate; rate > 0 {
		return fmt.Sprintf("People are taken to miss %s of the defects that they look at, also when inspecting everything.", percent(rate))
	}
	return "People are taken to miss none of the defects that they look at (--review-miss-rate)."
}

func (t teller) certainty() string {
	o := t.OutOfSample
	if o == nil {
		return "There are too few rows to test the thresholds on parts that did not choose them, so the cost is likely to be higher than shown."
	}
	parts := "other parts"
	switch {
	case o.ByTime && o.ByLot:
		parts = "later lots"
	case o.ByTime:
		parts = "later parts"
	case o.ByLot:
		parts = "other lots"
	}
	text := fmt.Sprintf("Tuned on some rows and tested on %s, it costs %s per 1,000 and catches %s of defects. It then %s against no inspection, and %s against inspecting everything.",
		parts, t.money(o.CostPer1000.Value), percent(o.Recall.Value), t.gain(tune.NoInspection), t.gain(tune.InspectAll))
	// A bound on fewer rows is wider, so the limit on escapes would always seem broken.
	if broken := slices.DeleteFunc(slices.Clone(o.Breaks), func(l tune.Limit) bool { return l == tune.MaxEscapeRate }); len(broken) > 0 {
		text += " On those parts it does not keep to " + limitList(broken) + ", so leave some room."
	}
	return text
}

func (t teller) crossover() string {
	switch c := t.Crossover; {
	case c == nil:
		return ""
	case c.At == 0:
		return "Crossover: on these rows, the model costs no more than inspecting everything, however cheap a look is."
	default:
		return fmt.Sprintf("Crossover: the model beats inspecting everything once looking at a part costs more than %s, which is %s of an escape. It now costs %s.",
			t.money(c.At), percent(c.ShareOfEscape), t.money(c.Now))
	}
}

func (t teller) limits() (lines []string) {
	for _, b := range t.Binding {
		name, value, loosened := capital(limitNames[b.Limit]), exactPercent(b.Value), exactPercent(b.Loosened)
		if b.Limit == tune.QueueLoad {
			value, loosened = "now "+pagekit.Figure(b.Value), "a team of "+pagekit.Figure(b.Loosened)+", wages aside,"
		}
		switch {
		case b.CostRemoved == nil:
			lines = append(lines, fmt.Sprintf("%s (%s) is in the way, together with another limit.", name, value))
		case !t.Feasible && b.CostLoosened != nil:
			lines = append(lines, fmt.Sprintf("%s (%s) is in the way. Making it %s would allow thresholds that cost %s per 1,000.", name, value, loosened, t.money(*b.CostLoosened)))
		case !t.Feasible:
			lines = append(lines, fmt.Sprintf("%s (%s) is in the way. Without it, the cost is %s per 1,000.", name, value, t.money(*b.CostRemoved)))
		default:
			lines = append(lines, fmt.Sprintf("%s (%s) binds: making it %s would save %s per 1,000, and with no such limit the cost is %s.", name, value, loosened, t.money(b.Saving), t.money(*b.CostRemoved)))
		}
	}
	e := t.Evidence
	if e == nil {
		return lines
	}
	limit := percent(*t.Question.Limits.MaxEscapeRate)
	if t.Feasible {
		lines = append(lines, fmt.Sprintf("With 95 %% confidence, at most %s of defects escape; your limit is %s.", percent(t.Policy.EscapeRateBound), limit))
	}
	if e.MoreToShow > 0 {
		lines = append(lines, fmt.Sprintf("To show an escape rate below %s takes at least %s more labelled defects, none of them missed.", limit, pagekit.Figure(float64(e.MoreToShow))))
	}
	if e.MoreToRelax > e.MoreToShow {
		lines = append(lines, fmt.Sprintf("About %s more labelled defects would show that the cheapest thresholds meet %s, if they go on as they do.", pagekit.Figure(float64(e.MoreToRelax)), limit))
	}
	return lines
}

func (t teller) span(s tune.Sensitivity) string {
	// The edges are found by search, so more digits would claim too much.
	at := func(e *tune.Edge) string {
		return strings.TrimSpace(pagekit.Digits(e.At, 2) + " " + t.Question.Costs.Currency)
	}
	switch {
	case s.Low == nil && s.High == nil:
		return "any plausible amount"
	case s.Low == nil:
		return "up to " + at(s.High)
	case s.High == nil:
		return at(s.Low) + " or more"
	default:
		return pagekit.Digits(s.Low.At, 2) + " to " + at(s.High)
	}
}

func (t teller) standing() string {
	var spans []string
	for _, s := range t.Sensitivity {
		spans = append(spans, costNames[s.Cost]+" costs "+t.span(s))
	}
	if len(spans) == 0 {
		return ""
	}
	return "The advice stands while " + strings.Join(spans, "; ") + "."
}

func (t teller) swings() string {
	var names []string
	for _, s := range t.Sensitivity {
		if s.Swings {
			names = append(names, costNames[s.Cost])
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("Find out the true cost of %s: a modest error there changes the advice.", strings.Join(names, " and of "))
}

func (t teller) slope() string {
	s := t.Slope
	if s == nil {
		return ""
	}
	effect := func(extra float64) string {
		if extra < 0 {
			return "saves " + t.money(-extra)
		}
		return "adds " + t.money(math.Abs(extra))
	}
	side := "more lenient"
	if s.ErrStricter {
		side = "stricter"
	}
	if len(s.Breaks) > 0 {
		side += " inspection, as far as " + limitList(s.Breaks) + " will let you"
	} else {
		side += " inspection"
	}
	return fmt.Sprintf("If in doubt, err toward %s: a threshold %s lower (stricter) %s per 1,000, and as much higher %s.", side, pagekit.Digits(s.Step, 2), effect(s.Stricter), effect(s.Lenient))
}

func (t teller) segments() string {
	if t.Question.By == "" || t.Policy == nil {
		return ""
	}
	if len(t.Policy.When) == 0 {
		return fmt.Sprintf("No %s gains enough from thresholds of its own, so all use the common ones.", t.Question.By)
	}
	return fmt.Sprintf("Thresholds of their own for %d of the values of %s save %s per 1,000 on parts they were not tuned on. The others use the common ones.",
		len(t.Policy.When), t.Question.By, t.money(t.SegmentSaving))
}

func (t teller) basis() string {
	text := fmt.Sprintf("Based on %s labelled parts, %s of them defects", pagekit.Figure(float64(t.Rows)), pagekit.Figure(float64(t.DefectRows)))
	switch {
	case t.Question.DefectRate > 0:
		return fmt.Sprintf("%s, reweighted to the line's defect rate of %s.", text, exactPercent(t.DefectRate))
	case t.Weighted:
		return fmt.Sprintf("%s. By their weights they stand for %s parts, with a defect rate of %s.", text, pagekit.Figure(t.Parts), percent(t.DefectRate))
	default:
		return fmt.Sprintf("%s (%s), taken as production as it came.", text, percent(t.DefectRate))
	}
}
