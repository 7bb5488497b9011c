package thresholds

import (
	"context"
	"errors"
	"slices"
	"time"

	"andon/decide"
	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

// Segments are the columns by which thresholds can differ.
var Segments = []string{string(core.SKU), string(core.Shift), string(core.Supplier), tune.ClassColumn}

// Sample is a subject's labels over a period, weighted to speak for all its parts.
type Sample struct {
	Subject
	rows tune.Rows
	// lack says why the labels cannot do that.
	lack string
}

func (s Subject) since(from time.Time) store.Filter {
	return store.Filter{From: from, Station: s.Station, Rule: s.Rule, Model: s.Model}
}

// Sample reads the labels since a time.
func (s Subject) Sample(ctx context.Context, from *store.Store, since time.Time) (Sample, error) {
	sample := Sample{Subject: s}
	if s.Model == "" {
		sample.lack = "The rule has no model yet, so its parts have no scores."
		return sample, nil
	}
	cells, err := from.Cells(ctx, s.since(since))
	if err != nil {
		return sample, err
	}
	weights := estimate.Weigh(cells[s.RuleRef])
	if sample.lack = weights.Lack(); sample.lack != "" {
		return sample, nil
	}
	labelled, err := from.Labelled(ctx, s.since(since))
	sample.rows = rowsOf(labelled, weights)
	if n := len(sample.rows.Score); n == 0 {
		sample.lack = "No part that this model scored in the period has a label yet. Label the frames in the review queue."
	} else if !slices.Contains(sample.rows.Defect, true) || !slices.Contains(sample.rows.Defect, false) {
		sample.lack = "Thresholds need both good parts and defects, and the sample has only one kind so far. Label more frames."
	}
	return sample, err
}

func rowsOf(labelled []store.Labelled, weights estimate.Weights) (rows tune.Rows) {
	for _, name := range append([]string{tune.LotColumn}, Segments...) {
		rows.Columns = append(rows.Columns, &tune.Column{Name: name})
	}
	for _, l := range labelled {
		if weight := weights.Of(l.Cell); weight > 0 {
			rows.Score, rows.Defect = append(rows.Score, l.Score), append(rows.Defect, l.Label == core.Defect)
			rows.Weight, rows.Time = append(rows.Weight, weight), append(rows.Time, l.Time)
			for i, value := range [...]string{l.Lot, l.SKU, l.Shift, l.Supplier, l.Class} {
				rows.Columns[i].Add(value)
			}
		}
	}
	rows.Columns = slices.DeleteFunc(rows.Columns, func(c *tune.Column) bool { return slices.Equal(c.Values, []string{""}) })
	return rows
}

// current is the lines in force, or nil if they cannot be replayed on the rows.
func (s Sample) current() []decide.Line {
	for _, key := range tune.Keys(s.Lines) {
		if !slices.ContainsFunc(s.rows.Columns, func(c *tune.Column) bool { return c.Name == key }) {
			return nil
		}
	}
	if s.Default() == nil {
		return nil
	}
	return s.Lines
}

// Advice is `tune`'s report, or why there is none.
type Advice struct {
	Report *tune.Report `json:"report"`
	Lack   string       `json:"no_report_because,omitempty"`
	// Policy is the report's, ready for Push. Report.Gate says whether it is advised.
	Policy *decide.RulePolicy `json:"policy"`
}

// Advise asks `tune` the question of the subject's costs.
func (s Sample) Advise() (Advice, error) {
	if s.Costs == nil {
		return Advice{Lack: "The report needs to know what an escape and a false alarm cost."}, nil
	} else if s.lack != "" {
		return Advice{Lack: s.lack}, nil
	}
	question := s.Costs.Question
	question.Current = s.current()
	report, err := tune.Analyse(s.rows, question)
	if errors.Is(err, core.ErrInvalid) {
		return Advice{Lack: "There is no report, since " + err.Error() + "."}, nil
	} else if err != nil {
		return Advice{}, err
	}
	advice := Advice{Report: report}
	if report.Policy != nil {
		advice.Policy = new(report.Policy.Rule(s.Model))
	}
	return advice, nil
}
