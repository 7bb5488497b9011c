// Package late imports what became known about parts after they left the camera: a rework log, or
// a list of returns. An audit finds only what the picture shows, and these tell the rest.
package late

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/hub/store"
	"andon/internal/core"
)

// Defaults hold for the rows that do not say.
type Defaults struct {
	store.RuleRef
	Label core.Label
}

// Result accounts for every row.
type Result struct {
	Rows    int `json:"rows"`
	Added   int `json:"added"`
	Known   int `json:"known"` // imported before
	Skipped int `json:"skipped"`
	// Unlabelled rows were taken, and say neither good nor defect, so no figure counts them.
	Unlabelled int      `json:"unlabelled"`
	Unused     []string `json:"unused_columns,omitempty"`
	// Reasons are those of the first rows that were skipped.
	Reasons []Reason `json:"reasons"`
}

// Reason says why a row was skipped.
type Reason struct {
	Place string `json:"place"`
	Part  string `json:"part"`
	Why   string `json:"why"`
}

const maxReasons = 200

// Import adds each row to the history of one of its part's inspections. A row that cannot be read
// stops it before anything is stored. The same row again changes nothing.
func Import(ctx context.Context, s *store.Store, file io.Reader, defaults Defaults, by string) (Result, error) {
	if err := defaults.Label.Validate(); err != nil && defaults.Label != "" {
		return Result{}, core.Invalid(err)
	}
	entries, unused, err := read(file, defaults)
	if err != nil {
		return Result{}, err
	}
	result := Result{Rows: len(entries), Unused: unused, Reasons: []Reason{}}
	skip := func(e entry, why string) {
		if result.Skipped++; len(result.Reasons) < maxReasons {
			result.Reasons = append(result.Reasons, Reason{e.place, e.part, why})
		}
	}
	var matched []entry
	for _, e := range entries {
		e.said.ID = e.id()
		if ref, why, err := e.match(ctx, s); err != nil {
			return Result{}, err
		} else if why != "" {
			skip(e, why)
		} else {
			e.said.Station, e.said.Inspection, e.said.Author = ref.Station, ref.ID, by
			matched = append(matched, e)
		}
	}
	slices.SortStableFunc(matched, func(a, b entry) int { return a.date.Compare(b.date) })
	var found []store.Label
	unsettled := contradictions(matched)
	for _, e := range matched {
		if unsettled[e.ref()] {
			skip(e, "another row says the opposite, and no date tells which is the later; add a column date, or remove one")
		} else if overruled, err := e.overruled(ctx, s); err != nil {
			return Result{}, err
		} else if overruled {
			skip(e, "it was imported before, and a row since has said the opposite; if it holds again, give it a date in a column date")
		} else if found = append(found, e.said); e.said.Label == "" {
			result.Unlabelled++
		}
	}
	for some := range slices.Chunk(found, 500) {
		added, err := s.AddLabels(ctx, some)
		if err != nil {
			return result, err
		}
		result.Added, result.Known = result.Added+added, result.Known+len(some)-added
	}
	return result, nil
}

func (e entry) ref() store.Ref { return store.Ref{Station: e.said.Station, ID: e.said.Inspection} }

// id is the same for the same row again. The same words on another date are another row.
func (e entry) id() string {
	row := wire.Encode(e.said)
	if !e.date.IsZero() {
		row = e.date.UTC().AppendFormat(row, time.RFC3339Nano)
	}
	return "late-" + wire.SHA256(row)[:20]
}

// overruled reports whether a row without a date is known, and a later one said the opposite.
// Nothing then tells an old file that is sent again from a part that has come back.
func (e entry) overruled(ctx context.Context, s *store.Store) (bool, error) {
	if !e.date.IsZero() || e.said.Label == "" {
		return false, nil
	}
	history, err := s.Labels(ctx, e.ref())
	history = slices.DeleteFunc(history, func(l store.Label) bool { return l.Source != store.Late || l.Label == "" || l.Undone })
	return e.in(history) && history[len(history)-1].Label != e.said.Label, err
}

func (e entry) in(history []store.Label) bool {
	return slices.ContainsFunc(history, func(l store.Label) bool { return l.ID == e.said.ID })
}

// contradictions finds the inspections whose last word is in doubt. The entries are in the order of their dates.
func contradictions(entries []entry) map[store.Ref]bool {
	last, doubtful := map[store.Ref]entry{}, map[store.Ref]bool{}
	for _, e := range slices.Backward(entries) {
		if later, has := last[e.ref()]; e.said.Label == "" {
			continue
		} else if !has {
			last[e.ref()] = e
		} else if later.said.Label != e.said.Label && (e.date.IsZero() || e.date.Equal(later.date)) {
			doubtful[e.ref()] = true
		}
	}
	return doubtful
}

// match never guesses between rules: a crack that comes back says nothing against the rule that
// reads the label.
func (e entry) match(ctx context.Context, s *store.Store) (ref store.Ref, why string, err error) {
	if e.part == "" {
		return ref, "it has no part id", nil
	} else if e.said.Label == "" && e.said.Disposition == "" && e.said.Paid == nil {
		return ref, "it gives no label, disposition or cost; say what the rows without a label are", nil
	}
	const enough = 100
	var inspections []store.Inspection
	for _, spelling := range slices.Compact([]string{e.part, strings.ToUpper(e.part), strings.ToLower(e.part)}) {
		if inspections, err = s.Search(ctx, store.Filter{Part: spelling}, store.ByTime, 0, enough); err != nil || len(inspections) > 0 {
			break
		}
	}
	fits := func(wanted, is string) bool { return wanted == "" || strings.EqualFold(wanted, is) }
	known := len(inspections) > 0
	inspections = slices.DeleteFunc(inspections, func(i store.Inspection) bool { return !fits(e.only.Station, i.Station) || !fits(e.only.Rule, i.Rule) })
	if !known {
		return ref, "no inspection has that part id", err
	} else if len(inspections) == 0 {
		return ref, "the part was not inspected by that station and rule", nil
	}
	last := inspections[0]
	for _, other := range inspections {
		if other.Station != last.Station || other.Rule != last.Rule {
			return ref, fmt.Sprintf("it was inspected by %s on %s and by %s on %s; name the rule or the station", last.Rule, last.Station, other.Rule, other.Station), nil
		}
	}
	return e.among(ctx, s, inspections)
}

// among chooses from a part's inspections, the newest first. A part that was reworked has passed
// since, and what was wrong with it before is no escape.
func (e entry) among(ctx context.Context, s *store.Store, inspections []store.Inspection) (ref store.Ref, why string, err error) {
	for _, earlier := range inspections[1:] {
		history, err := s.Labels(ctx, earlier.Ref)
		if err != nil || e.in(history) {
			return earlier.Ref, "", err
		}
	}
	flagged := slices.IndexFunc(inspections, func(i store.Inspection) bool { return i.Verdict == core.Review || i.Verdict == core.Reject })
	switch {
	case flagged <= 0 || e.said.Disposition == "return":
		return inspections[0].Ref, "", nil
	case slices.Contains([]string{"scrap", "rework", "release"}, e.said.Disposition):
		return inspections[flagged].Ref, "", nil
	}
	return ref, "it was flagged, and then inspected again; give the disposition scrap, rework, release or return, to say which inspection is meant", nil
}
