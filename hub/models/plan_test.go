package models

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"andon/hub/store"
	"andon/internal/core"
)

func TestWhatARetrainingHoldsBack(t *testing.T) {
	for name, c := range map[string]struct {
		change func(n int, f *store.Inspection)
		held   float64
	}{
		"on a steady line, half":              {func(int, *store.Inspection) {}, 0.5},
		"half of what the running model saw":  {func(n int, f *store.Inspection) { when(n < 160, &f.Model, hash("b")) }, 0.1},
		"after two fifths of a new class":     {func(n int, f *store.Inspection) { when(n >= 150 && n%2 == 1, &f.LabelClass, "chatter") }, 0.15},
		"after two fifths of its escapes":     {func(n int, f *store.Inspection) { when(n >= 150, &f.Verdict, core.Pass) }, 0.15},
		"a few of a new class change nothing": {func(n int, f *store.Inspection) { when(n >= 190 && n%2 == 1, &f.LabelClass, "chatter") }, 0.5},
	} {
		all := make(frames, 200)
		for n := range all {
			f := &all[n]
			f.Time, f.Model, f.Verdict, f.Label = store.At(part{number: n}.time()), running, core.Pass, core.Good
			if n%2 == 1 {
				f.Verdict, f.Label = core.Reject, core.Defect
			}
			c.change(n, f)
		}
		assert.InDelta(t, c.held, all.toHold(running), 0.001, name)
	}
}

func when[T any](condition bool, field *T, value T) {
	if condition {
		*field = value
	}
}
