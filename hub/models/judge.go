package models

import (
	"errors"
	"fmt"
	"slices"

	"andon/decide"
	"andon/decide/tune"
	"andon/decide/tune/interval"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
)

// row is a labelled frame, with the candidate's score beside the one given on the line.
type row struct {
	store.Inspection
	fresh  core.Score
	weight float64
}

type set struct {
	Tally
	rows []row
	lack string // why the rows cannot speak for the line
}

// Contender is one way to judge the sign-off set, and what came of it per 1,000 parts.
type Contender struct {
	Model core.ModelHash `json:"model,omitempty"`
	// Thresholds is nil for the verdicts as the line gave them.
	Thresholds *decide.Thresholds `json:"thresholds,omitempty"`
	Cost       interval.Estimate  `json:"cost_per_1000"`
	EscapeRate interval.Estimate  `json:"escape_rate"`
	AlarmRate  interval.Estimate  `json:"alarm_rate"`
	Breaks     []tune.Limit       `json:"breaks,omitempty"`

	verdicts []core.Verdict
}

// Comparison sets a candidate against the running model. With too little to go on, the contenders
// and savings are nil.
type Comparison struct {
	Finding     estimate.Finding `json:"finding"`
	Recommended bool             `json:"recommended"`
	Summary     string           `json:"summary"`
	Warnings    []string         `json:"warnings,omitempty"`
	Currency    string           `json:"currency,omitempty"`

	// Against is the model that ran.
	Against core.ModelHash `json:"against,omitempty"`
	Tuning  Tally          `json:"tuned_on"`
	SignOff Tally          `json:"sign_off"`
	LeftOut int            `json:"left_out"`
	// Uses counts the models that have been judged on much the same sign-off set, this one included.
	Uses    int  `json:"sign_off_uses"`
	WornOut bool `json:"worn_out"`

	AsItRan *Contender `json:"as_it_ran,omitempty"`
	// Retuned is the running model with thresholds chosen on the same rows as the candidate's.
	Retuned   *Contender `json:"retuned,omitempty"`
	Candidate *Contender `json:"candidate,omitempty"`
	// Saving is against AsItRan, from which model and thresholds differ; ModelSaving against Retuned.
	Saving      *interval.Estimate `json:"saving_per_1000,omitempty"`
	ModelSaving *interval.Estimate `json:"saving_over_retuned_per_1000,omitempty"`
	// Differs names which of model, thresholds and data differ between AsItRan and Candidate.
	Differs     []string     `json:"differs,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// HeatMaps says whether the candidate gives any.
	HeatMaps bool `json:"heat_maps"`
	// Policy is the candidate with its thresholds, if any could be chosen.
	Policy *decide.RulePolicy `json:"policy,omitempty"`
}

func (s set) table(score func(row) core.Score) tune.Rows {
	lots := &tune.Column{Name: tune.LotColumn}
	rows := tune.Rows{Columns: []*tune.Column{lots}}
	for _, r := range s.rows {
		rows.Score, rows.Defect = append(rows.Score, float64(score(r))), append(rows.Defect, r.Label == core.Defect)
		rows.Weight, rows.Time = append(rows.Weight, r.weight), append(rows.Time, r.Time.UnixMilli())
		lots.Add(r.Lot)
	}
	return rows
}

func (s set) choose(question tune.Question, score func(row) core.Score) (*decide.Thresholds, error) {
	report, err := tune.Analyse(s.table(score), question)
	if err != nil {
		return nil, err
	} else if report.Policy == nil {
		return nil, errNoThresholds
	}
	return &report.Policy.Thresholds, nil
}

var errNoThresholds = errors.New("no thresholds meet the rule's limits")

// try prices verdicts. They are replayed as scores 0, 1 and 2, so that the line's own can be too.
func (s set) try(question tune.Question, c Contender, verdict func(row) core.Verdict) (*Contender, error) {
	outcome, err := tune.Replay(s.table(func(r row) core.Score {
		c.verdicts = append(c.verdicts, verdict(r))
		return map[core.Verdict]core.Score{core.Pass: 0, core.Review: 1, core.Error: 1, core.Reject: 2}[verdict(r)]
	}), question, []decide.Line{{ReviewAt: 1, RejectAt: 2}})
	c.Cost, c.EscapeRate, c.AlarmRate, c.Breaks = outcome.CostPer1000, outcome.EscapeRate, outcome.AlarmRate, outcome.Breaks
	return &c, err
}

func (s set) saving(costs tune.Costs, before, after *Contender) *interval.Estimate {
	pairs, parts, lots := make([]estimate.Pair, len(s.rows)), 0.0, map[string]float64{}
	for i, r := range s.rows {
		pairs[i] = estimate.Pair{Lot: lotOf(r.Inspection), Label: r.Label, Before: before.verdicts[i], After: after.verdicts[i], Weight: r.weight, N: 1}
		lots[pairs[i].Lot] += r.weight
		parts += r.weight
	}
	delete(lots, "")
	return new(estimate.Saving(costs, pairs, parts, lots))
}

func (s set) unfit(name string) string {
	switch {
	case s.lack != "":
		return fmt.Sprintf("The %s cannot speak for the line. %s", name, s.lack)
	case s.Good == 0 || s.Defects == 0:
		return fmt.Sprintf("The %s needs good parts and defects, and has %d and %d. Label more frames, from later lots.", name, s.Good, s.Defects)
	}
	return ""
}

// judge leaves Summary empty where it is for conclude to write.
func judge(subject thresholds.Subject, model core.ModelHash, tuning, signOff set) Comparison {
	question := subject.Costs.Question
	question.By = ""
	c := Comparison{Finding: estimate.TooLittle, Currency: question.Costs.Currency, Against: subject.Model, Tuning: tuning.Tally, SignOff: signOff.Tally}
	if c.Summary = tuning.unfit("set for choosing thresholds"); c.Summary != "" {
		return c
	}
	chosen, err := tuning.choose(question, func(r row) core.Score { return r.fresh })
	if errors.Is(err, errNoThresholds) || errors.Is(err, tune.ErrInverted) {
		c.Finding = estimate.NotBetter
	}
	if err != nil {
		c.Summary = fmt.Sprintf("No thresholds can be chosen for the candidate: %v.", err)
		return c
	}
	c.Policy = &decide.RulePolicy{Model: model, Thresholds: chosen}
	if c.Summary = signOff.unfit("sign-off set"); c.Summary != "" {
		return c
	}
	asItRan, ranErr := signOff.try(question, Contender{Model: subject.Model}, func(r row) core.Verdict { return r.Verdict })
	candidate, err := signOff.try(question, Contender{Model: model, Thresholds: chosen}, func(r row) core.Verdict { return chosen.Verdict(r.fresh) })
	if err = errors.Join(ranErr, err); err != nil {
		c.Summary = fmt.Sprintf("The sign-off set cannot be priced: %v.", err)
		return c
	}
	c.AsItRan, c.Candidate, c.Saving = asItRan, candidate, signOff.saving(question.Costs, asItRan, candidate)
	c.Differences = signOff.differences(question.Costs, candidate)
	if c.Retuned = retune(question, subject.Model, tuning, signOff); c.Retuned != nil {
		c.ModelSaving = signOff.saving(question.Costs, c.Retuned, candidate)
	}
	if model != subject.Model {
		c.Differs = append(c.Differs, "model")
	}
	if now := subject.Default(); now == nil || *now != *chosen {
		c.Differs = append(c.Differs, "thresholds")
	}
	c.warn(subject, tuning, signOff)
	return c
}

// retune is nil where the running model has no scores, or no thresholds can be chosen on them.
func retune(question tune.Question, model core.ModelHash, tuning, signOff set) *Contender {
	if slices.ContainsFunc(slices.Concat(tuning.rows, signOff.rows), func(r row) bool { return r.Score == nil }) {
		return nil
	}
	question.TrustDirection = true
	chosen, err := tuning.choose(question, func(r row) core.Score { return *r.Score })
	if err != nil {
		return nil
	}
	retuned, err := signOff.try(question, Contender{Model: model, Thresholds: chosen}, func(r row) core.Verdict { return chosen.Verdict(*r.Score) })
	if err != nil {
		return nil
	}
	return retuned
}
