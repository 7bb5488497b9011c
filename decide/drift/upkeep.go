package drift

import (
	"fmt"
	"time"
)

const day = 24 * time.Hour

// Upkeep holds what the causes need that go by the calendar rather than by pictures.
type Upkeep struct {
	// Usual counts the first week after CountedFrom, up to a day ago. Overrides count from then on.
	Usual       Tally     `json:"usual"`
	CountedFrom time.Time `json:"counted_from,omitzero"`

	Terms      string    `json:"terms,omitempty"`
	TermsSince time.Time `json:"terms_since,omitzero"`
	// Outdated is set once a person has accepted a change that the thresholds were not chosen under.
	Outdated bool `json:"outdated,omitempty"`
}

// Terms are what a rule decides by.
type Terms struct {
	// Name changes whenever the model or the thresholds do. It is empty without thresholds.
	Name string
	// StaleAfter is how long thresholds last; 0 means for ever.
	StaleAfter time.Duration
	// OtherModel is set while the thresholds belong to a model that was replaced.
	OtherModel bool
}

// Adopt starts the scores' baseline again if the terms are new, since scores and verdicts move with them.
func (w *Watch) Adopt(terms Terms, now time.Time) {
	// A PC that starts without a clock, and is then given one, has not aged by decades.
	const impossible = 10 * 365 * day
	if terms.Name != w.Terms {
		for _, t := range w.Tracks {
			t.Scores = scores{}
		}
	}
	if terms.Name != w.Terms || now.Sub(w.TermsSince) > impossible {
		w.Terms = terms.Name
		w.Confirm(now)
	}
}

// Confirm takes a person's word that the thresholds still hold.
func (w *Watch) Confirm(now time.Time) { w.TermsSince, w.Outdated = now, false }

// LastDay counts the overrides that are judged.
func (w *Watch) LastDay(now time.Time) Tally {
	from := now.Add(-day)
	if w.CountedFrom.After(from) {
		from = w.CountedFrom
	}
	return w.between(from, now.Add(time.Hour))
}

// Audit judges the overrides and the thresholds' age. siblings is the LastDay of the other cameras that do this job.
func (w *Watch) Audit(terms Terms, siblings Tally, now time.Time) (changes []Change) {
	if usual := w.between(w.CountedFrom, now.Add(-day)); w.open(OverrideRate) == nil && w.Usual.Inspections < usual.Inspections && !w.weekIsOver(now) {
		w.Usual = usual
	}
	const holds = 0.5
	for _, f := range []Finding{w.overrides(siblings, now), w.staleness(terms, now)} {
		if f.Strength >= 1 || f.Cause == OverrideRate && f.Strength >= holds && w.open(f.Cause) != nil {
			changes = append(changes, w.see(f, now)...)
		} else {
			changes = append(changes, w.clear(func(o *Open) bool { return o.Cause == f.Cause }, now)...)
		}
	}
	return changes
}

// weekIsOver is true once the usual rate has had its week of work.
func (w *Watch) weekIsOver(now time.Time) bool {
	for _, p := range w.Hours {
		if !p.Time.Before(w.CountedFrom) {
			return now.Sub(p.Time) > 8*day && w.Usual.Inspections > 0
		}
	}
	return false
}

// overrides compares a rule with its own past or, until it has one, with its siblings. Alone and
// new, it is held against one in a hundred.
func (w *Watch) overrides(siblings Tally, now time.Time) Finding {
	const leastOverrides, leastRatio, leastHistory = 5, 3, 200
	own, usual, against := w.LastDay(now), w.Usual, "before"
	if usual.Inspections < leastHistory {
		if usual, against = siblings, "at the other cameras"; siblings.Inspections == 0 {
			usual, against = Tally{Inspections: 1000, Overrides: 10}, "as a rule of thumb"
		}
	}
	f := Finding{Cause: OverrideRate}
	if own.Overrides < leastOverrides {
		return f
	}
	exposure := float64(max(own.Inspections, own.Overrides))
	const lessSure = 1.25 // once in 10,000 times
	f.Strength = lessSure * surprise(own.Overrides, own.Overrides+usual.Overrides, exposure/(exposure+float64(usual.Inspections)))
	if usual.Overrides > 0 {
		f.Strength = min(f.Strength, own.percent()/usual.percent()/leastRatio)
	}
	f.Detail = fmt.Sprintf("%d verdicts (%.2g %%) were overridden within a day, against %.2g %% %s", own.Overrides, own.percent(), usual.percent(), against)
	if against == "before" && siblings.Inspections > 0 {
		hint := "so look at this camera"
		if siblings.percent() > own.percent()/2 {
			hint = "so look at the product"
		}
		f.Detail += fmt.Sprintf(" and %.2g %% at the other cameras, %s", siblings.percent(), hint)
	}
	for _, p := range w.Hours {
		if f.Since = p.Time; now.Sub(p.Time) < day && (Tally{p.Inspections, p.Overrides}).percent() > leastRatio*usual.percent() {
			break
		}
	}
	return f
}

func (w *Watch) staleness(terms Terms, now time.Time) Finding {
	f := Finding{Cause: PolicyStale, Strength: 1, Since: now}
	switch age := now.Sub(w.TermsSince); {
	case terms.OtherModel:
		f.Detail = "they were chosen for a model that has been replaced"
	case terms.Name != "" && w.Outdated:
		f.Detail = "they were chosen before the picture or the parts changed"
	case terms.Name != "" && terms.StaleAfter > 0 && age > terms.StaleAfter && !w.TermsSince.IsZero():
		f.Since, f.Detail = w.TermsSince.Add(terms.StaleAfter), fmt.Sprintf("they have been in force for %.0f days", age.Hours()/24)
	default:
		f.Strength = 0
	}
	return f
}
