package tune

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/decide"
	"andon/internal/core"
)

// level is some defects and some good parts with one score.
type level struct {
	score         float64
	defects, good int
}

func rowsOf(levels ...level) (rows Rows) {
	for _, l := range levels {
		for i := range l.defects + l.good {
			rows.Score, rows.Defect = append(rows.Score, l.score), append(rows.Defect, i < l.defects)
		}
	}
	return rows
}

func at(threshold core.Score) []decide.Line {
	return []decide.Line{{ReviewAt: threshold, RejectAt: threshold}}
}

func analyse(t *testing.T, rows Rows, q Question) *Report {
	t.Helper()
	r, err := Analyse(rows, q)
	require.NoError(t, err)
	return r
}

var plain = Question{Costs: oneThreshold, DefectRate: AsSampled}

func TestTwelveDefectsAtThreeThresholds(t *testing.T) {
	rows := rowsOf(level{0.95, 2, 0}, level{0.5, 7, 4}, level{0.2, 3, 7}, level{0.1, 0, 77})
	for threshold, want := range map[core.Score][4]float64{0.5: {9, 4, 0.75, 0.69}, 0.2: {12, 11, 1, 0.52}, 0.9: {2, 0, 0.17, 1}} {
		o, err := Replay(rows, plain, at(threshold))
		require.NoError(t, err)
		assert.InDeltaSlice(t, want[:], []float64{o.Caught, o.FalseAlarms, o.Recall.Value, o.Precision.Value}, 0.005)
	}
}

func TestRareDefectsMakeMostAlarmsFalse(t *testing.T) {
	o, err := Replay(rowsOf(level{0.9, 80, 1998}, level{0.1, 20, 97902}), plain, at(0.5))
	require.NoError(t, err)
	assert.InDelta(t, 0.0385, o.Precision.Value, 0.00005)
	assert.InDelta(t, 0.999, o.AccuracyOfPassingAll, 1e-9)
	assert.Less(t, o.Accuracy, o.AccuracyOfPassingAll)
	assert.InDelta(t, 1e6*20/97922, o.EscapesPerMillion, 1e-6)
}

// The counts are those that a published study of the SECOM data ended at.
func TestTheWaferStudyIsNoGate(t *testing.T) {
	r := analyse(t, rowsOf(level{0.9, 19, 57}, level{0.1, 85, 1406}), Question{
		Costs: Costs{Escape: Flat(5000), FalseAlarm: Flat(40), Catch: Flat(15)}, DefectRate: AsSampled,
		Limits: Limits{MaxAlarmRate: new(0.15), MinPrecision: new(0.25)},
	})
	assert.InDeltaMapValues(t, map[Option]float64{UsePolicy: 272856, NoInspection: 331844, InspectAll: 38341}, r.CostPer1000, 0.5)
	assert.False(t, r.Gate)
	assert.Equal(t, []any{AnchorCheaper, InspectAll, EscapeCost}, []any{r.Reason, r.Advice, r.Dominant.Cost})
	assert.InDelta(t, 301, r.Crossover.At, 0.5)
	assert.InDelta(t, 0.06, r.Crossover.ShareOfEscape, 0.001)
	assert.InDelta(t, 3.8, r.Policy.Lift, 0.05)
	require.Len(t, r.Binding, 2, "each limit alone rules out flagging everything")
}

func TestAnchors(t *testing.T) {
	rows := rowsOf(level{0.9, 10, 10}, level{0.1, 10, 970})
	for name, c := range map[string]struct {
		change func(*Costs)
		want   float64
	}{
		"every part flagged":     {func(*Costs) {}, 980*5 + 20*2},
		"a look is cheaper":      {func(c *Costs) { c.Inspection = Flat(1) }, 980*1 + 20*2},
		"every part reviewed":    {func(c *Costs) { c.Review = Flat(3) }, 1000*3 + 20*2},
		"reviewers miss a tenth": {func(c *Costs) { c.Review, c.ReviewMissRate = Flat(3), 0.1 }, 1000*3 + 18*2 + 2*100},
	} {
		q := plain
		c.change(&q.Costs)
		r := analyse(t, rows, q)
		assert.InDelta(t, c.want, r.CostPer1000[InspectAll], 1e-6, name)
		assert.InDelta(t, 2000, r.CostPer1000[NoInspection], 1e-6, name)
	}
}

func TestVerdicts(t *testing.T) {
	strong := line{rate: 0.1, lead: 3, parts: 3000}.draw(1)
	cheapLooks := Costs{Escape: Flat(100), FalseAlarm: Flat(20), Inspection: Flat(0.1)}
	for name, c := range map[string]struct {
		rows   Rows
		costs  Costs
		limits Limits
		want   Reason
	}{
		"a good model":                 {strong, oneThreshold, Limits{}, ""},
		"looking is cheaper":           {strong, cheapLooks, Limits{}, AnchorCheaper},
		"but nobody can look at all":   {strong, cheapLooks, Limits{MaxReviewRate: new(0.5)}, ""},
		"limits that cannot both hold": {strong, oneThreshold, Limits{MaxAlarmRate: new(0.02), MaxEscapeRate: new(0.1)}, Infeasible},
		"nearly everything flagged":    {rowsOf(level{0.9, 500, 9500}, level{0.1, 0, 500}), oneThreshold, Limits{}, AtBoundary},
		"five defects":                 {rowsOf(level{0.9, 5, 0}, level{0.1, 0, 100}), oneThreshold, Limits{}, TooFewRows},
		"a saving within its interval": {rowsOf(level{0.9, 12, 200}, level{0.1, 12, 400}), oneThreshold, Limits{}, Uncertain},
	} {
		r := analyse(t, c.rows, Question{Costs: c.costs, Limits: c.limits, DefectRate: AsSampled})
		assert.Equal(t, c.want, r.Reason, name)
		assert.Equal(t, c.want == "", r.Gate, name)
	}
}

func TestALimitOnEscapesSaysHowManyDefectsItNeeds(t *testing.T) {
	q := plain
	q.Limits.MaxEscapeRate = new(0.01)
	r := analyse(t, rowsOf(level{0.9, 100, 0}, level{0.1, 0, 900}), q)
	require.False(t, r.Feasible)
	assert.Equal(t, 199, r.Evidence.MoreToShow, "0.99 to the power of 299 is the first below 0.05")
	assert.InDelta(t, 0.03, r.Binding[0].Loosened, 1e-9)
	assert.True(t, analyse(t, rowsOf(level{0.9, 299, 0}, level{0.1, 0, 900}), q).Feasible)
}

func TestAnAuditWithoutEscapesDoesNotProveThereAreNone(t *testing.T) {
	rows := rowsOf(level{0.9, 300, 50}, level{0.1, 0, 200})
	bound := func(weight func(row int) float64) float64 {
		rows.Weight = nil
		for row := range rows.Score {
			rows.Weight = append(rows.Weight, weight(row))
		}
		return analyse(t, rows, plain).Policy.EscapeRateBound
	}
	assert.Greater(t, bound(func(row int) float64 { return map[bool]float64{true: 1, false: 100}[rows.Score[row] > 0.5] }), 0.45)
	// Where only the good parts were thinned out, every defect was seen.
	assert.Less(t, bound(func(row int) float64 { return map[bool]float64{true: 1, false: 100}[rows.Defect[row]] }), 0.011)
}

func TestQueue(t *testing.T) {
	assert.InDelta(t, 8, Queue{Reviewers: 1, Minutes: 2}.At(24).WaitMinutes, 1e-9, "one reviewer: load / (1 - load) services")
	assert.InDelta(t, 1.0/3, Queue{Reviewers: 2, Minutes: 1}.At(60).WaitMinutes, 1e-9)
	assert.True(t, Queue{Reviewers: 1, Minutes: 2}.At(30).Overloaded)

	q := Question{Costs: twoThresholds, DefectRate: AsSampled, PartsPerHour: 600, Current: []decide.Line{{ReviewAt: 0, RejectAt: 3}}}
	q.Costs.Queue = &Queue{Reviewers: 1, Minutes: 2, WaitPerMinute: 0.01}
	r := analyse(t, line{rate: 0.1, lead: 2, parts: 3000}.draw(1), q)
	assert.Less(t, r.Policy.Queue.Load, 1.0)
	assert.False(t, r.CanInspectAll)
	assert.Equal(t, QueueLoad, r.Binding[0].Limit)
	assert.Equal(t, []Limit{QueueLoad}, r.Current.Breaks)
}

func TestAdviceFallsWhereSensitivitySaysItDoes(t *testing.T) {
	rows := line{rate: 0.1, lead: 2.5, parts: 4000}.draw(2)
	r := analyse(t, rows, plain)
	require.True(t, r.Gate)
	escape := r.Sensitivity[0]
	for _, edge := range []*Edge{escape.Low, escape.High} {
		q := plain
		q.Costs.Escape, q.Current = Flat(edge.At), r.Policy.Rule("").Lines()
		there := analyse(t, rows, q)
		assert.InDelta(t, 1+Tolerance, there.Current.CostPer1000.Value/there.CostPer1000[there.Cheapest], 0.01)
	}
}

func TestComparisonWithThePolicyInForce(t *testing.T) {
	q := plain
	q.Current = at(0.8)
	rows := rowsOf(level{0.9, 50, 0}, level{0.5, 50, 100}, level{0.1, 0, 800})
	c := analyse(t, rows, q).Current
	assert.InDeltaSlice(t, []float64{5100, 0.15, 0, 5100 - 700}, []float64{c.CostPer1000.Value, c.Stricter, c.Lenient, c.Saving}, 1e-6)

	q.Current = append(q.Current, decide.Line{Context: core.Context{core.SKU: "A"}})
	_, err := Analyse(rows, q)
	assert.ErrorContains(t, err, `depend on "sku"`)
}

func TestTriageAndCalibration(t *testing.T) {
	r := analyse(t, rowsOf(level{0.95, 40, 10}, level{0.3, 40, 60}, level{0.05, 20, 830}), plain)
	assert.InDelta(t, 0.6, r.Triage[slices.IndexFunc(r.Triage, func(b Triage) bool { return b.Budget == 0.1 })].Found, 1e-9)
	require.Len(t, r.Calibration, 3)
	assert.Equal(t, []float64{0.3, 100, 0.4}, []float64{r.Calibration[1].From, r.Calibration[1].Parts, r.Calibration[1].DefectRate.Value})
	assert.InDelta(t, 0.4*0.8+0.4*80/150+0.2*0.1, r.AveragePrecision, 1e-9)
}

func TestRefusals(t *testing.T) {
	rows := rowsOf(level{0.1, 30, 0}, level{0.9, 0, 30})
	for want, try := range map[error]struct {
		rows Rows
		q    Question
	}{
		ErrInverted:     {rows, plain},
		ErrNoDefectRate: {rows, Question{Costs: oneThreshold}},
		ErrOneClass:     {rowsOf(level{0.1, 0, 30}), plain},
		core.ErrInvalid: {rows, Question{DefectRate: AsSampled}},
	} {
		_, err := Analyse(try.rows, try.q)
		assert.ErrorIs(t, err, want)
		assert.ErrorIs(t, err, core.ErrInvalid)
	}
}

func BenchmarkAnalyse(b *testing.B) {
	rows := line{rate: 0.02, lead: 2.5, parts: 1_000_000}.draw(1)
	for name, q := range map[string]Question{
		"one threshold":  plain,
		"two and limits": {Costs: twoThresholds, DefectRate: AsSampled, Limits: Limits{MaxReviewRate: new(0.03), MaxEscapeRate: new(0.2)}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := Analyse(rows, q)
				require.NoError(b, err)
			}
		})
	}
}
