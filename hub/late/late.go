// Package late imports what became known about parts after they left the camera: a rework log, or
// a list of returns. An audit finds only what the picture shows, and these tell the rest.
package late

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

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

// Import adds each row to the history of its part's last inspection. A row that cannot be read
// stops it before anything is stored. The same row again changes nothing.
func Import(ctx context.Context, s *store.Store, file io.Reader, defaults Defaults, by string) (Result, error) {
	if err := defaults.Label.Validate(); err != nil && defaults.Label != "" {
		return Result{}, core.Invalid(err)
	}
	entries, err := read(file, defaults)
	if err != nil {
		return Result{}, err
	}
	result := Result{Rows: len(entries), Reasons: []Reason{}}
	var found []store.Label
	for _, e := range entries {
		ref, why, err := e.match(ctx, s)
		if err != nil {
			return Result{}, err
		} else if why != "" {
			if result.Skipped++; len(result.Reasons) < maxReasons {
				result.Reasons = append(result.Reasons, Reason{e.place, e.part, why})
			}
			continue
		}
		label := e.said
		label.ID = "late-" + wire.SHA256(wire.Encode(label))[:20]
		label.Station, label.Inspection, label.Author = ref.Station, ref.ID, by
		found = append(found, label)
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
	return last.Ref, "", nil
}
