package drift

import (
	"slices"
	"time"
)

// followBlindness makes a finding of a few blind pictures, and ends that after as many that see.
func (w *Watch) followBlindness(t *track, o Observation) []Change {
	const enough = 3
	if o.Blind == nil {
		w.blindRun = nil
		if w.sighted++; w.sighted < enough {
			return nil
		}
		for _, open := range w.Open {
			open.Blind = false
		}
		// The window decides whether a picture that shows something again is sound, if there is a baseline for it.
		return w.clear(func(open *Open) bool {
			return open.Idle || open.Cause == Frozen || open.Cause.Optical() && !t.ready() && len(w.others(t)) == 0
		}, o.Time)
	}
	w.sighted = 0
	if len(w.blindRun) < enough {
		w.blindRun = append(w.blindRun, o.Time)
	}
	finding := Finding{Sign: *o.Blind, Since: w.blindRun[0], Now: o.ID}
	if o.Blind.Cause == Frozen {
		finding.Since = w.standstill.since
	} else if len(w.blindRun) < enough {
		return nil
	}
	if references := append(slices.Clone(t.References), w.others(t)...); len(references) > 0 {
		finding.Then = references[0].Example
	}
	changes := w.see(finding, o.Time)
	w.open(finding.Cause).Print = o.Survey.Print
	return changes
}

// review judges the window, and the scores with it.
func (w *Watch) review(t *track, references []*Reference, o Observation) (changes []Change) {
	signs, against := t.judge(references, o.OfScene)
	slight := t.slight(signs)
	if slight >= 0 {
		if open := w.open(signs[slight].Cause); open != nil && open.Slight || open == nil && t.Scores.creeping() {
			signs[slight].Strength = 1
			signs[slight].Detail += ", and the scores have risen with that"
		}
	}
	faulty := strongest(signs) >= 1 || w.troubled(Cause.Optical)
	for _, sign := range t.Scores.signs() {
		if sign.Cause != PartsChanged || !faulty {
			signs = append(signs, sign)
		}
	}
	t.suspect(signs)

	const (
		// A window can straddle a change twice, and so show a blend that is neither state. It cannot three times.
		leastJudgements = 3
		// Someone who stands before a scene for a while is no fault.
		sceneLasts = 45 * time.Second
		// An open finding holds on below the strength that opened it, so that it does not flap.
		holds = 0.7
	)
	var seen []Cause
	for i, sign := range signs {
		s, open := t.Suspects[sign.Cause], w.open(sign.Cause)
		lasted := s != nil && s.Judgements >= leastJudgements && (!o.OfScene || o.Scene.Sub(s.Scene).Abs() >= sceneLasts)
		if !lasted && (sign.Strength < holds || open == nil) {
			continue
		}
		finding := Finding{Sign: sign, Then: against.Example}
		if open != nil {
			finding.Since = open.Since
		} else {
			finding.Since, finding.Now = s.onset(sign.Cause, against), t.Window[Typical(surveys(t.Window))].ID
		}
		finding.Effect = t.Scores.effect(finding.Since)
		seen, changes = append(seen, sign.Cause), append(changes, w.see(finding, o.Time)...)
		if open == nil {
			w.open(sign.Cause).Slight = i == slight
		}
	}
	cleared := w.miss(func(c Cause) bool { return c.Rank() < OverrideRate.Rank() && !slices.Contains(seen, c) }, o.Time)
	if slices.ContainsFunc(cleared, func(c Change) bool { return c.Cause.Optical() }) {
		for _, each := range w.Tracks {
			each.Scores.Now = nil // they were the fault's
		}
	}
	return append(changes, cleared...)
}
