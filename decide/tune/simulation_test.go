package tune

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"andon/decide"
	"andon/decide/tune/interval"
)

// line is one whose truth is known: good parts score N(0, 1), and defects N(lead, 1).
type line struct {
	rate, lead float64
	parts      int
	// collected, if set, is the share of defects in the rows, as in a set gathered for labelling.
	collected float64
	// audit, if set, is the chance that a part which scores below 1.5 is labelled.
	audit float64
	// lotSize, if set, makes a fifth of each score's variance common to a lot, and gives rows a time.
	lotSize int
}

func (l line) draw(seed int) Rows {
	random := rand.New(rand.NewPCG(uint64(seed), 4))
	var rows Rows
	lots := &Column{Name: LotColumn}
	var offset float64
	for part := range l.parts {
		score, isDefect := random.NormFloat64(), random.Float64() < max(l.rate, l.collected)
		if l.lotSize > 0 {
			if part%l.lotSize == 0 {
				offset = random.NormFloat64()
			}
			score = math.Sqrt(0.8)*score + math.Sqrt(0.2)*offset
			lots.Add(strconv.Itoa(part / l.lotSize))
			rows.Columns, rows.Time = []*Column{lots}, append(rows.Time, int64(part)*hour)
		}
		if isDefect {
			score += l.lead
		}
		switch {
		case l.audit == 0:
		case score >= 1.5:
			rows.Weight = append(rows.Weight, 1)
		case random.Float64() < l.audit:
			rows.Weight = append(rows.Weight, 1/l.audit)
		default:
			continue
		}
		rows.Score, rows.Defect = append(rows.Score, score), append(rows.Defect, isDefect)
	}
	return rows
}

// truth works out the escape rate, the precision, the alarm rate and the cost per 1,000.
func (l line) truth(t decide.Thresholds, c Costs) [4]float64 {
	above := func(mean float64) (flagged, rejected float64) {
		normal := distuv.Normal{Mu: mean, Sigma: 1}
		return normal.Survival(float64(t.ReviewAt)), normal.Survival(float64(t.RejectAt))
	}
	goodFlagged, goodRejected := above(0)
	flagged, rejected := above(l.lead)
	escapes := 1 - flagged + c.ReviewMissRate*(flagged-rejected)
	alarms := l.rate*flagged + (1-l.rate)*goodFlagged
	reviews := alarms - l.rate*rejected - (1-l.rate)*goodRejected
	cost := l.rate*(escapes*c.Escape.Total()+(1-escapes)*c.Catch.Total()) + (1-l.rate)*goodRejected*c.FalseAlarm.Total() + reviews*c.Review.Total()
	return [4]float64{escapes, l.rate * flagged / alarms, alarms, 1000 * cost}
}

var (
	oneThreshold  = Costs{Escape: Flat(100), FalseAlarm: Flat(5), Catch: Flat(2)}
	twoThresholds = Costs{Escape: Flat(100), FalseAlarm: Flat(8), Review: Flat(2), ReviewMissRate: 0.05}
)

var simulations = map[string]struct {
	line line
	q    Question
}{
	"production":     {line{rate: 0.08, lead: 2, parts: 1200}, Question{Costs: oneThreshold, DefectRate: AsSampled}},
	"collected":      {line{rate: 0.03, lead: 2, parts: 600, collected: 0.25}, Question{Costs: oneThreshold, DefectRate: 0.03}},
	"audited":        {line{rate: 0.04, lead: 2, parts: 8000, audit: 0.1}, Question{Costs: oneThreshold}},
	"two thresholds": {line{rate: 0.08, lead: 2, parts: 1200}, Question{Costs: twoThresholds, DefectRate: AsSampled}},
	"few defects":    {line{rate: 0.05, lead: 2, parts: 700}, Question{Costs: oneThreshold, DefectRate: AsSampled}},
	"strong model":   {line{rate: 0.05, lead: 3.5, parts: 2000}, Question{Costs: oneThreshold, DefectRate: AsSampled}},
	"lots and time":  {line{rate: 0.08, lead: 2, parts: 1500, lotSize: 30}, Question{Costs: oneThreshold, DefectRate: AsSampled}},
}

const runs = 1000

// chosenPolicy is Analyse without the parts that do not bear on the policy or its intervals.
func chosenPolicy(t *testing.T, rows Rows, q Question) *Policy {
	p, err := pose(rows, q)
	require.NoError(t, err)
	l := newLadder(p.points, allFolds, p.rows, exact)
	best, ok := p.search(l, tally{})
	if !ok {
		return nil
	}
	r := &Report{CostPer1000: map[Option]float64{}}
	p.recommend(r, rows, segments{values: []int32{-1}}, l.thresholds(best))
	return r.Policy
}

// The truth is that of the thresholds which each run chose on its own rows.
func TestIntervalsCoverTheTruthAndAreNotNeedlesslyWide(t *testing.T) {
	for name, s := range simulations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var covered [4]int
			var width [4]float64
			var errs [4][]float64
			for seed := range runs {
				p := chosenPolicy(t, s.line.draw(seed), s.q)
				truth := s.line.truth(p.Thresholds, s.q.Costs)
				for i, e := range []interval.Estimate{p.EscapeRate, p.Precision, p.AlarmRate, p.CostPer1000} {
					if e.Low <= truth[i] && truth[i] <= e.High {
						covered[i]++
					}
					width[i] += (e.High - e.Low) / runs
					errs[i] = append(errs[i], e.Value-truth[i])
				}
			}
			for i, figure := range []string{"escape rate", "precision", "alarm rate", "cost"} {
				times := width[i] / (2 * 1.96 * stat.StdDev(errs[i], nil))
				t.Logf("%s: covered %d times, %.2f times as wide as the errors spread", figure, covered[i], times)
				assert.GreaterOrEqual(t, covered[i], 930, figure)
				assert.LessOrEqual(t, times, 1.5, figure)
			}
		})
	}
}

func TestALimitOnEscapesHolds(t *testing.T) {
	const limit = 0.1
	for name, s := range simulations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.q.Limits.MaxEscapeRate = new(limit)
			held, found := 0, 0
			for seed := range runs {
				p, err := pose(s.line.draw(seed), s.q)
				require.NoError(t, err)
				l := newLadder(p.points, allFolds, p.rows, exact)
				if best, ok := p.search(l, tally{}); ok {
					if found++; s.line.truth(l.thresholds(best), s.q.Costs)[0] <= limit {
						held++
					}
				}
			}
			t.Logf("held in %d of %d runs that found a policy", held, found)
			assert.GreaterOrEqual(t, held*runs, 930*found)
			assert.Greater(t, found, runs*3/4, "the bound is so wide that it mostly refuses")
		})
	}
}

func TestAUselessModelIsRarelyAdvisedAsAGate(t *testing.T) {
	t.Parallel()
	// Flagging a part at random neither gains nor loses here, which is where luck misleads most.
	q := Question{Costs: Costs{Escape: Flat(90), FalseAlarm: Flat(10)}, DefectRate: AsSampled, TrustDirection: true}
	gates := 0
	for seed := range 200 {
		r, err := Analyse(line{rate: 0.1, parts: 400}.draw(seed), q)
		require.NoError(t, err)
		if r.Gate {
			gates++
		}
	}
	t.Logf("%d gates in 200 runs", gates)
	assert.LessOrEqual(t, gates, 5)
}
