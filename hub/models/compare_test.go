package models

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig"
)

func TestAComparisonIsWeightedToTheLineAndItsSetWearsOut(t *testing.T) {
	t.Parallel()
	p, parts := newPlant(t), blindLine(0, 480)
	p.pass(parts)
	first := p.offer(1, time.Time{})
	c := first.Comparison
	require.True(t, c.Recommended, c.Summary)
	assert.True(t, c.Tuning.To.Before(c.SignOff.From))
	assert.Equal(t, 160, c.Tuning.Good+c.Tuning.Defects+c.SignOff.Good+c.SignOff.Defects)
	assert.InDelta(t, 200*60, c.AsItRan.Cost.Value, 1, "a fifth of the parts escape")
	assert.InDelta(t, 200*60, c.Saving.Value, 1)
	assert.Zero(t, c.Candidate.Cost.Value)
	assert.Positive(t, c.Candidate.Cost.High, "a perfect sign-off proves no perfection")
	assert.NotEqual(t, c.Retuned.Thresholds, c.Candidate.Thresholds)
	assert.Equal(t, Difference{store.Ref{Station: "press", ID: "i240"}, core.Defect, "", core.Pass, core.Reject, true}, c.Differences[0])

	blind := p.offer(100, time.Time{}).Comparison
	assert.False(t, blind.Recommended, blind.Summary)
	assert.Equal(t, 2, p.await(p.CompareAgain(t.Context(), first.ID)).Comparison.Uses, "each model counts once")
	assert.True(t, p.offer(1.1, time.Time{}).Comparison.Recommended)
	fourth := p.offer(1.2, time.Time{})
	assert.False(t, fourth.Comparison.Recommended)
	assert.Contains(t, fourth.Comparison.Summary, "worn out")
	p.pass(blindLine(480, 960))
	assert.True(t, p.await(p.CompareAgain(t.Context(), fourth.ID)).Comparison.Recommended, "on later lots")
}

func TestAModelIsNotJudgedOnWhatItKnows(t *testing.T) {
	t.Parallel()
	p, parts := newPlant(t), blindLine(0, 360)
	parts[330].pattern = parts[30].pattern
	p.pass(parts)
	c := p.offer(1, parts[105].time()).Comparison
	assert.Equal(t, parts[120].time(), c.Tuning.From, "the lot that had begun is known too")
	assert.Equal(t, 1, c.LeftOut, "a later copy of what it learned from")

	late := p.offer(1, parts[359].time())
	assert.Equal(t, estimate.TooLittle, late.Comparison.Finding)
	_, err := p.RollOut(t.Context(), late.ID, Order{Stations: []string{"press"}, Reason: "why", Anyway: true}, "ada")
	assert.ErrorContains(t, err, "has no thresholds")
}

func TestARolloutNeedsARecommendationAgainstTheModelThatRuns(t *testing.T) {
	t.Parallel()
	p := newPlant(t)
	p.pass(blindLine(0, 360))
	good, blind := p.offer(1, time.Time{}), p.offer(100, time.Time{})
	rollOut := func(c Candidate, anyway bool) (Rollout, error) {
		return p.RollOut(t.Context(), c.ID, Order{Stations: []string{"press"}, Reason: "why", Anyway: anyway}, "ada")
	}
	_, err := rollOut(blind, false)
	assert.ErrorIs(t, err, core.ErrInvalid)

	p.runs(hash("b"), good.Model)
	_, err = rollOut(good, false)
	assert.ErrorContains(t, err, "another model than the candidate was compared with")
	r, err := rollOut(good, true)
	require.NoError(t, err)
	rig.Wait(t, "the rollout", func() bool { r, _ = p.Rollout(t.Context(), r.ID); return r.State != Working })
	change, err := p.Store.Change(t.Context(), r.Change)
	require.NoError(t, err, r.Error)
	assert.Contains(t, change.Policies[0].Body, good.Model)
}

func TestABackupHoldsTheModels(t *testing.T) {
	t.Parallel()
	p, copied := newPlant(t), t.TempDir()
	c := p.offer(1, time.Time{})
	_, _, err := p.Store.Backup(t.Context(), copied)
	require.NoError(t, err)
	model, err := openWorkshop(t, copied).open(t.Context(), c.Model)
	require.NoError(t, err)
	defer model.Close()
	assert.Equal(t, c.Model, model.Hash())
}

func TestRetrainingSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	p := openWorkshop(t, t.TempDir())
	p.runs(running)
	_, err := p.Retrain(t.Context(), crack, "ada")
	assert.ErrorContains(t, err, "enter the costs")

	p = newPlant(t)
	p.pass(blindLine(0, 60))
	c := p.await(p.Retrain(t.Context(), crack, "ada"))
	assert.Equal(t, Failed, c.State)
	assert.Contains(t, c.Error, "teaching needs 12")
}
