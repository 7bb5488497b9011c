package drift

import (
	"slices"
	"time"

	"andon/internal/core"
)

// How many pictures each step takes.
const (
	glimpse      = 8  // enough to tell a blind or frozen camera by
	LeastToJudge = 24 // enough for the other causes
	complete     = 96 // after this a baseline never changes
	window       = 12 // are judged together
	stride       = 6  // between two judgements
)

// Setting is what can rightly change a camera's pictures. Each has its own baseline, unless it looks like another.
type Setting struct {
	SKU   string `json:"sku,omitempty"`
	Shift string `json:"shift,omitempty"`
	Zone  string `json:"zone,omitempty"` // any text that changes when the SKU's zone does
}

// A Reference is a baseline with its history.
type Reference struct {
	Baseline
	Since   time.Time `json:"since"`
	By      string    `json:"by,omitempty"`
	Example string    `json:"example,omitempty"` // the id of a typical inspection
}

type sample struct {
	*core.Survey
	ID    string    `json:"id"`
	Time  time.Time `json:"time"`
	Scene time.Time `json:"scene"`
}

func surveys(samples []sample) []*core.Survey {
	pictures := make([]*core.Survey, len(samples))
	for i, s := range samples {
		pictures[i] = s.Survey
	}
	return pictures
}

// A track is all that is known in one setting.
type track struct {
	Setting
	// References are the looks that are normal. While Learning is set, the last is made from Lessons.
	References []*Reference `json:"references"`
	Learning   bool         `json:"learning"`
	Lessons    []sample     `json:"lessons,omitempty"`
	AskedBy    string       `json:"asked_by,omitempty"`

	Window   []sample             `json:"window,omitempty"`
	Unjudged int                  `json:"unjudged"`
	Suspects map[Cause]*suspicion `json:"suspects,omitempty"`
	Leanings map[Cause]float64    `json:"leanings,omitempty"` // each cause's strength, averaged over some 40 pictures
	Scores   scores               `json:"scores"`
}

// A suspicion is a sign that has not lasted long enough yet.
type suspicion struct {
	Judgements int       `json:"judgements"`
	Since      time.Time `json:"since"`
	Scene      time.Time `json:"scene"`
	window     []sample  // that raised it
}

// ready is false while there is too little to judge by.
func (t *track) ready() bool { return !t.Learning || len(t.Lessons) >= LeastToJudge }

// known returns the references that can tell a blind camera.
func (t *track) known() []*Reference {
	if t.Learning && len(t.Lessons) < glimpse {
		return nil
	}
	return t.References
}

// dwells reports whether a picture only prolongs a halt in a scene that mostly moves. Learning on
// would make a stopped belt the normal look, and a running one the fault.
func (t *track) dwells(s sample, others []*Reference) bool {
	const enough, mostly, longestHalt = 3, 0.5, 2 * time.Hour
	first := len(t.Lessons)
	for first > 0 && sameMoment(t.Lessons[first-1].Survey, s.Survey) {
		first--
	}
	if len(t.Lessons)-first < enough || s.Scene.Sub(t.Lessons[first].Scene).Abs() > longestHalt {
		return false
	}
	if len(t.Lessons) >= glimpse && stillShare(surveys(t.Lessons)) < mostly {
		return true
	}
	return t.AskedBy == "" && len(others) > 0 && !slices.ContainsFunc(others, func(r *Reference) bool { return r.Repeats.Still >= mostly })
}

// learn adds a picture to the baseline, which is made anew each time that they have doubled.
// others are the finished baselines of other settings.
func (t *track) learn(s sample, others []*Reference) {
	t.Lessons = append(t.Lessons, s)
	n := len(t.Lessons)
	if n != glimpse && n != LeastToJudge && n != complete/2 && n != complete {
		return
	}
	pictures := surveys(t.Lessons)
	made := &Reference{Baseline: *Learn(pictures), Since: t.Lessons[0].Time, By: t.AskedBy}
	if n == glimpse {
		t.References = append(t.References, made)
		return
	}
	last := &t.References[len(t.References)-1]
	if made.Example = (*last).Example; n == LeastToJudge {
		made.Example = t.Lessons[n-window+Typical(pictures[n-window:])].ID
		// The older baseline has seen less drift, so it stands wherever it fits.
		const fits = 0.6
		for _, other := range others {
			if strongest(other.signs(pictures, false)) < fits && other.Sight.Relief <= 2*made.Sight.Relief && t.AskedBy == "" {
				made, n = other, complete
				break
			}
		}
	}
	if *last = made; n == complete {
		t.Learning, t.Lessons = false, nil
	}
}

func strongest(signs []Sign) (strength float64) {
	for _, sign := range signs {
		strength = max(strength, sign.Strength)
	}
	return strength
}

// judge compares the window with whichever reference it is most like.
func (t *track) judge(references []*Reference, scene bool) (signs []Sign, against *Reference) {
	for _, r := range references {
		if these := r.signs(surveys(t.Window), scene); against == nil || strongest(these) < strongest(signs) {
			signs, against = these, r
		}
	}
	leanings := map[Cause]float64{}
	const weight = 0.15
	for cause, before := range t.Leanings {
		leanings[cause] = (1 - weight) * before
	}
	for _, sign := range signs {
		leanings[sign.Cause] += weight * min(sign.Strength, 1)
	}
	t.Leanings = leanings
	return signs, against
}

// suspect notes the signs that count, and forgets the suspicions that they do not bear out.
func (t *track) suspect(signs []Sign) {
	suspects := map[Cause]*suspicion{}
	for _, sign := range signs {
		if sign.Strength < 1 {
			continue
		}
		s := t.Suspects[sign.Cause]
		if s == nil {
			s = &suspicion{window: slices.Clone(t.Window), Since: t.Window[window/2].Time, Scene: t.Window[0].Scene}
		}
		s.Judgements++
		suspects[sign.Cause] = s
	}
	t.Suspects = suspects
}

// onset is the time of the first picture that shows a cause by itself. If none does, it is the
// window's middle, since it takes half of that to move a median.
func (s *suspicion) onset(cause Cause, against *Reference) time.Time {
	shows := func(one sample) bool {
		return slices.ContainsFunc(against.signs([]*core.Survey{one.Survey}, false), func(sign Sign) bool { return sign.Cause == cause && sign.Strength >= 1 })
	}
	if cause.Optical() {
		if i := slices.IndexFunc(s.window, shows); i >= 0 {
			return s.window[i].Time
		}
	}
	return s.Since
}

// slight is the place of the sign that has long been there but is too small to count by itself, or -1.
func (t *track) slight(signs []Sign) int {
	const least = 0.3
	best := -1
	if strongest(signs) >= 1 {
		return best
	}
	for i, sign := range signs {
		if leaning := t.Leanings[sign.Cause]; leaning >= least && sign.Strength >= least && (best < 0 || leaning > t.Leanings[signs[best].Cause]) {
			best = i
		}
	}
	return best
}

// slide puts a picture in the window, and returns the one that has left it.
func (t *track) slide(s sample) (left []sample) {
	t.Window, t.Unjudged = append(t.Window, s), t.Unjudged+1
	if len(t.Window) > window {
		left = []sample{t.Window[0]}
		t.Window = slices.Delete(t.Window, 0, 1)
	}
	return left
}
