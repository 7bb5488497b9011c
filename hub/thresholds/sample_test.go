package thresholds

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide"
	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/core"
)

func TestTheReportIsWeightedAndOnlyForTheRunningModel(t *testing.T) {
	p, ctx, now := play(t), t.Context(), time.Now()
	running := decide.Thresholds{ReviewAt: 0.8, RejectAt: decide.Never}
	var (
		deliveries []ingest.Delivery
		labels     []store.Label
	)
	// The scores are 0.000 to 0.999, and a part is a defect from 0.7. One pass in ten is audited.
	for _, of := range []core.ModelHash{model("c"), model("e")} {
		for n := range 1000 {
			score := core.Score(n) / 1000
			i := wire.Inspection{
				ID: fmt.Sprint(of, n), Kind: wire.InspectionKind, Time: now, Rule: "dent", Model: of,
				Verdict: running.Verdict(score), Score: &score, Sample: core.Sample{Reason: core.NotSampled, Probability: 0.1},
			}
			label := store.Label{Station: "s", Inspection: i.ID, Source: store.FromQueue, Label: core.Good}
			if n >= 700 || of == model("e") {
				label.Label = core.Defect
			}
			if i.Verdict == core.Review {
				i.Sample = core.Sample{Reason: core.ForReview, Probability: 1}
			} else if n%10 == 0 {
				i.Sample.Reason = core.ForAudit
			}
			if deliveries = append(deliveries, ingest.Delivery{Station: "s", Header: i.Header, JSON: wire.Encode(i)}); i.Sample.Drawn() || n > 750 {
				labels = append(labels, label)
			}
		}
	}
	require.NoError(t, p.store.Keep(ctx, deliveries))
	_, err := p.store.AddLabels(ctx, labels)
	require.NoError(t, err)
	p.status.Rules["dent"] = wire.RuleStatus{Model: model("c"), ReviewAt: &running.ReviewAt, RejectAt: &running.RejectAt}
	p.report()

	subject, _, err := Find(ctx, p.store, store.RuleRef{Station: "s", Rule: "dent"}, "")
	require.NoError(t, err)
	subject.Costs = &estimate.Costs{Costs: tune.Costs{Escape: tune.Flat(20), FalseAlarm: tune.Flat(8)}}
	sample, err := subject.Sample(ctx, p.store, now.Add(-time.Hour))
	require.NoError(t, err)
	advice, err := sample.Advise()
	require.NoError(t, err)
	assert.Equal(t, 80+200, advice.Report.Rows)
	assert.InDelta(t, 0.3, advice.Report.DefectRate, 1e-9)
	assert.InDelta(t, 1.0/3, advice.Report.Current.EscapeRate.Value, 1e-9)
	assert.InDelta(t, 0.695, float64(advice.Policy.Thresholds.ReviewAt), 0.005)
	assert.Equal(t, model("c"), advice.Policy.Model)

	w, err := sample.WhatIf(ctx, p.store, decide.Thresholds{ReviewAt: 0.75, RejectAt: 0.9}, now)
	require.NoError(t, err)
	assert.Equal(t, map[core.Verdict]int64{core.Pass: 800, core.Review: 200, core.Reject: 0}, w.Was)
	assert.Equal(t, map[core.Verdict]int64{core.Pass: 750, core.Review: 150, core.Reject: 100}, w.WouldBe)
	assert.InDelta(t, 1.0/6, w.Tried.EscapeRate.Value, 1e-9)
}
