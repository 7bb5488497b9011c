package estimate

import "andon/internal/core"

// A stratum is the inspections of one verdict that had one chance of being drawn. Its size is known
// exactly, so each of its answers stands for an equal share of it. That weight is the inverse of
// the chance, corrected for the frames that were drawn and never labelled.
type stratum struct {
	verdict     core.Verdict
	probability float64
}

type sizes struct{ all, drawn, looked, answered, inTurn int64 }

// cleared is the share of a stratum's draws that must have a label before those given out of turn
// count too. Below it they would skew the sample, since people volunteer what surprises them.
const cleared = 0.95

func (s sizes) isCleared() bool { return float64(s.looked) >= cleared*float64(s.drawn) }

func (s sizes) sample() int64 {
	if s.isCleared() {
		return s.answered
	}
	return s.inTurn
}

// Weights say how many parts each label stands for.
type Weights struct {
	strata map[stratum]sizes
	// all counts the inspections of each verdict, and covered those in a stratum that has a sample.
	all, covered map[core.Verdict]int64
}

// Weigh takes all the cells of one rule over a period, labelled or not.
func Weigh(cells []Cell) Weights {
	w := Weights{map[stratum]sizes{}, map[core.Verdict]int64{}, map[core.Verdict]int64{}}
	for _, c := range cells {
		s := w.strata[c.stratum()]
		s.all += c.N
		if c.Basis != Undrawn {
			s.drawn += c.N
			if c.Label != "" {
				s.looked += c.N
			}
			if c.answered() {
				s.answered += c.N
			}
			if c.answered() && c.Basis == InTurn {
				s.inTurn += c.N
			}
		}
		w.strata[c.stratum()] = s
	}
	for key, s := range w.strata {
		if w.all[key.verdict] += s.all; s.sample() > 0 {
			w.covered[key.verdict] += s.all
		}
	}
	return w
}

func (c Cell) stratum() stratum { return stratum{c.Verdict, c.Probability} }

// Of is the weight of each inspection in a cell. It is 0 for those that are not part of the sample.
// Strata without any answer are spoken for by the others of their verdict.
func (w Weights) Of(c Cell) float64 {
	s := w.strata[c.stratum()]
	if !c.answered() || c.Basis == Undrawn || c.Basis == Drawn && !s.isCleared() || s.sample() == 0 {
		return 0
	}
	return float64(s.all) / float64(s.sample()) * float64(w.all[c.Verdict]) / float64(w.covered[c.Verdict])
}

// Silent reports whether a verdict has inspections, and no sample to speak for them.
func (w Weights) Silent(v core.Verdict) bool { return w.all[v] > 0 && w.covered[v] == 0 }

// tolerated is the share of the alarms that may be silent before nothing is said of the rest.
const tolerated = 0.05

func (w Weights) alarmsKnown() bool {
	var silent int64
	for _, v := range []core.Verdict{core.Review, core.Reject} {
		if w.Silent(v) {
			silent += w.all[v]
		}
	}
	return float64(silent) <= tolerated*float64(w.all[core.Review]+w.all[core.Reject])
}

// Lack says what to do where the labels cannot speak for the line, and is empty where they can.
func (w Weights) Lack() string {
	switch {
	case w.Silent(core.Pass):
		return w.next(core.Pass, "passed part")
	case w.alarmsKnown():
		return ""
	case w.Silent(core.Review):
		return w.next(core.Review, "part in review")
	default:
		return w.next(core.Reject, "rejected part")
	}
}

func (w Weights) next(v core.Verdict, part string) string {
	for key, s := range w.strata {
		if key.verdict == v && s.drawn > s.looked {
			return "No " + part + " that was drawn at random has a label yet. Label the frames in the review queue."
		}
	}
	return "No " + part + " has been drawn at random and labelled. Raise the rule's audit rate, or let it run longer."
}
