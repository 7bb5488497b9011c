package models

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/store"
	"andon/internal/rig"
)

func endless(ctx context.Context, _ *Candidate, report func(Progress)) error {
	report(Progress{Stage: "learning", Done: 1, Total: 4})
	<-ctx.Done()
	return ctx.Err()
}

func TestAnotherHubOnTheStoreFollowsAndCancelsAJob(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	one, other := openWorkshop(t, dir), openWorkshop(t, dir)
	c, err := one.candidates.start(t.Context(), Candidate{Job: newJob("ada")}, endless)
	require.NoError(t, err)
	rig.Wait(t, "its progress", func() bool {
		seen, err := other.Candidate(t.Context(), c.ID)
		return err == nil && seen.State == Working && *seen.Progress == Progress{Stage: "learning", Done: 1, Total: 4}
	})
	again, err := other.candidates.start(t.Context(), c, func(context.Context, *Candidate, func(Progress)) error {
		t.Error("one job ran twice at once")
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, Working, again.State)
	assert.Equal(t, Cancelled, other.await(other.CancelCandidate(t.Context(), c.ID)).State)

	assert.Equal(t, Done, other.await(other.candidates.start(t.Context(), c, func(ctx context.Context, _ *Candidate, _ func(Progress)) error {
		time.Sleep(2 * beatRate)
		return ctx.Err()
	})).State, "an earlier cancellation does not count")
}

func TestJobsAreLimitedAndFailWithTheirHub(t *testing.T) {
	t.Parallel()
	p := openWorkshop(t, t.TempDir())
	for range maxJobs {
		_, err := p.candidates.start(t.Context(), Candidate{Job: newJob("ada")}, endless)
		require.NoError(t, err)
	}
	_, err := p.candidates.start(t.Context(), Candidate{Job: newJob("ada")}, endless)
	assert.ErrorContains(t, err, "which is the limit")
	p.Close()

	crashed := Candidate{ID: "crashed", State: Working}
	_, err = p.candidates.kept.Begin(t.Context(), crashed.ID, crashed, waiting, time.Now().Add(-2*store.JobLease))
	require.NoError(t, err)
	all, err := p.Candidates(t.Context())
	require.NoError(t, err)
	require.Len(t, all, maxJobs+1)
	for _, c := range all {
		assert.Equal(t, Job{ID: c.ID, Time: c.Time, Author: c.Author, State: Failed, Error: errStopped.Error()}, c.Job)
	}
}
