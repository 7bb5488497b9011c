package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide/tune/interval"
	"andon/hub/estimate"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/hub/trials"
	"andon/internal/core"
)

// TestANewDefectEscapesUntilRetrainingCatchesIt counts in parts, and never in seconds.
func TestANewDefectEscapesUntilRetrainingCatchesIt(t *testing.T) {
	t.Parallel()
	const rule, outbreak, afterwards = "/thresholds/press-3/surface", 360, 200
	demo := startDemo(t, "--history", "0", "--rate", "30")
	h := demo.guardedHub
	h.follow(h.FirstLink)
	awaitFromHub(h, rule, func(struct{}) bool { return true })
	postToHub[struct{}](h, rule+"/costs", `{"costs": {"currency": "EUR", "escape": [{"amount": 60, "share": 1}], "false_alarm": [{"amount": 8.8, "share": 1}]}}`)
	// labelled waits for some more parts, and for the crew to have cleared their frames.
	labelled := func(parts int) {
		upTo := len(demo.inspections()) + parts
		for next := upTo - parts; next < upTo; {
			next = min(next+100, upTo)
			awaitFromHub(h, "/inspections?limit=1", func(found struct{ Total int }) bool { return found.Total >= next })
		}
		awaitFromHub(h, "/queue", func(queue struct{ Rules []store.Waiting }) bool {
			return len(queue.Rules) == 0 || queue.Rules[0].Frames < 10
		})
	}

	demo.do("new-defect")
	labelled(outbreak)
	var audited, noticed, caught int
	for _, found := range getFromHub[struct{ Inspections []store.Inspection }](h, "/inspections?label=defect&limit=10000").Inspections {
		switch {
		case found.LabelClass != "chatter":
		case found.Verdict != core.Pass:
			caught++
		case found.Reason == core.ForAudit:
			audited++
		default:
			noticed++
		}
	}
	t.Logf("chatter: %d caught, %d escapes found by audits and %d by overrides", caught, audited, noticed)
	require.Positive(t, min(audited, noticed))
	require.Greater(t, audited+noticed, 2*caught)

	// cost is the hub's estimate, from its audits, for the parts that the running model has judged.
	cost := func() interval.Estimate {
		type answer struct {
			WhatIf thresholds.WhatIf `json:"what_if"`
		}
		return awaitFromHub(h, rule+"/what-if?review_at=0.5&reject_at=0.5", func(a answer) bool { return a.WhatIf.InForce != nil }).WhatIf.InForce.CostPer1000
	}
	before := cost()

	candidate := postToHub[models.Candidate](h, "/models/retrain", `{"station": "press-3", "rule": "surface"}`)
	var stages []string
	compared := func() *models.Comparison {
		candidate = awaitFromHub(h, "/models/"+candidate.ID, func(c models.Candidate) bool {
			if c.Progress != nil {
				stages = append(stages, c.Progress.Stage)
			}
			return c.State != models.Working
		})
		require.Equal(t, models.Done, candidate.State, candidate.Error)
		return candidate.Comparison
	}
	comparison := compared()
	// The audits fall by chance, and may leave a set too small to price. The page then asks for more labels.
	for tries := 0; comparison.Saving == nil; tries++ {
		require.Less(t, tries, 5, comparison.Summary)
		labelled(100)
		postToHub[models.Candidate](h, "/models/"+candidate.ID+"/compare", "")
		comparison = compared()
	}
	t.Logf("after %v, learned from %+v: %s", slices.Compact(stages), candidate.Learned, comparison.Summary)
	require.NotEqual(t, estimate.NotBetter, comparison.Finding, "%s", wire.Encode(comparison))
	require.NotEmpty(t, comparison.Differences, "%s", wire.Encode(comparison))
	assert.True(t, candidate.Learned.To.Before(comparison.Tuning.From) && comparison.Tuning.To.Before(comparison.SignOff.From))
	status, heat := h.call(http.MethodGet, fmt.Sprintf("/models/%s/heat/press-3/%s", candidate.ID, comparison.Differences[0].ID), "")
	require.Equal(t, http.StatusOK, status)
	assert.Equal(t, "image/jpeg", http.DetectContentType(heat))

	status, _ = h.call(http.MethodGet, "/inspections/press-3/"+comparison.Differences[0].ID+"/heat", "")
	assert.Equal(t, http.StatusOK, status, "by the model that ran")

	// So few audits may be too little to tell. A shadow has every part labelled on which it disagrees.
	trial := "/trials/" + postToHub[trials.Trial](h, "/trials", `{"rule": "surface", "stations": ["press-3"], "mode": "shadow", "reason": "chatter", "candidate": "`+candidate.ID+`"}`).ID
	report := awaitFromHub(h, trial, func(r trials.Report) bool { return r.Recommended })
	t.Logf("in shadow, on %d parts: %s", report.Shadow.Parts, report.Summary)
	// By now more has been labelled, and an engineer who is shown "not recommended" again would wait.
	awaitFromHub(h, trial, func(trials.Report) bool {
		status, _ := h.call(http.MethodPost, trial+"/promote", `{"reason": "it catches the chatter"}`)
		return status == http.StatusOK
	})
	awaitFromHub(h, rule, func(now struct{ Model core.ModelHash }) bool { return now.Model == candidate.Model })
	labelled(afterwards)
	after := cost()
	t.Logf("cost per 1,000: %.0f before, %.0f after", before, after)
	assert.Less(t, after.Value, before.Value/2)
}
