package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/hub/ingest"
	"andon/internal/core"
)

func TestLabelsThatDisagreeAreDisputedUntilSettled(t *testing.T) {
	ctx, s, i := t.Context(), opened(t), inspected("1", core.Pass, core.ForAudit)
	keepFramed(t, s, i)
	stands := func(label core.Label, disputed bool, basis estimate.Basis) {
		t.Helper()
		assert.Equal(t, Standing{Label: label, Disputed: disputed, Basis: basis}, must(s.Inspection(ctx, Ref{"s", "1"})).Standing)
	}
	require.NoError(t, s.Keep(ctx, []ingest.Delivery{lineLabel(i, "a", core.Defect, noon)}))
	stands(core.Defect, false, estimate.Drawn)
	assert.EqualValues(t, 1, must(s.QueueLength(ctx, RuleRef{})), "an audit still needs its blind look")
	give(t, s, "1", FromQueue, Unsure)
	stands(core.Defect, false, estimate.InTurn)
	give(t, s, "1", FromHub, core.Good)
	stands(core.Defect, true, estimate.InTurn)
	assert.Equal(t, []int64{1, 1, 0}, []int64{must(s.Disputes(ctx, "")), must(s.Disputes(ctx, "s")), must(s.Disputes(ctx, "other"))})
	settlement := give(t, s, "1", Settled, core.Good)
	stands(core.Good, false, estimate.InTurn)
	assert.ErrorIs(t, s.Undo(ctx, Ref{"s", "1"}, settlement.ID, "somebody else", ""), ErrNotFound)
	give(t, s, "1", Late, core.Defect)
	stands(core.Defect, true, estimate.InTurn)
	assert.Len(t, must(s.Labels(ctx, Ref{"s", "1"})), 5)
}

func TestReviewersNeverShareAFrameAndAuditsAreNotStarved(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), opened(t)
	var inspections []wire.Inspection
	for n := range 300 {
		inspections = append(inspections, inspected(fmt.Sprint("review", n), core.Review, core.ForReview))
	}
	for n := range 10 {
		audit := inspected(fmt.Sprint("audit", n), core.Pass, core.ForAudit)
		audit.Time = noon.AddDate(0, -1, 0)
		inspections = append(inspections, audit)
	}
	keepFramed(t, s, append(inspections, inspected("undrawn", core.Reject, core.AsReject))...)
	assert.EqualValues(t, 310, must(s.QueueLength(ctx, RuleRef{})))

	claims := make([][]Inspection, 8)
	var reviewers sync.WaitGroup
	for n := range claims {
		reviewers.Go(func() { claims[n] = must(s.Claim(ctx, fmt.Sprint(n), RuleRef{}, 12)) })
	}
	reviewers.Wait()
	given, audits := map[string]bool{}, 0
	for _, claim := range claims {
		for _, i := range claim {
			if given[i.ID] = true; i.Reason == core.ForAudit {
				audits++
			}
		}
	}
	assert.Len(t, given, 8*12)
	assert.Equal(t, 10, audits)
	assert.ElementsMatch(t, claims[0], must(s.Claim(ctx, "0", RuleRef{}, 12)), "asking again gives the same")

	first := claims[0][0].Ref
	label := give(t, s, first.ID, FromQueue, core.Good)
	assert.False(t, must(s.Holds(ctx, "0", first)))
	must(s.Claim(ctx, "0", RuleRef{}, 12))
	require.NoError(t, s.Undo(ctx, first, label.ID, "ada", "0"))
	assert.Len(t, must(s.Claim(ctx, "0", RuleRef{}, 12)), 13, "an undone frame comes back to its reviewer")
	assert.Empty(t, must(s.Commands(ctx, first)), "and its label does not go to the station")

	assert.Empty(t, must(s.Claim(ctx, "0", RuleRef{}, 0)))
	assert.Len(t, must(s.Claim(ctx, "late", RuleRef{}, 1000)), 310-7*12)
	require.NoError(t, s.write(ctx, func(tx *sqlx.Tx) error {
		return run(ctx, tx, `UPDATE queue SET held_until = held_until - ?`, Lease.Milliseconds())
	}))
	assert.Len(t, must(s.Claim(ctx, "after the lease", RuleRef{}, 1000)), 310)
}

func TestACommandWaitsForItsStationAndIsRepeatedUntilAnswered(t *testing.T) {
	ctx, s := t.Context(), opened(t)
	keepFramed(t, s, inspected("1", core.Review, core.ForReview))
	give(t, s, "1", FromQueue, core.Defect)
	after := func(wait time.Duration) []Command {
		return must(s.TakeCommands(ctx, time.Now().Add(wait), time.Now().Add(wait+time.Hour), 10))
	}
	assert.Empty(t, after(time.Hour))
	require.NoError(t, s.NoteStatuses(ctx, []Report{{Station: "s", Online: true}}))
	first := after(time.Hour)
	require.Len(t, first, 1)
	assert.JSONEq(t, `{"id": "`+first[0].ID+`", "type": "label", "expires": "2027-01-10T12:00:00Z", "inspection": "1", "label": "defect", "by": "ada"}`, string(first[0].Message(noon)))
	assert.Empty(t, after(time.Hour))
	require.NoError(t, s.Answer(ctx, map[string][]wire.Reply{"another": {{ID: first[0].ID, OK: true}}}))
	second := after(3 * time.Hour)
	assert.NotEqual(t, first[0].ID, second[0].ID)
	require.NoError(t, s.Answer(ctx, map[string][]wire.Reply{"s": {{ID: second[0].ID, OK: true}}}))
	assert.Empty(t, after(9*time.Hour))
}
