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
	"andon/infer/teach"
	"andon/internal/core"
	"andon/internal/picture"
)

// Tally describes a set of frames.
type Tally struct {
	Good    int       `json:"good"`
	Defects int       `json:"defects"`
	Lots    int       `json:"lots"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
}

// frames are labelled good or defect without dispute, and in the order of time.
type frames []store.Inspection

func (fs frames) tally() (t Tally) {
	lots := map[string]bool{}
	for _, f := range fs {
		if lots[lotOf(f)] = true; f.Label == core.Defect {
			t.Defects++
		}
	}
	if delete(lots, ""); len(fs) > 0 {
		t.Good, t.Lots, t.From, t.To = len(fs)-t.Defects, len(lots), fs[0].Time.Time, fs[len(fs)-1].Time.Time
	}
	return t
}

func lotOf(f store.Inspection) string { return strings.ToLower(strings.TrimSpace(f.Lot)) }

// after leaves out what a model may know that learned until a time: the frames up to then, and the rest of their lots.
func (fs frames) after(learned time.Time) frames {
	known := map[string]bool{}
	for _, f := range fs {
		if !f.Time.After(learned) && lotOf(f) != "" {
			known[lotOf(f)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(fs), func(f store.Inspection) bool { return !f.Time.After(learned) || known[lotOf(f)] })
}

func (w *Workshop) frames(ctx context.Context, from Source) (frames, error) {
	found, err := w.Store.LabelledFrames(ctx, store.Filter{From: from.Since, Station: from.Station, Rule: from.Rule}, teach.MaxExamples+1)
	if len(found) > teach.MaxExamples {
		return nil, core.Invalidf("the rule has over %d labelled frames in that period, which is the limit; choose a shorter one", teach.MaxExamples)
	}
	return slices.DeleteFunc(found, func(f store.Inspection) bool { return f.Disputed || f.Label == store.Unsure }), err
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
