package tune

import (
	"cmp"
	"math"
	"slices"

	"andon/decide"
	"andon/internal/core"
)

const (
	// MinSegmentRows is the fewest rows of each class that can support thresholds of their own.
	MinSegmentRows = 20
	// maxSegments bounds the work. Those with the most defects are kept.
	maxSegments = 200
	// segmentResolution is low since a shared limit takes many searches of every segment.
	segmentResolution = 128
)

// segments are the values of a column that have enough rows. Segment 0 is all other rows.
type segments struct {
	column *Column
	values []int32
	rows   [][classes]int
	points [][]point
}

// plan holds the thresholds of each segment. Those of segment 0 are the common ones.
type plan []decide.Thresholds

// segment marks each point with its segment.
func (p problem) segment(rows Rows) (segments, error) {
	s := segments{column: rows.column(p.By), values: []int32{-1}, rows: [][classes]int{p.rows}}
	if p.By == "" {
		return segments{values: s.values}, nil
	}
	if s.column == nil {
		return s, core.Invalidf("the rows have no column %q to divide them by", p.By)
	}
	size := s.column.sizes(rows)
	for value, n := range size {
		if min(n[good], n[defect]) >= MinSegmentRows && s.column.Values[value] != "" {
			s.values = append(s.values, int32(value))
		}
	}
	slices.SortFunc(s.values[1:], func(a, b int32) int {
		return cmp.Or(size[b][defect]-size[a][defect], cmp.Compare(s.column.Values[a], s.column.Values[b]))
	})
	s.values = s.values[:min(len(s.values), 1+maxSegments)]
	segmentOf := make([]uint16, len(size))
	for i, value := range s.values[1:] {
		segmentOf[value], s.rows = uint16(i+1), append(s.rows, size[value])
	}
	for i := range p.points {
		p.points[i].segment = segmentOf[s.column.Index[p.points[i].row]]
	}
	return s, nil
}

func (s segments) lines(final plan) (lines []decide.Line) {
	for i, thresholds := range final {
		if thresholds == final[0] {
			continue
		}
		line := decide.Line{Class: s.column.Values[s.values[i]], Thresholds: thresholds}
		if s.column.Name != ClassColumn {
			line.Class, line.Context = "", core.Context{core.ContextKey(s.column.Name): line.Class}
		}
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b decide.Line) int { return cmp.Compare(a.Name(), b.Name()) })
	return lines
}

// rehearsal is how plans fared out of sample, against the common thresholds.
type rehearsal struct {
	own     []bool
	plans   [folds]plan
	savings []mass // for each segment, summed over its rows
	total   mass
}

// proven asks for a saving of two standard errors. It allows for an escape that the rows happened
// to miss, or else any higher threshold that spared a few false alarms would look certain to pay.
func (p problem) proven(saving mass) bool {
	unseen := p.price[defect][pass] * p.heavy * p.scale[defect]
	return saving.sum > 2*math.Sqrt(saving.squares+unseen*unseen)
}

// plans gives thresholds of their own to the segments where that saves money out of sample.
func (p problem) plans(s segments, common decide.Thresholds, choices []choice) (plan, rehearsal) {
	n := len(s.values)
	chosen := rehearsal{own: make([]bool, n), savings: make([]mass, n)}
	for _, c := range choices {
		chosen.plans[c.judge] = slices.Repeat(plan{c.common}, n)
	}
	if n == 1 || len(choices) == 0 {
		return slices.Repeat(plan{common}, n), chosen
	}
	s.points = make([][]point, n)
	for _, point := range p.points {
		s.points[point.segment] = append(s.points[point.segment], point)
	}
	all := p.rehearse(s, choices, append([]bool{false}, slices.Repeat([]bool{true}, n-1)...))
	paying := make([]bool, n)
	for i, saving := range all.savings {
		paying[i] = p.proven(saving)
	}
	if slices.Contains(paying, true) {
		if some := p.rehearse(s, choices, paying); p.proven(some.total) {
			chosen = some
		}
	}
	// Under a shared limit, one segment may have to lose a little for another to gain more.
	if len(p.limits()) > 0 && p.proven(all.total) && all.total.sum > chosen.total.sum {
		chosen = all
	}
	return p.share(s, chosen.own, choice{trial{choose: allFolds, factor: [classes]float64{1, 1}}, common}, exact), chosen
}

func (p problem) rehearse(s segments, choices []choice, own []bool) rehearsal {
	r := rehearsal{own: own, savings: make([]mass, len(own))}
	for _, c := range choices {
		r.plans[c.judge] = p.share(s, own, c, segmentResolution)
	}
	var judged float64
	for _, point := range p.points {
		if plan := r.plans[point.fold]; plan != nil {
			price := &p.price[point.class]
			r.savings[point.segment].add(point.weight * (price[verdictOf(point, plan[0])] - price[verdictOf(point, plan[point.segment])]))
			judged += point.weight
		}
	}
	factor := p.parts() / judged
	for i, saving := range r.savings {
		r.savings[i] = mass{saving.sum * factor, saving.squares * factor * factor}
		r.total = r.total.plus(r.savings[i])
	}
	return r
}
