package store

import (
	"cmp"
	"slices"

	"andon/hub/estimate"
	"andon/internal/core"
)

// StandingWith is what the inspection would come to with those labels.
func (i Inspection) StandingWith(labels []Label) Standing { return standing(i.Sample, labels) }

// standing works out what labels come to. They are in the order of their turns.
//
// The line, the hub and the late records each have one voice: their last word. A settlement
// silences what was said before it, and is then a voice itself.
func standing(sample core.Sample, labels []Label) Standing {
	s := Standing{Basis: estimate.Undrawn}
	if sample.Drawn() && sample.Probability > 0 {
		s.Basis = estimate.Drawn
	}
	voices := map[Source]Label{}
	for _, l := range labels {
		if l.Undone {
			continue
		}
		if s.Basis == estimate.Drawn && inTurn(sample, l.Source) {
			s.Basis = estimate.InTurn
		}
		s.Disposition, s.Paid = cmp.Or(l.Disposition, s.Disposition), cmp.Or(l.Paid, s.Paid)
		if l.Source == FromLine {
			s.Seconds += l.Seconds
		}
		if l.Source == Settled {
			clear(voices)
		}
		// A station's records arrive in any order, so its last word is the latest by its own clock.
		if before, ok := voices[l.voice()]; l.Label != "" && (!ok || l.Source != FromLine || !l.Time.Before(before.Time.Time)) {
			voices[l.voice()] = l
		}
	}
	var said []core.Label
	for _, voice := range []Source{Settled, FromHub, Late, FromLine} {
		if l, ok := voices[voice]; ok {
			said, s.LabelClass = append(said, l.Label), cmp.Or(s.LabelClass, l.Class)
		}
	}
	for _, label := range []core.Label{Unsure, core.Good, core.Defect} {
		if slices.Contains(said, label) {
			s.Label = label
		}
	}
	s.Disputed = s.Label == core.Defect && slices.Contains(said, core.Good)
	if s.Label != core.Defect {
		s.LabelClass = ""
	}
	return s
}

func (l Label) voice() Source {
	if l.Source == FromQueue || l.Source == Imported {
		return FromHub
	}
	return l.Source
}

// inTurn tells a label that was due from one that somebody chose to give. Every part in review is
// due a look, wherever that happens. An audited part looks like any other at the line, so a label
// from there, or from someone browsing, means that it caught the eye.
func inTurn(sample core.Sample, source Source) bool {
	return source == FromQueue || sample.Reason != core.ForAudit && source != Late
}
