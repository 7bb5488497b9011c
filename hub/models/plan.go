package models

import (
	"slices"
	"time"

	"andon/hub/export/split"
	"andon/hub/store"
	"andon/internal/core"
)

// share is that of the frames which pass a test, as a split weighs them: the defects together count
// as much as the good parts.
func (fs frames) share(test func(store.Inspection) bool) (share float64) {
	all, passing := map[core.Label]float64{}, map[core.Label]float64{}
	for _, f := range fs {
		if all[f.Label]++; test(f) {
			passing[f.Label]++
		}
	}
	for label := range all {
		share += passing[label] / all[label] / float64(len(all))
	}
	return share
}

// toHold is the share of the frames, the newest, that a retraining keeps from the model. They must be
// the running model's, since it is judged on them too, and are at most half of those. They are fewer
// where a kind of frame has only come lately: that is why people retrain, so some must be learned from.
func (fs frames) toHold(running core.ModelHash) float64 {
	const leastOfAKind, learnedOfEach = 10, 0.4
	type kind struct {
		class    string
		mistaken core.Label // by the running model
	}
	kinds := map[kind][]time.Time{}
	for _, f := range fs {
		if f.LabelClass != "" {
			kinds[kind{class: f.LabelClass}] = append(kinds[kind{class: f.LabelClass}], f.Time.Time)
		}
		if f.Model == running && (f.Verdict == core.Pass) != (f.Label == core.Good) {
			kinds[kind{mistaken: f.Label}] = append(kinds[kind{mistaken: f.Label}], f.Time.Time)
		}
	}
	held := fs.share(func(f store.Inspection) bool { return f.Model == running }) / 2
	for _, times := range kinds {
		if len(times) >= leastOfAKind {
			last := times[int(learnedOfEach*float64(len(times)))-1]
			held = min(held, fs.share(func(f store.Inspection) bool { return f.Time.After(last) }))
		}
	}
	return held
}

// unseenAfter tells what a model cannot know that learned until a time: the later frames, apart from
// the rest of the lots that had begun.
func (fs frames) unseenAfter(learned time.Time) func(store.Inspection) bool {
	begun := map[string]bool{}
	for _, f := range fs {
		if !f.Time.After(learned) && lotOf(f) != "" {
			begun[lotOf(f)] = true
		}
	}
	return func(f store.Inspection) bool { return f.Time.After(learned) && !begun[lotOf(f)] }
}

func (fs frames) those(test func(store.Inspection) bool) frames {
	return slices.DeleteFunc(slices.Clone(fs), func(f store.Inspection) bool { return !test(f) })
}

// holding gives the older half of a held share to the thresholds, and the newer to the sign-off.
func (s Source) holding(share float64) split.Plan {
	return split.Plan{Validation: share / 2, Test: share / 2, KeepAlike: s.KeepAlike}
}
