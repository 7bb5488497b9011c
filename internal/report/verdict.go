package report

import (
	"fmt"
	"slices"
	"strings"

	"andon/decide/tune"
	"andon/internal/pagekit"
)

// Summary is the recommendation in plain words. Its first sentence is the verdict.
func Summary(r *tune.Report) []string {
	t := teller{r}
	if r.Gate {
		return sentences("Use this model as a gate.", t.instruction(), t.promise(), t.change(), t.dominant())
	}
	return sentences("Do not use this model as a gate.", strings.Join(sentences(t.refusal(), t.fallback()), " "), t.boundary(), t.dominant(), t.triage(), t.change())
}

func (t teller) instruction() string {
	p := t.Policy
	var text string
	switch {
	case !t.Question.Costs.TwoThresholds():
		text = fmt.Sprintf("Reject the %s of parts that score highest, and pass the rest.", percent(p.AlarmRate.Value))
	case p.Rejected == 0:
		text = fmt.Sprintf("Have a person review the %s of parts that score highest, and pass the rest.", percent(p.ReviewRate))
	case p.Reviewed == 0:
		text = fmt.Sprintf("Reject the %s of parts that score highest, and pass the rest; reviews do not pay.", percent(p.AlarmRate.Value))
	default:
		text = fmt.Sprintf("Reject the %s of parts that score highest, have a person review the next %s, and pass the rest.", percent(p.Rejected/t.Parts), percent(p.ReviewRate))
	}
	return text + " That catches " + t.catches(p.Outcome) + "."
}

func (t teller) catches(o tune.Outcome) string {
	return fmt.Sprintf("%s of the defects, and %s escape", percent(o.Recall.Value), percent(o.EscapeRate.Value))
}

func (t teller) promise() string {
	impossible := ""
	if !t.CanInspectAll {
		impossible = ", which you have no capacity for"
	}
	return fmt.Sprintf("It costs %s per 1,000 parts (%s on parts it was not tuned on), against %s for no inspection and %s for inspecting everything%s.",
		t.money(t.CostPer1000[tune.UsePolicy]), t.money(t.OutOfSample.CostPer1000.Value),
		t.money(t.CostPer1000[tune.NoInspection]), t.money(t.CostPer1000[tune.InspectAll]), impossible)
}

func (t teller) refusal() string {
	policy, anchor, name := t.CostPer1000[tune.UsePolicy], t.CostPer1000[t.Advice], optionNames[t.Advice]
	versus := fmt.Sprintf("%s per 1,000 parts against %s for %s", t.money(policy), t.money(anchor), name)
	switch t.Reason {
	case tune.Infeasible:
		return fmt.Sprintf("No thresholds meet your limits. Without the model, the cheapest course is %s, at %s per 1,000 parts.", name, t.money(anchor))
	case tune.AnchorCheaper:
		by := "no dearer"
		if anchor > 0 && policy >= 1.5*anchor {
			by = fmt.Sprintf("about %s times cheaper", pagekit.Digits(policy/anchor, 2))
		} else if policy > 1.001*anchor {
			by = percent(1-anchor/policy) + " cheaper"
		}
		return fmt.Sprintf("%s is %s: %s per 1,000 parts, against %s with the model's best thresholds.", capital(name), by, t.money(anchor), t.money(policy))
	case tune.AtBoundary:
		return fmt.Sprintf("Its best thresholds seem to save %s: %s.", percent(1-policy/anchor), versus)
	case tune.TooFewRows:
		return fmt.Sprintf("It looks cheaper, at %s, but %d labelled defects and %d good parts are too few to tell. Label more, and ask again.", versus, t.DefectRows, t.Rows-t.DefectRows)
	}
	if t.OutOfSample.Saving[t.Advice].Low > 0 { // then it is the dearer anchor that it does not surely beat
		rival := map[tune.Option]tune.Option{tune.NoInspection: tune.InspectAll, tune.InspectAll: tune.NoInspection}[t.Advice]
		return fmt.Sprintf("It beats %s, but is not shown to beat %s: on parts it was not tuned on, it %s per 1,000 against that. More labelled defects would settle it.",
			name, optionNames[rival], t.gain(rival))
	}
	return fmt.Sprintf("It looks cheaper, at %s, but that may be luck: on parts it was not tuned on, it %s. More labelled defects would settle it.", versus, t.gain(t.Advice))
}

// gain words a saving out of sample.
func (t teller) gain(anchor tune.Option) string {
	switch s := t.OutOfSample.Saving[anchor]; {
	case s.Low > 0:
		return "saves " + t.moneyRange(s)
	case s.High < 0:
		return fmt.Sprintf("loses %s to %s", amount(-s.High), t.money(-s.Low))
	default:
		return fmt.Sprintf("could lose %s or save %s", t.money(-s.Low), t.money(s.High))
	}
}

func (t teller) boundary() string {
	switch b := t.Boundary; {
	case b == nil:
		return ""
	case !b.FlagsAll:
		return "The optimum is a boundary: it flags nearly nothing. Either the model finds too little, or a real limit is missing: most likely the share of defects that may escape (--max-escape-rate)."
	case b.Missing == tune.MaxReviewRate:
		return fmt.Sprintf("The optimum is a boundary: it flags %s of all parts, nearly everything. A real limit is missing: most likely how many parts people can review (--max-review-rate).", percent(t.Policy.AlarmRate.Value))
	default:
		return fmt.Sprintf("The optimum is a boundary: it flags %s of all parts, nearly everything. A real limit is missing: most likely how many alarms people can handle (--max-alarm-rate), or how many must be real (--min-precision).", percent(t.Policy.AlarmRate.Value))
	}
}

func (t teller) dominant() string {
	if t.Dominant == nil || t.Boundary != nil { // at a boundary, the bill is that of an anchor
		return ""
	}
	words := map[tune.CostName][2]string{
		tune.EscapeCost:     {"Escapes", "Fewer false alarms would save little; the money is in better light, optics or data."},
		tune.FalseAlarmCost: {"False alarms", "The money is in making one cheaper, such as a quick look before scrapping, and in teaching the model the good parts that it flags."},
		tune.CatchCost:      {"Caught defects", "No threshold changes that; the money is in making fewer defects."},
		tune.ReviewCost:     {"Reviews", "The money is in faster reviews, and in teaching the model the parts that it doubts."},
		tune.WaitingCost:    {"Waits for a reviewer", "The money is in another reviewer, or faster reviews."},
	}[t.Dominant.Cost]
	if t.Dominant.Share < 0.75 {
		return fmt.Sprintf("%s are the largest cost with the model, at %s, so that is where an improvement pays first.", words[0], percent(t.Dominant.Share))
	}
	return fmt.Sprintf("%s dominate: they are %s of the cost with the model. %s", words[0], percent(t.Dominant.Share), words[1])
}

func (t teller) triage() string {
	i := slices.IndexFunc(t.Triage, func(b tune.Triage) bool { return b.Declared })
	if i < 0 {
		i = slices.IndexFunc(t.Triage, func(b tune.Triage) bool { return b.Budget == 0.1 })
	}
	b := t.Triage[i]
	opening := "For triage, the model can say which parts to look at first"
	if b.Lift < 1.5 {
		opening = "For triage, the model gives little"
	}
	return fmt.Sprintf("%s: the %s that score highest hold %s of the defects, against %s by chance.", opening, percent(b.Budget), percent(b.Found), percent(b.Budget))
}

func (t teller) limitsEscapes() bool {
	limit := t.Question.Limits.MaxEscapeRate
	return limit != nil && *limit < 1
}

// fallback warns where the advised anchor goes against a limit, which the verdict does not weigh.
func (t teller) fallback() string {
	switch {
	case t.Advice == tune.NoInspection && t.limitsEscapes():
		return "No inspection would break your limit on escapes. If that limit must hold, choose between the options that meet it."
	case t.Advice == tune.InspectAll && t.Question.Limits.MaxAlarmRate != nil:
		return "The advice assumes that people can look at every part. If they cannot, give a limit on reviews (--max-review-rate), and it may change."
	}
	return ""
}

func (t teller) change() string {
	c := t.Current
	if c == nil {
		return ""
	}
	text := fmt.Sprintf("The policy now in force costs %s per 1,000 parts", t.money(c.CostPer1000.Value))
	if len(c.Breaks) > 0 {
		text += ", and breaks " + limitList(c.Breaks)
	}
	changing := "Changing to " + optionNames[t.Advice]
	if t.Gate { // unless this is said, the reader's own subtraction gives another figure
		changing = "Judged on parts they were not tuned on, changing to the new thresholds"
	}
	switch {
	case t.Advice == tune.NoInspection && t.limitsEscapes():
		return text + "."
	case t.Gate && c.Stricter+c.Lenient == 0:
		return text + ". The new thresholds would change no verdict."
	case c.Saving > 0:
		return fmt.Sprintf("%s. %s is worth %s per 1,000.", text, changing, t.money(c.Saving))
	case len(c.Breaks) > 0:
		return fmt.Sprintf("%s. %s costs %s more per 1,000.", text, changing, t.money(-c.Saving))
	default:
		return fmt.Sprintf("%s. %s shows no saving, so you may keep it.", text, changing)
	}
}

// steps is what the person who signs should have done next.
func (t teller) steps() []string {
	var act, then string
	switch {
	case t.Gate && t.Current != nil && t.Current.Saving <= 0 && len(t.Current.Breaks) == 0:
		act = "Keep the policy now in force."
	case t.Gate:
		act = "Put the new thresholds in force on one station, and watch them for a week or more, across all shifts."
	case t.Advice == tune.InspectAll:
		act = "Have every part inspected. Let the model only set the order."
	case t.limitsEscapes():
		act = "Decide whether the limit on escapes must hold, since doing nothing breaks it."
	default:
		act = "Do not let the model reject parts yet."
	}
	switch {
	case t.Gate:
		then = "Keep auditing a random sample of passed parts: only that shows what escapes."
	case t.Reason == tune.Uncertain || t.Reason == tune.TooFewRows || t.Evidence != nil && t.Evidence.MoreToShow > 0:
		then = "Label more parts, defects above all, and ask again."
	case t.Reason == tune.Infeasible:
		then = "Ease a limit, or improve the light, the optics or the training images, and ask again."
	case t.Boundary != nil && t.Boundary.FlagsAll:
		then = "Find out how many parts people can really look at, and ask again with that limit."
	default:
		then = "Improve the light, the optics or the training images, and ask again."
	}
	return sentences(act, then, t.swings())
}
