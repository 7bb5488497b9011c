package thresholds

import (
	"context"
	"errors"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"andon/decide"
	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

// WhatIf sets other thresholds against the last week.
type WhatIf struct {
	decide.Thresholds
	// From is midnight in UTC, seven days before today.
	From time.Time `json:"from"`
	// Was and WouldBe count the verdicts on all parts that the model scored since.
	Was     map[core.Verdict]int64 `json:"was"`
	WouldBe map[core.Verdict]int64 `json:"would_be"`
	// InForce and Tried replay the thresholds on the sample. They are nil without one.
	InForce *tune.Outcome `json:"in_force"`
	Tried   *tune.Outcome `json:"tried"`
}

// WhatIf replays thresholds that hold for all of the subject's parts.
func (s Sample) WhatIf(ctx context.Context, from *store.Store, tried decide.Thresholds, now time.Time) (WhatIf, error) {
	if err := tried.Validate(); err != nil {
		return WhatIf{}, core.Invalid(err)
	} else if s.Model == "" {
		return WhatIf{}, core.Invalidf("the rule has no model yet, so its parts have no scores")
	}
	const day = 24 * time.Hour
	week := s.since(now.UTC().Truncate(day).Add(-7 * day))
	week.To = week.From.Add(8 * day)
	cells, err := from.Cells(ctx, week)
	if err != nil {
		return WhatIf{}, err
	}
	w := WhatIf{Thresholds: tried, From: week.From, Was: estimate.Count(cells[s.RuleRef]).Verdicts, WouldBe: map[core.Verdict]int64{core.Pass: 0, core.Review: 0, core.Reject: 0}}
	delete(w.Was, core.Error)
	var g errgroup.Group
	g.Go(func() (err error) { w.InForce, err = s.replay(s.current()); return })
	g.Go(func() (err error) { w.Tried, err = s.replay([]decide.Line{{Thresholds: tried}}); return })
	g.Go(func() error {
		// All scores between two cuts share the verdict of the lower one.
		cuts := []core.Score{-math.MaxFloat64, tried.ReviewAt, tried.RejectAt, math.MaxFloat64}
		for i, low := range cuts[:len(cuts)-1] {
			n, err := from.ScoresBetween(ctx, week, low, cuts[i+1])
			if w.WouldBe[tried.Verdict(low)] += n; err != nil {
				return err
			}
		}
		return nil
	})
	err = g.Wait()
	return w, err
}

func (s Sample) replay(lines []decide.Line) (*tune.Outcome, error) {
	if s.lack != "" || lines == nil {
		return nil, nil
	}
	// The shares do not depend on the costs, so they can be had before those are entered.
	question := tune.Question{Costs: tune.Costs{Escape: tune.Flat(0), FalseAlarm: tune.Flat(0), Review: tune.Flat(0)}}
	if s.Costs != nil {
		question = s.Costs.Question
	}
	outcome, err := tune.Replay(s.rows, question, lines)
	if errors.Is(err, core.ErrInvalid) {
		return nil, nil // the report says why
	}
	return &outcome, err
}

// Range is where the scores lie, for a control that moves thresholds.
func (s Sample) Range() (low, high float64) {
	low, high = 0, 1
	for _, score := range s.rows.Score {
		low, high = min(low, score), max(high, score)
	}
	if now := s.Default(); now != nil {
		for _, threshold := range []core.Score{now.ReviewAt, now.RejectAt} {
			if threshold < decide.Never {
				low, high = min(low, float64(threshold)), max(high, float64(threshold))
			}
		}
	}
	return math.Floor(low), math.Ceil(high)
}
