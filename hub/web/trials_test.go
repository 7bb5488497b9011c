package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/trials"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/stock"
)

func TestRollingBackATrialsStartEndsIt(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	model := core.ModelHash("sha256:" + strings.Repeat("a", 64))
	status := wire.Status{Online: true, Time: time.Now(), Epoch: "e", Rules: map[string]wire.RuleStatus{"crack": {Camera: "cam", Model: model}}}
	require.NoError(t, g.store.NoteStatuses(t.Context(), []store.Report{{Station: stock.Station, Status: status}}))
	start := func() (trial, change string) {
		started := answerOf[trials.Trial](t, g.engineerAsks("POST /api/v1/trials",
			`{"rule": "crack", "stations": ["press"], "mode": "shadow", "thresholds": {"review_at": 0.2, "reject_at": 0.6}, "reason": "why"}`))
		rig.Wait(t, "the trial's start", func() bool {
			change = answerOf[models.Rollout](t, g.engineerAsks("GET /api/v1/rollouts/"+started.Rollout, "")).Change
			return change != ""
		})
		return started.ID, change
	}
	rollBack := func(change string) store.Change {
		return answerOf[store.Change](t, g.engineerAsks("POST /api/v1/changes/"+change+"/rollback", `{"reason": "why"}`))
	}
	report := func(trial string) trials.Report {
		return answerOf[trials.Report](t, g.engineerAsks("GET /api/v1/trials/"+trial, ""))
	}

	first, firstStart := start()
	back := rollBack(firstStart)
	assert.False(t, report(first).Open)
	assert.WithinDuration(t, back.Time.Time, report(first).Ended, 0)
	assert.Empty(t, report(first).Warnings)

	second, _ := start()
	rollBack(firstStart)
	assert.WithinDuration(t, back.Time.Time, report(first).Ended, 0, "it ends once")
	assert.Empty(t, report(second).Warnings, "nothing has changed")
	rollBack(answerOf[store.Change](t, g.engineerAsks("POST /api/v1/changes",
		fmt.Sprintf(`{"stations": ["press"], "rule": "crack", "policy": {"model": %q, "review_at": 0.3, "reject_at": 0.8}, "reason": "why"}`, model))).ID)
	assert.Zero(t, report(second).Ended)
	assert.Len(t, report(second).Warnings, 2, "the thresholds changed, and changed back")
}
