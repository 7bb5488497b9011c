package tune

import (
	"math"
	"math/bits"
)

// search finds the cheapest cut of a ladder that raises an alarm and meets the limits; on a tie,
// the one with the fewest alarms, then the fewest reviews. rest is the tally of any parts that
// are not on the ladder but share its limits.
//
// Without a queue, cost is a term for review_at plus a term for reject_at. The second term's
// minima are kept in a tree, so each review_at finds its best reject_at in logarithmic time. A
// queue's wait only grows with the reviews, so the same tree bounds the cost then too.
func (p problem) search(l ladder, rest tally) (cut, bool) {
	s := searcher{problem: p, ladder: l, rest: rest, bar: math.Inf(1)}
	if p.two {
		s.plantTree()
	}
	// A rung that adds no defect to the one before only adds false alarms.
	var candidates []int
	for i := 1; i < len(l); i++ {
		if i == 1 || l[i].above[defect].sum > l[i-1].above[defect].sum {
			candidates = append(candidates, i)
		}
	}
	// Long strides first bring the bar down, so that few candidates need a close look.
	for _, stride := range []int{1024, 32, 1} {
		for i := 0; i < len(candidates); i += stride {
			s.try(candidates[i])
		}
	}
	if !s.found {
		return cut{}, false
	}
	// Now that the lowest cost is known, the first cut to reach it wins the tie.
	s.bar = math.Nextafter(s.bar+tie*(math.Abs(s.bar)+p.price[good][review]), math.Inf(1))
	s.found, s.firstWins = false, true
	for i := 0; i < len(candidates) && !s.found; i++ {
		s.try(candidates[i])
	}
	return s.best, true
}

// tie is the relative difference in cost that counts as none.
const tie = 1e-11

type searcher struct {
	problem
	ladder ladder
	rest   tally
	// tree[1] is the root, and the leaves hold what rejecting down to each rung costs more than reviewing.
	tree []float64

	bar              float64 // a cut must cost less than this, for the average part
	best             cut
	found, firstWins bool

	// About the review_at under test:
	alarm     int
	parts     float64
	allReview float64 // the cost if nothing is rejected
	passBound float64 // NaN until it is needed, since it is slow to work out
}

func (s *searcher) plantTree() {
	leaves := 1 << bits.Len(uint(len(s.ladder)-1))
	s.tree = make([]float64, 2*leaves)
	for i := range leaves {
		above := &s.ladder[min(i, len(s.ladder)-1)].above
		for class := range classes {
			s.tree[leaves+i] += above[class].sum * (s.price[class][reject] - s.price[class][review])
		}
	}
	for node := leaves - 1; node > 0; node-- {
		s.tree[node] = min(s.tree[2*node], s.tree[2*node+1])
	}
}

func (s *searcher) tally(rejects int) tally {
	return s.ladder.tally(cut{s.alarm, rejects}).plus(s.rest)
}

func (s *searcher) try(alarm int) {
	s.alarm, s.passBound = alarm, math.NaN()
	t := s.tally(0)
	if s.breaks(MaxAlarmRate, &t) || s.breaks(MinPrecision, &t) {
		return
	}
	s.parts, s.allReview = t.parts(), s.price.of(&t)
	if s.two {
		s.descend(1, 0, len(s.tree)/2-1)
	} else if cost, ok := s.bound(0, alarm); ok {
		s.take(alarm, cost)
	}
}

// descend visits the rungs from low to high, below one node of the tree.
func (s *searcher) descend(node, low, high int) {
	if low > s.alarm || s.firstWins && s.found {
		return
	}
	cost, ok := s.bound(s.tree[node], min(high, s.alarm))
	switch middle := (low + high) / 2; {
	case !ok:
	case low == high:
		s.take(low, cost)
	case s.firstWins || s.tree[2*node+1] <= s.tree[2*node]:
		s.descend(2*node+1, middle+1, high)
		s.descend(2*node, low, middle)
	default:
		s.descend(2*node, low, middle)
		s.descend(2*node+1, middle+1, high)
	}
}

// bound is the least that a cut can cost if it rejects at most down to a rung, and whether such a
// cut could be the best. Rejecting less means more reviews, so a limit that it breaks, they all break.
func (s *searcher) bound(rejecting float64, rejects int) (float64, bool) {
	cost := (s.allReview + rejecting) / s.parts
	if cost >= s.bar {
		return cost, false
	}
	t := s.tally(rejects)
	cost += s.waiting(s.looks(&t) / s.parts)
	return cost, cost < s.bar && !s.breaks(MaxReviewRate, &t) && !s.breaks(QueueLoad, &t) && s.holdsEscapes(&t)
}

func (s *searcher) holdsEscapes(t *tally) bool {
	limit := s.Limits.MaxEscapeRate
	if limit == nil {
		return true
	}
	if exceeds(s.withMisses(t[defect][pass].sum/t.class(defect).sum, t), *limit) {
		return false
	}
	if math.IsNaN(s.passBound) {
		s.passBound = s.problem.passBound(t)
	}
	return !exceeds(s.withMisses(s.passBound, t), *limit)
}

func (s *searcher) take(rejects int, cost float64) {
	s.best, s.found = cut{s.alarm, rejects}, true
	if !s.firstWins {
		s.bar = cost
	}
}
