package tune

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFoldsKeepTheRatioTheLotsAndTheOrderOfTime(t *testing.T) {
	rows := line{rate: 0.1, lead: 2, parts: 2000, lotSize: 25}.draw(3)
	for _, want := range []Folding{{true, true}, {false, true}, {true, false}, {false, false}} {
		rows := rows
		lots, times := rows.Columns[0].Index, rows.Time
		if !want.ByTime {
			rows.Time = nil
		}
		if !want.ByLot {
			rows.Columns = nil
		}
		s, err := newSample(rows, AsSampled)
		require.NoError(t, err)
		way, trials := s.split(rows)
		require.Equal(t, want, way)
		for _, trial := range trials {
			chose, last, weight := map[int32]bool{}, int64(0), [classes]float64{}
			for _, p := range s.points {
				if trial.choose.has(p.fold) {
					chose[lots[p.row]], last = true, max(last, times[p.row])
					weight[p.class] += p.weight * trial.factor[p.class]
				}
			}
			assert.InDelta(t, s.defectRate(), weight[defect]/(weight[good]+weight[defect]), 1e-9)
			for _, p := range s.points {
				if p.fold == trial.judge {
					require.False(t, trial.choose.has(p.fold) || want.ByLot && chose[lots[p.row]] || want.ByTime && times[p.row] <= last)
				}
			}
		}
	}
}

// withSKUs shifts each SKU's scores. The last is rare.
func withSKUs(seed int, shifts ...float64) Rows {
	rows, skus := line{rate: 0.1, lead: 2.5, parts: 6000}.draw(seed), &Column{Name: "sku"}
	for row := range rows.Score {
		sku := row % (len(shifts) - 1)
		if row < 40 {
			sku = len(shifts) - 1
		}
		rows.Score[row] += shifts[sku]
		skus.Add(string(rune('A' + sku)))
	}
	rows.Columns = []*Column{skus}
	return rows
}

func TestSegmentsGetThresholdsOnlyWhereTheyPay(t *testing.T) {
	t.Parallel()
	q := plain
	q.By = "sku"
	rows := withSKUs(1, 0, 0, 2, 2)
	r := analyse(t, rows, q)
	assert.True(t, r.Segments[2].Own)
	assert.False(t, r.Segments[3].Supported || r.Segments[3].Own)
	assert.Positive(t, r.SegmentSaving)
	assert.Less(t, r.Sensitivity[0].High.At, 400.0, "the segments' gain must not hide that other thresholds would be better")
	assert.Less(t, r.OutOfSample.CostPer1000.Value, 0.85*analyse(t, rows, plain).OutOfSample.CostPer1000.Value)
	requireCounts(t, throughStation(t, rows, q, r.Policy), r.Policy.Outcome)

	spurious := 0
	for seed := range 20 {
		spurious += min(1, len(analyse(t, withSKUs(seed, 0, 0, 0, 0), q).Policy.When))
	}
	t.Logf("%d of 20 lines", spurious)
	assert.LessOrEqual(t, spurious, 2, "SKUs that are alike got thresholds of their own")
}

func TestSegmentsShareTheLimits(t *testing.T) {
	t.Parallel()
	rows := withSKUs(2, 0, 2, 0)
	for _, q := range []Question{
		{Costs: oneThreshold, Limits: Limits{MaxAlarmRate: new(0.1)}},
		{Costs: oneThreshold, Limits: Limits{MinPrecision: new(0.8)}},
		{Costs: oneThreshold, Limits: Limits{MaxEscapeRate: new(0.04)}},
		{Costs: twoThresholds, Limits: Limits{MaxReviewRate: new(0.03)}},
	} {
		// Undoing the shift gives about the best that two thresholds can do.
		q.DefectRate = AsSampled
		ideal := analyse(t, withSKUs(2, 0, 0, 0), q)
		q.By = "sku"
		r := analyse(t, rows, q)
		assert.Empty(t, r.Policy.Breaks)
		assert.Less(t, r.CostPer1000[UsePolicy], 1.03*ideal.CostPer1000[UsePolicy])
		requireCounts(t, throughStation(t, rows, q, r.Policy), r.Policy.Outcome)
	}
}
