package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"andon/agent"
	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// lineView is what the operator's two pages show.
type lineView struct {
	wire.Status
	Me                             string
	Lamp                           lamp
	Alerts                         []wire.Alert
	Last, Latest, Rejects, Waiting []tile
}

func (p pages) line(r *http.Request) lineView {
	board, status, me := p.Board(), p.Status(), p.person(r)
	tiles := func(cards []agent.Card) (tiles []tile) {
		for _, card := range cards {
			// Recent pictures are dated to the second, and by when they were stored.
			kept := card.Crop[2] > 0 && !status.Recent.Since.IsZero() && card.Time.After(status.Recent.Since.Add(-time.Minute))
			tiles = append(tiles, tile{card, cmp.Or(status.Cameras[card.Camera].Name, card.Camera), kept, len(status.Rules) > 1})
		}
		return tiles
	}
	view := lineView{
		Status: status, Me: me, Alerts: board.Alerts,
		Last: tiles(board.Last), Latest: tiles(board.Latest), Rejects: tiles(board.Rejects), Waiting: tiles(board.Waiting),
	}
	unready := p.Unready()
	view.Lamp = lampOf(unready, status.Findings, view.Last, time.Now())
	if len(unready) > 0 { // which the lamp says
		view.Problems = slices.DeleteFunc(view.Problems, func(problem string) bool { return problem == unready[0] })
	}
	return view
}

// Oldest are the first n parts that wait.
func (v lineView) Oldest(n int) []tile { return v.Waiting[:min(n, len(v.Waiting))] }

// Full reports whether parts may have given way to newer ones.
func (v lineView) Full() bool { return len(v.Waiting) == agent.MaxWaiting }

// Running is the value of a key of the station's context.
func (v lineView) Running(key core.ContextKey) string { return v.Context[key] }

// Seen is the lot or the SKU of the last part, which a file's name, a trigger or a camera's own
// context may have set. It is empty where that is the running one.
func (v lineView) Seen(key core.ContextKey) string {
	if len(v.Last) == 0 || v.Latest[0].Context[key] == v.Context[key] {
		return ""
	}
	return v.Latest[0].Context[key]
}

type total struct {
	Verdict core.Verdict
	Count   int64
}

// Totals count all rules' verdicts since the start.
func (v lineView) Totals() (totals []total) {
	for _, verdict := range core.Verdicts {
		t := total{Verdict: verdict}
		for _, rule := range v.Rules {
			t.Count += int64(rule.Verdicts[verdict])
		}
		totals = append(totals, t)
	}
	return totals
}

// Diversions words each rule whose rejects go to review.
func (v lineView) Diversions() (sentences []string) {
	for _, id := range slices.Sorted(maps.Keys(v.Rules)) {
		if rule := v.Rules[id]; !rule.DivertedUntil.IsZero() {
			sentences = append(sentences, fmt.Sprintf("The rejects of %s (%s) go to review until %s.", v.Cameras[rule.Camera].Name, id, clock(rule.DivertedUntil)))
		}
	}
	return sentences
}

// tile is one inspection on a page.
type tile struct {
	agent.Card
	CameraName string
	Pictured   bool
	OneOfMany  bool // the station has other rules, so this one is named
}

// Name is how a person finds the part.
func (t tile) Name() string { return t.Context[core.Part] }

// Why words the verdict.
func (t tile) Why() string {
	limit, over := t.ReviewAt, "review from"
	switch {
	case t.Diverted:
		return "A reject, sent to review on request"
	case t.Reason != "" || t.Score == nil:
		return t.Reason
	case t.Verdict == core.Pass:
		return "score " + pagekit.Figure(float64(*t.Score))
	case t.Verdict == core.Reject:
		limit, over = t.RejectAt, "reject from"
	}
	return fmt.Sprintf("%s %s, %s %s", cmp.Or(t.Class, "score"), pagekit.Score(t.Score), over, pagekit.Score(limit))
}

// Other is the label that one tap gives: against the last label, or else against the verdict.
func (t tile) Other() core.Label {
	if t.Label != nil && t.Label.Label == core.Good || t.Label == nil && t.Verdict == core.Pass {
		return core.Defect
	}
	return core.Good
}

// Decided reports whether there is a verdict to override.
func (t tile) Decided() bool { return t.Verdict == core.Pass || t.Verdict == core.Reject }

type rectangle struct{ X, Y, Width, Height float64 }

func rectangleOf(b core.Box) rectangle { return rectangle{b[0], b[1], b[2] - b[0], b[3] - b[1]} }

// Place is the picture's, in the source's pixels.
func (t tile) Place() rectangle { return rectangleOf(t.Crop) }

// Marks are the detections that the verdict rests on.
func (t tile) Marks() (marks []rectangle) {
	for _, d := range t.Detections {
		if t.ReviewAt == nil || d.Score >= *t.ReviewAt {
			marks = append(marks, rectangleOf(d.Box))
		}
	}
	return marks
}
