package models

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gocv.io/x/gocv"

	"andon/hub/export"
	"andon/hub/export/split"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/infer/teach"
	"andon/internal/core"
	"andon/internal/picture"
)

// Tally describes a set of frames.
type Tally struct {
	Good    int `json:"good"`
	Defects int `json:"defects"`
	// Classes counts the defects whose label names one.
	Classes map[string]int `json:"classes,omitempty"`
	Lots    int            `json:"lots"`
	From    time.Time      `json:"from,omitzero"`
	To      time.Time      `json:"to,omitzero"`
}

// frames are labelled good or defect without dispute, and in the order of time.
type frames []store.Inspection

func (fs frames) tally() (t Tally) {
	lots, classes := map[string]bool{}, map[string]int{}
	for _, f := range fs {
		if lots[lotOf(f)] = true; f.Label == core.Defect {
			t.Defects++
			classes[f.LabelClass]++
		}
	}
	if delete(classes, ""); len(classes) > 0 {
		t.Classes = classes
	}
	if delete(lots, ""); len(fs) > 0 {
		t.Good, t.Lots, t.From, t.To = len(fs)-t.Defects, len(lots), fs[0].Time.Time, fs[len(fs)-1].Time.Time
	}
	return t
}

func lotOf(f store.Inspection) string { return strings.ToLower(strings.TrimSpace(f.Lot)) }

// frames leaves out those of SKUs that have a model of their own, which the candidate would not replace.
func (w *Workshop) frames(ctx context.Context, from Source, subject thresholds.Subject) (frames, error) {
	found, err := w.Store.LabelledFrames(ctx, store.Filter{From: from.Since, Station: from.Station, Rule: from.Rule}, teach.MaxExamples+1)
	if len(found) > teach.MaxExamples {
		return nil, core.Invalidf("the rule has over %d labelled frames in that period, which is the limit; choose a shorter one", teach.MaxExamples)
	}
	return frames(found).those(func(f store.Inspection) bool {
		return !f.Disputed && f.Label != store.Unsure && (f.Model == subject.Model || !slices.Contains(subject.Models, f.Model))
	}), err
}

// divide splits by lot and time. Frames whose picture is lost or damaged are left out too.
func (w *Workshop) divide(ctx context.Context, all frames, plan split.Plan, report func(Progress)) (map[split.Side]frames, error) {
	var (
		whole frames
		items []split.Item
		sides = map[split.Side]frames{}
	)
	for i, f := range all {
		report(Progress{Stage: "splitting", Done: i, Total: len(all)})
		_, encoded, err := w.Store.Picture(ctx, f.Ref)
		var thumbnail *split.Thumbnail
		if err == nil {
			thumbnail, _, err = export.Thumbnail(encoded)
		}
		switch {
		case errors.Is(err, store.ErrNotFound) || errors.Is(err, core.ErrInvalid):
			sides[split.LeftOut] = append(sides[split.LeftOut], f)
		case err != nil || ctx.Err() != nil:
			return nil, errors.Join(err, ctx.Err())
		default:
			whole, items = append(whole, f), append(items, split.Item{Time: f.Time.Time, Lot: f.Lot, Part: f.Part, Defect: f.Label == core.Defect, Thumbnail: thumbnail})
		}
	}
	// Where every part has an id, that tells which frames show the same one. Going by looks as well
	// would leave out the faint defects above all, and flatter a model that misses them.
	plan.KeepAlike = plan.KeepAlike || !slices.ContainsFunc(whole, func(f store.Inspection) bool { return f.Part == "" })
	for i, place := range split.Assign(items, plan) {
		sides[place.Side] = append(sides[place.Side], whole[i])
	}
	return sides, nil
}

func (w *Workshop) load(ctx context.Context, ref store.Ref) (gocv.Mat, error) {
	_, encoded, err := w.Store.Picture(ctx, ref)
	if err != nil {
		return gocv.Mat{}, err
	}
	return picture.Decode(encoded)
}
