package tune

import (
	"math"
	"strconv"

	"andon/decide"
	"andon/internal/core"
)

// rung is a place for a threshold, with the parts above it.
type rung struct {
	above [classes]mass
	// lowest is the lowest score above it, and next the highest below it.
	lowest, next float64
}

func (r *rung) parts() float64 { return r.above[good].sum + r.above[defect].sum }

// ladder runs from a first rung above every score to a last one below them all.
type ladder []rung

// A ladder's resolution is the number of steps in which it may cross each class.
const (
	exact = math.MaxInt32
	// coarse serves the figures that take many searches. Up to that many defects, it still has
	// a rung on either side of each.
	coarse = 1024
)

// newLadder takes points by falling score. It uses those whose fold is in the set folds, and steps
// on at the latest after size/resolution rows of a class.
func newLadder(points []point, folds foldSet, size [classes]int, resolution int) ladder {
	step := [classes]int{1 + size[good]/resolution, 1 + size[defect]/resolution}
	l := make(ladder, 1, min(len(points), 4*resolution)+1)
	var top rung
	var since [classes]int
	for i := range points {
		p := &points[i]
		if !folds.has(p.fold) {
			continue
		}
		due := since[good] >= step[good] || since[defect] >= step[defect] || p.class == defect && step[defect] == 1 || len(l) == 1
		if due && p.score != top.lowest && since[good]+since[defect] > 0 {
			top.next = p.score
			l, since = append(l, top), [classes]int{}
		}
		top.above[p.class].add(p.weight)
		top.lowest = p.score
		since[p.class]++
	}
	if since[good]+since[defect] > 0 {
		top.next = top.lowest
		l = append(l, top)
	}
	return l
}

func (l ladder) bottom() *rung { return &l[len(l)-1] }

// scale multiplies each class as if there were more rows of the same kind.
func (l ladder) scale(factor [classes]float64) {
	for i := range l {
		for class, by := range factor {
			m := &l[i].above[class]
			m.sum, m.squares = m.sum*by, m.squares*by
		}
	}
}

// cut is a policy: the rungs of review_at and reject_at, with reject <= alarm.
type cut struct{ alarm, reject int }

func (l ladder) tally(c cut) (t tally) {
	for class := range classes {
		alarms, rejects := l[c.alarm].above[class], l[c.reject].above[class]
		t[class] = [verdicts]mass{pass: l.bottom().above[class].minus(alarms), review: alarms.minus(rejects), reject: rejects}
	}
	return t
}

func (l ladder) thresholds(c cut) decide.Thresholds {
	return decide.Thresholds{ReviewAt: l.threshold(c.alarm), RejectAt: l.threshold(c.reject)}
}

// threshold is the shortest decimal near the middle of the gap between two neighbouring scores.
func (l ladder) threshold(i int) core.Score {
	if i == 0 {
		return decide.Never
	}
	low, high := l[i].next, l[i].lowest
	middle := low + (high-low)/2
	for digits := 1; digits <= 17; digits++ {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(middle, 'g', digits, 64), 64)
		if math.Abs(rounded-middle) <= (high-low)/10 && rounded > low {
			return core.Score(rounded)
		}
	}
	return core.Score(high)
}
