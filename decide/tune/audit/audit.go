// Package audit weights the labels of a running line, so that they speak for all its parts.
//
// Reviewed frames hold what the model doubted and never what it missed with confidence. So each
// label counts by the inverse of its chance of being drawn, and also for the frames like it that
// were drawn and never labelled. A label that someone volunteered is a known case, not a sample.
package audit

import (
	"errors"
	"fmt"

	"andon/internal/core"
)

// ErrUnknown means that the labels cannot speak for the line. Its escape rate is then unknown, not 0.
var ErrUnknown = errors.New("the escape rate is unknown")

// tolerated is the share of the alarms that may lack any label of their verdict.
const tolerated = 0.05

// Inspection is one that has a score.
type Inspection struct {
	Verdict  core.Verdict
	Sample   core.Sample
	Labelled bool
}

func (i Inspection) drawn() bool { return i.Sample.Drawn() && i.Sample.Probability > 0 }

// Weights is the result of Weigh.
type Weights struct {
	// Of holds a weight for each inspection; 0 keeps it out of the estimate.
	Of []float64
	// Volunteered labels were kept out.
	Volunteered int
	// Unlabelled inspections were drawn and have no label. Those with one stand in for them.
	Unlabelled int
	// NoChance counts inspections that could not be drawn. Others of their verdict stand in for them.
	NoChance int
	// Unrepresented counts the few alarms for which nothing can stand in.
	Unrepresented int
}

type stratum struct {
	all, labelled, hadChance int
	drawn, answered          float64 // sums of inverse probabilities
}

// Weigh takes all the inspections of one rule and model over a period, labelled or not. Where every
// inspection of a verdict has a label, there is no sample to correct, and each counts once.
func Weigh(inspections []Inspection) (Weights, error) {
	w := Weights{Of: make([]float64, len(inspections))}
	strata := map[core.Verdict]*stratum{}
	for _, i := range inspections {
		if p := i.Sample.Probability; !(p >= 0 && p <= 1) {
			return w, core.Invalidf("an inspection's probability of being sampled is %v; it must be from 0 to 1", p)
		}
		if strata[i.Verdict] == nil {
			strata[i.Verdict] = &stratum{}
		}
		strata[i.Verdict].add(i)
	}
	alarms := 0
	for n, i := range inspections {
		s := strata[i.Verdict]
		if i.Verdict != core.Pass {
			alarms++
		}
		switch {
		case s.labelled == s.all:
			w.Of[n] = 1
		case s.answered == 0:
			w.Unrepresented++
		case i.drawn() && i.Labelled:
			w.Of[n] = s.drawn / s.answered * float64(s.all) / float64(s.hadChance) / i.Sample.Probability
		case i.drawn():
			w.Unlabelled++
		case i.Sample.Probability == 0:
			w.NoChance++
		}
		if i.Labelled && w.Of[n] == 0 {
			w.Volunteered++
		}
	}
	for _, verdict := range core.Verdicts {
		s := strata[verdict]
		if s != nil && s.labelled < s.all && s.answered == 0 && (verdict == core.Pass || float64(w.Unrepresented) > tolerated*float64(alarms)) {
			return w, core.Invalid(s.unknown(verdict))
		}
	}
	return w, nil
}

func (s *stratum) add(i Inspection) {
	s.all++
	if i.Sample.Probability > 0 {
		s.hadChance++
	}
	if i.Labelled {
		s.labelled++
	}
	if i.drawn() {
		s.drawn += 1 / i.Sample.Probability
		if i.Labelled {
			s.answered += 1 / i.Sample.Probability
		}
	}
}

func (s *stratum) unknown(verdict core.Verdict) error {
	next := "label the frames that were sent for review or audit"
	if s.drawn == 0 {
		next = "raise the rule's audit_rate or run longer, and label what it draws"
	}
	return fmt.Errorf("%w: of the %d inspections with the verdict %s, none was both drawn at random and labelled (volunteered labels are no sample); %s", ErrUnknown, s.all, verdict, next)
}
