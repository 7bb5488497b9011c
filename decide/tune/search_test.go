package tune

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/decide"
	"andon/internal/core"
)

// tables have few distinct scores and small whole weights and costs, so that ties are common.
func drawRows(t *rapid.T) Rows {
	n, levels := rapid.IntRange(2, 60).Draw(t, "rows"), rapid.IntRange(0, 25).Draw(t, "levels")
	rows := Rows{Defect: rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "defect")}
	rows.Defect[0], rows.Defect[1] = true, false
	for _, level := range rapid.SliceOfN(rapid.IntRange(0, levels), n, n).Draw(t, "scores") {
		rows.Score = append(rows.Score, float64(level-3)/7)
	}
	if rapid.Bool().Draw(t, "weighted") {
		rows.Weight = rapid.SliceOfN(rapid.SampledFrom([]float64{1, 1, 2, 0.5, 5, 20}), n, n).Draw(t, "weights")
	}
	return rows
}

func drawQuestion(t *rapid.T) Question {
	cost := func(name string, most int) Cost { return Flat(float64(rapid.IntRange(0, most).Draw(t, name))) }
	sometimes := func(name string) bool { return rapid.IntRange(0, 2).Draw(t, name) == 2 }
	q := Question{
		Costs:          Costs{Escape: cost("escape", 30), FalseAlarm: cost("false alarm", 10), Catch: cost("catch", 3)},
		DefectRate:     rapid.SampledFrom([]float64{AsSampled, AsSampled, 0.1, 0.5}).Draw(t, "defect rate"),
		TrustDirection: true,
	}
	if rapid.Bool().Draw(t, "two") {
		q.Costs.Review, q.Costs.ReviewMissRate = cost("review", 4), rapid.SampledFrom([]float64{0, 0.1, 0.5}).Draw(t, "miss")
	}
	if sometimes("queue") {
		q.PartsPerHour = 120
		q.Costs.Queue = &Queue{Reviewers: rapid.IntRange(1, 3).Draw(t, "reviewers"), Minutes: 1, WaitPerMinute: cost("wait", 3).Total()}
	}
	for _, limit := range shareLimits {
		if sometimes(string(limit)) {
			*q.Limits.field(limit) = new(float64(rapid.IntRange(0, 10).Draw(t, "tenths")) / 10)
		}
	}
	return q
}

// counted is what a policy does, worked out row by row and without the package's prices or tallies.
type counted struct{ caught, escaped, falseAlarms, reviewed, alarms, real, parts, cost float64 }

func countRows(rows Rows, q Question, verdict func(row int) core.Verdict) (c counted) {
	weights := slices.Clone(rows.Weight)
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(rows.Score))
	}
	sum := map[bool]float64{}
	for row, weight := range weights {
		sum[rows.Defect[row]] += weight
	}
	c.parts = sum[true] + sum[false]
	for row, w := range weights {
		isDefect, v := rows.Defect[row], verdict(row)
		if q.DefectRate > 0 {
			w *= c.parts * map[bool]float64{true: q.DefectRate, false: 1 - q.DefectRate}[isDefect] / sum[isDefect]
		}
		if v != core.Pass {
			if c.alarms += w; isDefect {
				c.real += w
			}
		}
		if v == core.Review {
			c.reviewed += w
		}
		switch {
		case isDefect && v == core.Pass:
			c.escaped += w
		case isDefect && v == core.Review:
			c.escaped, c.caught = c.escaped+w*q.Costs.ReviewMissRate, c.caught+w*(1-q.Costs.ReviewMissRate)
		case isDefect:
			c.caught += w
		case v == core.Reject:
			c.falseAlarms += w
		}
	}
	c.cost = c.escaped*q.Costs.Escape.Total() + c.caught*q.Costs.Catch.Total() + c.falseAlarms*q.Costs.FalseAlarm.Total() + c.reviewed*q.Costs.Review.Total()
	return c
}

// bruteForce tries every pair of thresholds, in the order that wins ties.
func bruteForce(t *rapid.T, rows Rows, q Question) (best counted, found bool) {
	const slack = 1e-9
	levels := slices.Compact(slices.Sorted(slices.Values(rows.Score)))
	for i, reviewAt := range slices.Backward(levels) {
		rejectAts := []float64{reviewAt}
		if q.Costs.TwoThresholds() {
			rejectAts = append(slices.Clone(levels[i:]), float64(decide.Never))
		}
		for _, rejectAt := range rejectAts {
			pair := decide.Thresholds{ReviewAt: core.Score(reviewAt), RejectAt: core.Score(rejectAt)}
			c := countRows(rows, q, func(row int) core.Verdict { return pair.Verdict(core.Score(rows.Score[row])) })
			looks := c.alarms
			if q.Costs.TwoThresholds() {
				looks = c.reviewed
			}
			if queue := q.Costs.Queue; queue != nil {
				load := queue.At(looks / c.parts * q.PartsPerHour)
				if c.cost += looks * load.WaitMinutes * queue.WaitPerMinute; load.Overloaded {
					continue
				}
			}
			l := q.Limits
			if found && c.cost > best.cost-slack ||
				l.MaxAlarmRate != nil && c.alarms > *l.MaxAlarmRate*c.parts+slack ||
				l.MaxReviewRate != nil && looks > *l.MaxReviewRate*c.parts+slack ||
				l.MinPrecision != nil && c.real < *l.MinPrecision*c.alarms-slack {
				continue
			}
			if l.MaxEscapeRate != nil {
				o, err := Replay(rows, q, []decide.Line{{Thresholds: pair}})
				require.NoError(t, err)
				if o.EscapeRateBound > *l.MaxEscapeRate+slack {
					continue
				}
			}
			best, found = c, true
		}
	}
	return best, found
}

func requireCounts(t require.TestingT, want counted, got Outcome) {
	require.InDeltaSlice(t, []float64{want.caught, want.escaped, want.falseAlarms, want.reviewed},
		[]float64{got.Caught, got.Escaped, got.FalseAlarms, got.Reviewed}, 1e-7)
}

// throughStation writes the policy as a file's text, and reads it as a station does.
func throughStation(t require.TestingT, rows Rows, q Question, p *Policy) counted {
	text, err := json.Marshal(decide.Policy{Version: 1, Rules: map[string]decide.RulePolicy{"crack": p.Rule("")}})
	require.NoError(t, err)
	policy, err := decide.ParsePolicy(text)
	require.NoError(t, err)
	table := decide.NewTable(policy.Rules["crack"].Lines())
	return countRows(rows, q, func(row int) core.Verdict {
		context := core.Context{}
		for _, column := range rows.Columns {
			context[core.ContextKey(column.Name)] = column.Values[column.Index[row]]
		}
		line, ok := table.Lookup(context[ClassColumn], context)
		require.True(t, ok)
		return line.Verdict(core.Score(rows.Score[row]))
	})
}

func TestSearchEqualsBruteForceAndTheStationAgrees(t *testing.T) {
	t.Parallel()
	for range 8 { // rapid runs a hundred cases a time
		rapid.Check(t, func(t *rapid.T) {
			rows, q := drawRows(t), drawQuestion(t)
			r, err := Analyse(rows, q)
			require.NoError(t, err)
			_, err = json.Marshal(r)
			require.NoError(t, err, "a figure is not a number")

			want, feasible := bruteForce(t, rows, q)
			require.Equal(t, feasible, r.Feasible)
			if !feasible {
				require.NotEmpty(t, r.Binding, "no limit is named")
				return
			}
			require.InDelta(t, 1000*want.cost/want.parts, r.CostPer1000[UsePolicy], 1e-6)
			requireCounts(t, want, r.Policy.Outcome)
			requireCounts(t, throughStation(t, rows, q, r.Policy), r.Policy.Outcome)
			require.Empty(t, r.Policy.Breaks)
		})
	}
}

func TestAThresholdLiesBetweenItsNeighbours(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.Float64Range(-1e8, 1e8).Draw(t, "low")
		high := max(math.Nextafter(low, 1e9), low+rapid.Float64Range(0, 10).Draw(t, "gap"))
		threshold := float64(ladder{{}, {lowest: high, next: low}}.threshold(1))
		require.True(t, low < threshold && threshold <= high, threshold)
	})
}

func TestRadixSortOrdersScores(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scores := rapid.SliceOf(rapid.Float64()).Draw(t, "scores")
		var items []keyed
		for _, score := range scores {
			items = append(items, keyed{key: fallingKey(score)})
		}
		slices.Sort(scores)
		for i, item := range sortKeyed(items) {
			require.True(t, scores[len(scores)-1-i] == scoreOf(item.key))
		}
	})
}
