package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"andon/decide/tune"
	"andon/hub/export/split"
	"andon/internal/core"
)

const reportVersion = 1

// Report says how a set was split, and what could still flatter a model that is judged on it.
type Report struct {
	Version int `json:"version"`
	Options
	Sides   []Tally `json:"sides"`
	LeftOut struct {
		SamePart      int `json:"same_part"`
		NearDuplicate int `json:"near_duplicate"`
		Disputed      int `json:"disputed"`
		Unsure        int `json:"unsure"`
		Unreadable    int `json:"unreadable"`
	} `json:"left_out"`
	Warnings []string `json:"warnings"`
}

// Tally describes one side.
type Tally struct {
	Side    split.Side `json:"side"`
	Good    int        `json:"good"`
	Defects int        `json:"defects"`
	Lots    int        `json:"lots"`
	From    time.Time  `json:"from,omitzero"`
	To      time.Time  `json:"to,omitzero"`
}

// Frames is how many the side has.
func (t Tally) Frames() int { return t.Good + t.Defects }

// describe takes the frames in the order of time.
func (r *Report) describe(frames []frame) {
	r.Warnings = []string{}
	bySide := map[split.Side][]frame{}
	for _, f := range frames {
		bySide[f.place.Side] = append(bySide[f.place.Side], f)
	}
	r.LeftOut.SamePart = count(frames, func(f frame) bool { return f.place.Tie == split.SamePart })
	r.LeftOut.NearDuplicate = count(frames, func(f frame) bool { return f.place.Tie == split.NearDuplicate })
	for _, side := range split.Sides {
		own := bySide[side]
		tally := Tally{Side: side, Defects: count(own, func(f frame) bool { return f.Label == core.Defect }), Lots: len(values(own, func(f frame) string { return f.Lot }))}
		if tally.Good = len(own) - tally.Defects; len(own) > 0 {
			tally.From, tally.To = own[0].Time.Time, own[len(own)-1].Time.Time
		}
		r.Sides = append(r.Sides, tally)
	}
	kept := slices.DeleteFunc(slices.Clone(frames), func(f frame) bool { return f.place.Side == split.LeftOut })
	r.checkSides()
	r.checkCover(kept, bySide[split.Test])
	r.checkFrames(kept)
	r.Warnings = append(r.Warnings, predictors(kept)...)
}

func count(frames []frame, counts func(frame) bool) (n int) {
	for _, f := range frames {
		if counts(f) {
			n++
		}
	}
	return n
}

// values lists the different ones, without the empty one.
func values(frames []frame, of func(frame) string) []string {
	seen := map[string]bool{}
	for _, f := range frames {
		seen[of(f)] = true
	}
	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Report) checkSides() {
	wanted := map[split.Side]bool{split.Train: true, split.Validation: r.Plan.Validation > 0, split.Test: r.Plan.Test > 0}
	if alike := r.LeftOut.NearDuplicate; alike > r.Sides[1].Frames()+r.Sides[2].Frames() && !r.Plan.KeepAlike {
		r.warn("Most later frames look the same as an earlier one. If they do show different parts, as in a fixture, export again and keep look-alikes (--keep-alike).")
	}
	var before Tally
	for _, t := range r.Sides {
		switch {
		case !wanted[t.Side]:
		case t.Frames() == 0:
			r.warn("%s is empty. Lots are never divided, so each side needs one of its own, with parts that are on no earlier side.", t.Side)
		case t.Defects == 0 || t.Good == 0:
			r.warn("%s has %d good frames and %d defects. It takes both to learn from or judge on it.", t.Side, t.Good, t.Defects)
		}
		if t.Frames() > 0 {
			if t.From.Before(before.To) {
				r.warn("%s begins before %s ends, since their lots ran side by side. They share those days' light and wear.", t.Side, before.Side)
			}
			before = t
		}
	}
}

func (r *Report) checkCover(kept, test []frame) {
	for _, kind := range []struct {
		name string
		of   func(frame) string
	}{{"camera", frame.view}, {"shift", func(f frame) string { return f.Shift }}, {"SKU", func(f frame) string { return f.SKU }}} {
		tested := values(test, kind.of)
		missing := slices.DeleteFunc(values(kept, kind.of), func(value string) bool { _, found := slices.BinarySearch(tested, value); return found })
		const named = 5
		if more := len(missing) - named; more > 0 {
			missing = append(missing[:named], fmt.Sprintf("and %d more", more))
		}
		if len(missing) > 0 && len(test) > 0 {
			r.warn("test says nothing of the %s %s.", kind.name, strings.Join(missing, ", "))
		}
	}
}

func (f frame) view() string { return f.Station + "/" + f.Camera }

func (r *Report) checkFrames(kept []frame) {
	for _, check := range []struct {
		counts func(frame) bool
		says   string
	}{
		{func(f frame) bool { return f.Lot == "" }, "Frames without a lot: %d. They are split by time and part alone. Set the lot at the station, with `andon context`."},
		{func(f frame) bool { return f.Simulated }, "Simulated frames: %d. Judge a model on real ones only."},
		{func(f frame) bool { return f.boxSource() == "model" }, "Defects with boxes that the model drew: %d. Nobody has checked those boxes."},
		{func(f frame) bool { return f.boxSource() == "whole_frame" }, "Defects with one box around the whole frame, since the model marked nothing: %d. Draw their boxes before you train."},
	} {
		if n := count(kept, check.counts); n > 0 {
			r.warn(check.says, n)
		}
	}
	if rules := values(kept, func(f frame) string { return f.Rule }); len(rules) > 1 {
		r.warn("The set mixes %d rules. What is good for one may be a defect for another.", len(rules))
	}
}

func (f frame) boxSource() string {
	switch {
	case len(f.boxes) == 0:
		return ""
	case len(f.boxes) == 1 && f.boxes[0].Box == wholeFrame:
		return "whole_frame"
	default:
		return "model"
	}
}

// predictors names what tells the label without a look at the part.
func predictors(frames []frame) []string {
	rows := tune.Rows{Score: make([]float64, len(frames))}
	for _, name := range []string{"camera", "image size", "file type", "lot", "shift", "SKU"} {
		rows.Columns = append(rows.Columns, &tune.Column{Name: name})
	}
	for _, f := range frames {
		rows.Defect, rows.Time = append(rows.Defect, f.Label == core.Defect), append(rows.Time, f.Time.UnixMilli())
		for i, value := range []string{f.view(), f.size.String(), f.picture.Type, f.Lot, f.Shift, f.SKU} {
			rows.Columns[i].Add(value)
		}
	}
	return tune.Leaks(rows)
}

// Separation says in words what the split guarantees, and what was left out.
func (r Report) Separation() string {
	var reasons []string
	for _, left := range []struct {
		frames int
		reason string
	}{
		{r.LeftOut.SamePart, "whose part is on an earlier side"}, {r.LeftOut.NearDuplicate, "with a near duplicate on an earlier side"},
		{r.LeftOut.Disputed, "whose label is disputed"}, {r.LeftOut.Unsure, "that nobody could tell"}, {r.LeftOut.Unreadable, "whose picture is lost or damaged"},
	} {
		if left.frames > 0 {
			reasons = append(reasons, fmt.Sprint(left.frames, " ", left.reason))
		}
	}
	promise := "No lot, part or near duplicate is on two sides."
	if r.Plan.KeepAlike {
		promise = "No lot, part or picture is on two sides; near duplicates were not looked for."
	}
	return promise + " Frames left out: " + cmp.Or(strings.Join(reasons, ", "), "none") + "."
}
