package drift

import (
	"slices"
	"time"

	"andon/internal/core"
)

const (
	// MaxSettings bounds the baselines of one rule. The one that was unused for longest gives way.
	MaxSettings = 32
	// maxLooks bounds the normal looks of one setting.
	maxLooks = 4
)

// Observation is one inspection.
type Observation struct {
	Setting
	ID, Part    string
	Time, Scene time.Time    // when it was captured: by the station's clock, and by a recording's
	Survey      *core.Survey // nil without a picture
	Feed        Feed
	// OfScene says that the rule looks by the clock, and so can see the same moment again and again.
	OfScene bool
	// Blind is what Screen said of it.
	Blind *Sign

	Verdict         core.Verdict
	Score, ReviewAt *core.Score // nil where they say nothing about the rule's own model
}

// Watch follows one rule. Its zero value is ready, it can be stored as JSON, and it is not safe for concurrent use.
type Watch struct {
	Tracks []*track `json:"tracks"` // the last used first
	// AskedBy is who asked for a new baseline, until the next picture starts it.
	AskedBy string `json:"asked_by,omitempty"`
	// Resting holds the brightness of the blank pictures that a person has called normal for an idle camera.
	Resting []float64 `json:"resting,omitempty"`
	Ledger
	Trend
	Upkeep

	standstill standstill
	blindRun   []time.Time
	sighted    int // pictures in a row
	last       sample
	idle       idleness
}

func (w *Watch) find(setting Setting) *track {
	if i := slices.IndexFunc(w.Tracks, func(t *track) bool { return t.Setting == setting }); i >= 0 {
		return w.Tracks[i]
	}
	return &track{Setting: setting, Learning: true, AskedBy: w.AskedBy}
}

func (w *Watch) use(setting Setting) *track {
	t := w.find(setting)
	w.Tracks = slices.Insert(slices.DeleteFunc(w.Tracks, func(other *track) bool { return other == t }), 0, t)
	w.Tracks, w.AskedBy = w.Tracks[:min(len(w.Tracks), MaxSettings)], ""
	return t
}

// others returns the baselines that can judge, of the other settings with the same zone.
func (w *Watch) others(t *track) (references []*Reference) {
	for _, other := range w.Tracks {
		if other != t && other.ready() && other.Zone == t.Zone {
			references = append(references, other.References...)
		}
	}
	return references
}

// Screen comes before the verdict, and returns why a picture must not be given one, or nil.
func (w *Watch) Screen(o Observation) *Sign {
	if !Measured(o.Survey) {
		return nil
	}
	if !o.Feed.Live() || !o.Time.Equal(w.standstill.last) { // one frame can answer triggers that came together
		w.standstill.note(o.Survey, o.Part, o.Time)
	}
	t := w.find(o.Setting)
	references := t.known()
	if len(references) == 0 {
		// A new SKU or shift is held to the others. But a person may say that it differs, and a scene may be dark at night.
		references = w.others(t)
		night := o.OfScene && len(references) > 0 && !slices.ContainsFunc(w.Tracks, func(other *track) bool { return other != t && other.Shift == t.Shift })
		if t.AskedBy != "" || night && !w.Blind() {
			return nil
		}
	}
	if open := w.open(Frozen); open != nil && open.Print == o.Survey.Print { // a restart forgets the standstill, and not this
		return new(open.Sign)
	}
	if w.seesNothing(references, o) {
		return new(blindSign(o.Survey.Brightness))
	}
	return w.standstill.judge(references, o.Feed, o.OfScene, o.Time)
}

// seesNothing keeps darkness, and a fault that is known already, from becoming a first baseline.
func (w *Watch) seesNothing(references []*Reference, o Observation) bool {
	if len(references) == 0 {
		return o.Feed.Live() && pitchDark(o.Survey) || w.Blind() && showsNothing(o.Survey)
	}
	return !slices.ContainsFunc(references, func(r *Reference) bool { return !r.blind(o.Survey, o.OfScene) })
}

// Observe takes inspections in their order, and returns the findings that open or clear.
func (w *Watch) Observe(o Observation) []Change {
	w.note(o)
	if !Measured(o.Survey) {
		return nil
	}
	w.idle = idleness{since: o.Time}
	t, s := w.use(o.Setting), sample{o.Survey, o.ID, o.Time, o.Scene}
	changes := w.followBlindness(t, o)
	// Of a scene, one picture a second is enough, and more would make a moment look like a state.
	const spacing = 900 * time.Millisecond
	if o.Blind != nil || o.OfScene && w.last.Survey != nil && o.Scene.Sub(w.last.Scene).Abs() < spacing {
		return changes
	}
	sound := len(t.Suspects) == 0 && !w.troubled(Cause.Optical)
	if o.Score != nil && (!o.OfScene || w.last.Survey == nil || !sameMoment(o.Survey, w.last.Survey)) {
		t.Scores.ReviewAt = (*float64)(o.ReviewAt)
		t.Scores.add(mark{float64(*o.Score), o.Verdict, o.Time}, sound && !w.troubled(func(c Cause) bool { return c == PartsChanged || c == RejectRate }))
	}
	w.last = s

	references := t.References
	if !t.ready() {
		// A new setting must not take a fault for normal, so it waits until the fault has cleared.
		if references = w.others(t); !w.troubled(Cause.Optical) || len(references) == 0 || t.AskedBy != "" {
			t.Window, t.Suspects = nil, nil
			if !o.OfScene || !t.dwells(s, references) {
				t.learn(s, references)
			}
			return changes
		}
	}
	for _, left := range t.slide(s) {
		if t.Learning && sound && (!o.OfScene || !t.dwells(left, nil)) {
			t.learn(left, nil)
		}
	}
	if len(t.Window) < window || t.Unjudged < stride {
		return changes
	}
	t.Unjudged = 0
	return append(changes, w.review(t, references, o)...)
}

// Rebase takes what comes next for normal, on a person's word, and clears what the old baselines
// found. With also, the last used setting gains a look, and nothing is forgotten.
func (w *Watch) Rebase(by string, also bool, now time.Time) []Change {
	if !also {
		w.Resting = nil
	}
	if w.acceptRest() && also {
		return w.clear(func(o *Open) bool { return o.Idle }, now)
	}
	if w.troubled(func(c Cause) bool { return c.Optical() && c != Frozen && !w.open(c).Idle || c == PartsChanged }) && !also {
		w.Outdated = true
	}
	if also && len(w.Tracks) > 0 {
		t := w.Tracks[0]
		kept := t.References
		if !t.ready() && len(t.Lessons) >= glimpse {
			kept = kept[:len(kept)-1]
		}
		if len(kept) >= maxLooks {
			kept = slices.Delete(kept, 1, 2)
		}
		*t = track{Setting: t.Setting, References: kept, Learning: true, AskedBy: by}
	} else {
		w.Tracks, w.AskedBy, w.Usual, w.CountedFrom = nil, by, Tally{}, now
	}
	changes := w.clear(func(o *Open) bool { return o.Cause != PolicyStale && (o.Cause != OverrideRate || !also) }, now)
	w.standstill, w.idle, w.Relapses = standstill{}, idleness{}, nil
	return changes
}

// Forget drops every baseline and clears every finding, for a rule that now looks at something else.
func (w *Watch) Forget(now time.Time) []Change {
	changes := w.clear(func(*Open) bool { return true }, now)
	*w = Watch{Trend: w.Trend, Upkeep: w.Upkeep}
	return changes
}

// Ready reports whether the last used setting has a baseline to judge by.
func (w *Watch) Ready() bool { return len(w.Tracks) > 0 && w.Tracks[0].ready() }

// Evidence lists the inspections whose pictures the baselines and open findings rest on, sorted.
func (w *Watch) Evidence() (ids []string) {
	w.EachBaseline(func(_ Setting, r *Reference) { ids = append(ids, r.Example) })
	for _, o := range w.Open {
		ids = append(ids, o.Then, o.Now)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// EachBaseline visits them, the last used first. One that has only just begun is empty.
func (w *Watch) EachBaseline(visit func(Setting, *Reference)) {
	for _, t := range w.Tracks {
		if len(t.known()) == 0 {
			visit(t.Setting, &Reference{Pictures: len(t.Lessons), By: t.AskedBy})
		}
		for _, r := range slices.Backward(t.References) {
			visit(t.Setting, r)
		}
	}
}
