package tune

import "andon/decide"

// choice is what one trial's choosing rows would have recommended.
type choice struct {
	trial
	common decide.Thresholds
}

// rechoose repeats the search on each trial's choosing rows.
func (p problem) rechoose(trials []trial) []choice {
	choices := make([]choice, len(trials))
	for i, t := range trials {
		// Scaled up, the rows meet a bound on escapes as easily as the whole sample does. Otherwise
		// the trials would judge a stricter policy than the one recommended.
		l := newLadder(p.points, t.choose, p.rows, coarse)
		l.scale(t.factor)
		choices[i] = choice{t, l.thresholds(p.nearest(l))}
	}
	return choices
}

// nearest drops limits, the most delicate first, until some cut meets the others.
func (p problem) nearest(l ladder) cut {
	c, ok := p.search(l, tally{})
	for _, limit := range []Limit{MinPrecision, MaxAlarmRate, MaxReviewRate, QueueLoad, MaxEscapeRate} {
		if ok {
			break
		}
		p = p.withLimit(limit, nil)
		c, ok = p.search(l, tally{})
	}
	return c
}

// heldOut counts each point under the plan of the trial that did not see it, and brings the
// classes back to their totals. plans is indexed by fold, and nil for a fold that no trial judges.
func (s *sample) heldOut(plans *[folds]plan) (t tally) {
	for _, p := range s.points {
		if plan := plans[p.fold]; plan != nil {
			t.count(p, plan[p.segment])
		}
	}
	for class := range classes {
		factor := s.total[class].sum / t.class(class).sum
		for verdict := range verdicts {
			m := &t[class][verdict]
			m.sum, m.squares = m.sum*factor, m.squares*factor*factor
		}
	}
	return t
}
