package tune

import (
	"math"
	"slices"
	"sort"

	"andon/decide/tune/interval"
)

const (
	calibrationBands = 10
	histogramBands   = 40
	curveSteps       = 150
)

func (l ladder) averagePrecision() (sum float64) {
	for i := 1; i < len(l); i++ {
		caught := l[i].above[defect].sum
		sum += (caught - l[i-1].above[defect].sum) * caught / l[i].parts()
	}
	return sum / l.bottom().above[defect].sum
}

// inverted is true where good parts outscore defects by more than chance would have it.
func (s *sample) inverted(l ladder) bool {
	var wins float64 // pairs in which the defect scores higher; a tie is half
	for i := 1; i < len(l); i++ {
		wins += (l[i].above[good].sum - l[i-1].above[good].sum) * (l[i].above[defect].sum + l[i-1].above[defect].sum) / 2
	}
	g, d := s.total[good], s.total[defect]
	share := wins / g.sum / d.sum
	return share < 0.45 && share < 0.5-2*chanceSpread(g.sum*g.sum/g.squares, d.sum*d.sum/d.squares)
}

// chanceSpread is the standard error of the share of pairs won, if scores say nothing.
func chanceSpread(good, defects float64) float64 {
	return math.Sqrt((good + defects + 1) / (12 * good * defects))
}

// Triage is what looking at the highest scores finds. By chance, Found would equal Budget.
type Triage struct {
	Budget float64 `json:"budget"` // the share of all parts looked at
	Found  float64 `json:"found"`  // the share of all defects among them
	Lift   float64 `json:"lift"`
	// Declared marks the budget that a limit gives.
	Declared bool `json:"declared,omitempty"`
}

func (p *problem) triage(l ladder) (table []Triage) {
	budgets := []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5}
	var declared float64
	for _, limit := range []*float64{p.Limits.MaxAlarmRate, p.Limits.MaxReviewRate} {
		if limit != nil && *limit > 0 && *limit < 1 {
			declared = *limit
		}
	}
	if declared > 0 && !slices.Contains(budgets, declared) {
		budgets = append(budgets, declared)
		slices.Sort(budgets)
	}
	for _, budget := range budgets {
		parts := budget * l.bottom().parts()
		i := sort.Search(len(l)-1, func(i int) bool { return l[i].parts() >= parts })
		// Among equal scores the choice is by chance.
		over := (l[i].parts() - parts) / (l[i].parts() - l[i-1].parts())
		found := (l[i].above[defect].sum*(1-over) + l[i-1].above[defect].sum*over) / l.bottom().above[defect].sum
		table = append(table, Triage{budget, found, found / budget, budget == declared})
	}
	return table
}

// Band is the parts whose scores lie from From up to To. The last band includes its To.
type Band struct {
	From       float64           `json:"from"`
	To         float64           `json:"to"`
	Parts      float64           `json:"parts"`
	Defects    float64           `json:"defects"`
	DefectRate interval.Estimate `json:"defect_rate"`
}

// bands divides 0 to 1 evenly where the scores fill much of that, and else their own range.
func (s *sample) bands(l ladder, n int) []Band {
	low, high := l.bottom().lowest, l[1].lowest
	if low >= 0 && high <= 1 && (high-low > 0.5 || high == low) {
		low, high = 0, 1
	} else if high == low {
		low, high = low-1, high+1
	}
	edge := func(i int) float64 { return (low*float64(n-i) + high*float64(i)) / float64(n) }
	atOrAbove := func(i int) int {
		switch i {
		case 0:
			return len(l) - 1
		case n:
			return 0
		}
		return sort.Search(len(l)-1, func(rung int) bool { return l[rung+1].lowest < edge(i) })
	}
	bands := make([]Band, n)
	for i := range bands {
		t := l.tally(cut{atOrAbove(i), atOrAbove(i + 1)})
		c := s.counts(&t, s.clumping.overall)
		bands[i] = Band{edge(i), edge(i + 1), t.verdict(review), t[defect][review].sum, interval.Share(c[defect][review], c[good][review])}
	}
	return bands
}

// CurvePoint is one place for review_at, with reject_at held at the policy's or at the same place.
type CurvePoint struct {
	ReviewAt    float64 `json:"review_at"`
	CostPer1000 float64 `json:"cost_per_1000"`
	AlarmRate   float64 `json:"alarm_rate"`
	Recall      float64 `json:"recall"` // the share of defects flagged
	Precision   float64 `json:"precision"`
	Allowed     bool    `json:"allowed"` // by the limits
	// Overloaded is set where the queue would grow without end, so that the cost leaves out the wait.
	Overloaded bool `json:"overloaded,omitempty"`
}

// curve takes a point whenever the score, the alarms or the defects have moved on enough to show.
func (p *problem) curve(l ladder, best cut) (points []CurvePoint) {
	last, span, all := 0, l[1].lowest-l.bottom().lowest, l.bottom()
	for i := 1; i < len(l); i++ {
		if last > 0 && i != best.alarm && i != len(l)-1 &&
			curveSteps*(l[last].lowest-l[i].lowest) < span &&
			curveSteps*(l[i].parts()-l[last].parts()) < all.parts() &&
			curveSteps*(l[i].above[defect].sum-l[last].above[defect].sum) < all.above[defect].sum {
			continue
		}
		c := cut{i, i}
		if last = i; p.two {
			c.reject = min(i, best.reject)
		}
		t := l.tally(c)
		flagged := t.flagged(defect).sum
		points = append(points, CurvePoint{
			float64(l.threshold(i)), 1000 * p.cost(&t), t.alarms() / t.parts(),
			flagged / all.above[defect].sum, flagged / t.alarms(), len(p.broken(&t)) == 0, p.breaks(QueueLoad, &t),
		})
	}
	return points
}
