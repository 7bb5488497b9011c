package models

import (
	"context"
	"slices"

	"andon/decide"
	"andon/hub/estimate"
	"andon/hub/export/split"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/infer"
)

// compareOnLater is for a model that exists. The older half of what it has not learned from chooses
// the thresholds, and the rest is the sign-off set.
func (w *Workshop) compareOnLater(ctx context.Context, c *Candidate, subject thresholds.Subject, report func(Progress)) error {
	all, err := w.frames(ctx, c.Source, subject)
	if err != nil {
		return err
	}
	unseen := all.unseenAfter(c.LearnedUntil)
	fit := func(f store.Inspection) bool { return unseen(f) && f.Model == subject.Model }
	// What it has learned from goes through the split too, which then leaves out later copies of that.
	known := func(f store.Inspection) bool { return !unseen(f) }
	all = all.those(func(f store.Inspection) bool { return known(f) || fit(f) })
	plan, tuning := c.holding(all.share(fit)), split.Validation
	if !slices.ContainsFunc(all, known) {
		plan.Validation, tuning = 0, split.Train
	}
	sides, err := w.divide(ctx, all, plan, report)
	if err != nil {
		return err
	}
	return w.compare(ctx, c, subject, sides[tuning].those(fit), sides[split.Test].those(fit), len(sides[split.LeftOut].those(fit)), report)
}

func (w *Workshop) compare(ctx context.Context, c *Candidate, subject thresholds.Subject, tuning, signOff frames, leftOut int, report func(Progress)) error {
	model, err := w.open(ctx, c.Model)
	if err != nil {
		return err
	}
	defer model.Close()
	progress := Progress{Stage: "comparing", Total: len(tuning) + len(signOff)}
	var sets [2]set
	for i, some := range []frames{tuning, signOff} {
		if sets[i], err = w.weigh(ctx, subject, c.Source, some); err != nil {
			return err
		}
		for n := range sets[i].rows {
			if err := w.score(ctx, model, subject.Running.Focus, &sets[i].rows[n]); err != nil {
				return err
			}
			progress.Done++
			report(progress)
		}
	}
	comparison := judge(subject, c.Model, sets[0], sets[1])
	comparison.HeatMaps = model.HasHeatMap()
	if comparison.LeftOut = leftOut; comparison.Saving != nil {
		refs := make([]store.Ref, len(sets[1].rows))
		for i, r := range sets[1].rows {
			refs[i] = r.Ref
		}
		shared, err := w.Store.NoteSignOff(ctx, c.Model, refs)
		if err != nil {
			return err
		}
		comparison.countUses(shared, len(refs))
	}
	comparison.conclude()
	c.Comparison = &comparison
	return nil
}

func (w *Workshop) score(ctx context.Context, model *infer.Model, focus decide.Focus, r *row) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	picture, err := w.load(ctx, r.Ref)
	if err != nil {
		return err
	}
	defer picture.Close()
	evidence, err := model.Score(picture)
	if err == nil {
		r.fresh = focus.Score(evidence)
	}
	return err
}

// weigh keeps the frames that the running model scored and that were drawn at random, and makes them
// stand for all its parts from the first of them to the last.
func (w *Workshop) weigh(ctx context.Context, subject thresholds.Subject, from Source, some frames) (s set, err error) {
	filter := store.Filter{From: from.Since, Station: from.Station, Rule: from.Rule, Model: subject.Model}
	ever, err := w.Store.Cells(ctx, filter)
	if err != nil {
		return s, err
	}
	overall := estimate.Weigh(ever[from.RuleRef])
	some = some.those(func(f store.Inspection) bool { return f.Model == subject.Model && overall.Of(f.Cell()) > 0 })
	if s.Tally = some.tally(); len(some) == 0 {
		s.lack = "None of its frames was drawn at random under the running model. Label the frames in the review queue."
		return s, nil
	}
	filter.From, filter.To = s.From, s.To
	cells, err := w.Store.CellsWithin(ctx, filter)
	for i := range cells {
		cells[i].Basis = estimate.Undrawn // they only give each stratum its size
	}
	for _, f := range some {
		counted := f.Cell()
		counted.Basis, counted.N = estimate.Undrawn, -1
		cells = append(cells, counted, f.Cell())
	}
	weights := estimate.Weigh(cells)
	for _, f := range some {
		s.rows = append(s.rows, row{Inspection: f, weight: weights.Of(f.Cell())})
	}
	s.lack = weights.Lack()
	return s, err
}
