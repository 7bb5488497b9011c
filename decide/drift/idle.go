package drift

import (
	"math"
	"slices"
	"time"

	"andon/internal/core"
)

// A rule that waits for parts sees none through a covered or frozen camera, and so has no inspection
// to judge. While none comes, it is given glances instead.
const (
	// GlanceEvery is how often an idle rule wants one.
	GlanceEvery = 3 * time.Second
	idleAfter   = 10 * time.Second
	// blankLasts outlasts someone who leans over a stopped belt.
	blankLasts = 30 * time.Second
)

// Glance is a picture with no part due in it.
type Glance struct {
	ID   string // stands for an inspection's, in the evidence
	Time time.Time
	Feed Feed
	// An empty zone is blank by nature. The whole picture seldom is, with the belt's edges in it.
	Zone, Whole *core.Survey
}

// idleness is what has been seen since the last inspection.
type idleness struct {
	since      time.Time
	standstill standstill
	blankSince time.Time
}

// Idle reports whether no picture has been inspected for a while.
func (w *Watch) Idle(now time.Time) bool { return now.Sub(w.idle.since).Abs() >= idleAfter }

// Glance returns the findings that open or clear. It can only tell a blind or a frozen camera.
func (w *Watch) Glance(g Glance) []Change {
	if !Measured(g.Zone) || !Measured(g.Whole) || !g.Feed.Live() || !w.Idle(g.Time) {
		return nil
	}
	var references []*Reference
	for _, t := range w.Tracks {
		references = append(references, t.known()...)
	}
	finding := Finding{Now: g.ID}
	if len(references) > 0 {
		finding.Then = references[0].Example
	}
	w.idle.standstill.note(g.Whole, "", g.Time)
	blank := showsNothing(g.Whole)
	if blank && w.unusualBlank(g, references) {
		if w.idle.blankSince.IsZero() {
			w.idle.blankSince = g.Time
		}
		if g.Time.Sub(w.idle.blankSince).Abs() < blankLasts {
			return nil
		}
		finding.Sign, finding.Since = blindSign(g.Whole.Brightness), w.idle.blankSince
		return w.seeIdle(finding, g)
	}
	w.idle.blankSince = time.Time{}
	// A blank picture without grain repeats by itself.
	repeated := w.idle.standstill.repeats > 0 && (!blank || g.Whole.Noise > 0)
	if sign := w.idle.standstill.judge(references, g.Feed, true, g.Time); repeated && sign != nil {
		finding.Sign, finding.Since = *sign, w.idle.standstill.since
		return w.seeIdle(finding, g)
	}
	for _, open := range w.Open {
		open.Blind = open.Blind && (open.Idle || open.Cause == Frozen || blank)
	}
	return w.miss(func(c Cause) bool { return w.open(c).Idle && (c != Frozen || !repeated) }, g.Time)
}

func (w *Watch) seeIdle(f Finding, g Glance) []Change {
	f.Detail += ", so no part can be seen"
	changes := w.see(f, g.Time)
	open := w.open(f.Cause)
	open.Idle, open.Level, open.Print = open.Idle || len(changes) > 0, g.Whole.Brightness, g.Zone.Print
	return changes
}

// showsNothing leaves masks out.
func showsNothing(p *core.Survey) bool {
	return sightOf([]*core.Survey{p}, gridOf(p.Levels)).OpenRelief <= flat
}

func (w *Watch) unusualBlank(g Glance, references []*Reference) bool {
	if slices.ContainsFunc(w.Resting, func(level float64) bool { return math.Abs(level-g.Whole.Brightness) <= max(6, level/8) }) {
		return false
	}
	if len(references) == 0 {
		return pitchDark(g.Whole)
	}
	return !slices.ContainsFunc(references, func(r *Reference) bool { return !r.blind(g.Zone, true) })
}

// acceptRest takes the blank picture of an idle camera for normal, and reports whether there is one.
func (w *Watch) acceptRest() (accepted bool) {
	for _, open := range w.Open {
		if open.Idle && open.Cause != Frozen {
			w.Resting, accepted = append(w.Resting[max(0, len(w.Resting)+1-maxLooks):], open.Level), true
		}
	}
	return accepted
}
