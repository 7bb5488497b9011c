package estimate

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"andon/decide"
	"andon/decide/tune"
	"andon/decide/tune/interval"
	"andon/internal/core"
)

// line is a simulation in which the model takes one defect in six for a plainly good part.
type line struct {
	name                  string
	parts                 int
	defectRate            float64
	auditRates            []float64 // one after the other
	labelled, volunteered float64   // of the draws, and of the escapes
}

// run returns what the hub would count, and the share of all defects that passed.
func (l line) run(seed uint64) (cells []Cell, truth float64) {
	random := rand.New(rand.NewPCG(seed, 7))
	thresholds, counts := decide.Thresholds{ReviewAt: 2.2, RejectAt: 4}, map[Cell]int64{}
	var defects, escapes float64
	for _, auditRate := range l.auditRates {
		plain := int64(0) // most parts, kept out of the map for speed
		for range l.parts / len(l.auditRates) {
			label, score := core.Good, random.NormFloat64()
			if random.Float64() < l.defectRate {
				if label, defects = core.Defect, defects+1; random.IntN(6) > 0 {
					score += 4
				}
			}
			verdict := thresholds.Verdict(core.Score(score))
			sample := new(decide.Sampler).Draw(decide.Decision{Verdict: verdict, AuditRate: auditRate}, decide.SampleLimits{}, time.Time{}, random.Float64())
			escaped := label == core.Defect && verdict == core.Pass
			if !escaped && verdict == core.Pass && !sample.Drawn() {
				plain++
				continue
			}
			c := Cell{Verdict: verdict, Probability: sample.Probability, Basis: Undrawn}
			if escaped {
				if escapes++; random.Float64() < l.volunteered {
					c.Label = label
				}
			}
			if sample.Drawn() {
				if c.Basis = Drawn; random.Float64() < l.labelled {
					c.Basis, c.Label = InTurn, label
				}
			}
			counts[c]++
		}
		cells = append(cells, Cell{Verdict: core.Pass, Probability: auditRate, Basis: Undrawn, N: plain})
	}
	for c, n := range counts {
		c.N = n
		cells = append(cells, c)
	}
	return cells, escapes / defects
}

// unweighted takes the labelled frames for the line.
func unweighted(cells []Cell) *interval.Estimate {
	var escapes, defects int64
	for _, c := range cells {
		if c.Label == core.Defect && c.Basis == InTurn {
			if defects += c.N; c.Verdict == core.Pass {
				escapes += c.N
			}
		}
	}
	return Rate(escapes, defects)
}

func TestTheIntervalCoversTheTrueEscapeRate(t *testing.T) {
	const runs = 1000
	for _, l := range []line{
		{"every draw is labelled", 40_000, 0.05, []float64{0.05}, 1, 0},
		{"half are, escapes are volunteered, and the audit rate changes", 40_000, 0.05, []float64{0.04, 0.12}, 0.5, 0.3},
		{"the audits find two escapes or so", 20_000, 0.03, []float64{0.02}, 1, 0},
	} {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			var covered, coveredUnweighted int
			var widths, errs []float64
			for seed := range uint64(runs) {
				cells, truth := l.run(seed)
				covers := func(e *interval.Estimate) bool { return e != nil && e.Low <= truth && truth <= e.High }
				rate := Estimate(cells, nil).EscapeRate
				if covers(rate) {
					covered++
				}
				if covers(unweighted(cells)) {
					coveredUnweighted++
				}
				if rate != nil {
					widths, errs = append(widths, rate.High-rate.Low), append(errs, rate.Value-truth)
				}
			}
			// No interval that holds 19 times in 20 can be much narrower than the estimate's own scatter.
			width, needed := stat.Mean(widths, nil), 2*distuv.UnitNormal.Quantile(0.975)*stat.StdDev(errs, nil)
			t.Logf("covered %d, unweighted %d; width %.3f, %.2f times what the scatter needs; bias %.4f", covered, coveredUnweighted, width, width/needed, stat.Mean(errs, nil))
			assert.GreaterOrEqual(t, covered, 930)
			assert.Less(t, coveredUnweighted, 100)
			assert.Less(t, width/needed, 1.3)
			assert.Less(t, math.Abs(stat.Mean(errs, nil)), 0.02)
		})
	}
}

var audited = []Cell{
	{core.Pass, 0.1, Undrawn, "", 9000}, {core.Pass, 0.1, InTurn, core.Good, 990}, {core.Pass, 0.1, InTurn, core.Defect, 10},
	{core.Review, 1, InTurn, core.Good, 150}, {core.Review, 1, InTurn, core.Defect, 100}, {core.Review, 1, Drawn, "", 250},
	{core.Reject, 0.1, Undrawn, "", 225}, {core.Reject, 0.1, InTurn, core.Good, 5}, {core.Reject, 0.1, InTurn, core.Defect, 20},
	{core.Error, 0, Undrawn, "", 7},
}

func TestLabelsAreWeightedAndVolunteeredOnesLeftOut(t *testing.T) {
	f := Estimate(audited, nil)
	assert.InDelta(t, 100.0/(100+200+200), f.EscapeRate.Value, 1e-9)
	assert.InDelta(t, 400.0/750, f.Precision.Value, 1e-9)
	assert.InDelta(t, 10_000, f.EscapesPerMillion.Value, 1e-6)

	volunteered := append([]Cell{{core.Pass, 0.1, Undrawn, "", 8800}, {core.Pass, 0.1, Undrawn, core.Defect, 200}}, audited[1:]...)
	assert.Equal(t, f, Estimate(volunteered, nil))
	assert.EqualValues(t, 210, Count(volunteered).KnownEscapes)
}

func TestWithoutASampleTheRateIsUnknownAndNeverZero(t *testing.T) {
	for says, cells := range map[string][]Cell{
		"audit rate":    append([]Cell{{core.Pass, 0, Undrawn, "", 500}, {core.Pass, 0, Undrawn, core.Good, 50}}, audited[3:]...),
		"review queue":  append([]Cell{{core.Pass, 0.1, Drawn, "", 50}, {core.Pass, 0.1, Drawn, core.Defect, 1}}, audited[3:]...),
		"rejected part": append([]Cell{{core.Reject, 0.1, Undrawn, "", 300}}, audited[:6]...),
		"no defect":     {{core.Pass, 0.1, InTurn, core.Good, 50}},
	} {
		f := Estimate(cells, nil)
		assert.Nil(t, f.EscapeRate, says)
		assert.Contains(t, f.Lack, says)
	}
	noneFound := Estimate(append([]Cell{audited[0], audited[1]}, audited[3:]...), nil).EscapeRate
	assert.Zero(t, noneFound.Value)
	assert.Greater(t, noneFound.High, 0.05)
}

func TestTheBillAgreesWithTune(t *testing.T) {
	var rows tune.Rows
	weights := Weigh(audited)
	for _, c := range audited {
		for range c.N {
			if weight := weights.Of(c); weight > 0 {
				score := map[core.Verdict]float64{core.Review: 1, core.Reject: 2}[c.Verdict]
				rows.Score, rows.Defect, rows.Weight = append(rows.Score, score), append(rows.Defect, c.Label == core.Defect), append(rows.Weight, weight)
			}
		}
	}
	for _, costs := range []tune.Costs{
		{}, {Review: tune.Flat(0.8)}, {Inspection: tune.Flat(0.5), ReviewMissRate: 0.1},
		{Review: tune.Flat(0.8), Inspection: tune.Flat(0.5), Catch: tune.Flat(3), ReviewMissRate: 0.1},
	} {
		costs.Escape, costs.FalseAlarm = tune.Flat(60), tune.Flat(8.8)
		question := tune.Question{Costs: costs, Current: []decide.Line{{ReviewAt: 1, RejectAt: 2}}}
		report, err := tune.Analyse(rows, question)
		require.NoError(t, err)
		bill := Estimate(audited, &Costs{Question: question}).Bill
		assert.InDeltaSlice(t,
			[]float64{report.Current.CostPer1000.Value, report.CostPer1000[tune.NoInspection], report.CostPer1000[tune.InspectAll]},
			[]float64{bill.Policy.Value, bill.NoInspection, bill.InspectAll}, 1e-6)
	}
}

func TestAFalseAlarmAsPaid(t *testing.T) {
	handled := []Handling{{"scrap", false, 2, 120, 0}, {"rework", true, 1, 600, 3}, {"rework", false, 9, 0, 0}, {"release", false, 1, 60, 0}, {"", false, 50, 0, 0}}
	assert.Equal(t, &Paid{(2*5 + 1 + 3 + 0.5) / 4, 4}, Prices{Scrap: new(5.0), Minute: new(0.5)}.AsPaid(handled))
	assert.Nil(t, Prices{}.AsPaid(handled[2:]))
}
