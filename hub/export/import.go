package export

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/table"
)

// ImportOptions say how claims become labels.
type ImportOptions struct {
	By string
	// NewClasses are folders or tags that are defects, although the hub has not met them.
	NewClasses []string
	DryRun     bool
}

// Imported is what an import changed, or would.
type Imported struct {
	DryRun    bool     `json:"dry_run"`
	Changed   []Change `json:"changed"`
	Unchanged int      `json:"unchanged"`
	// Stale claims repeat a label that the frame had before, so they may just be older than its
	// present one. They are not applied.
	Stale []Change `json:"stale"`
	// Disputed counts the changes that contradict the line, or a settlement, and wait to be settled.
	Disputed int `json:"disputed"`
	Unknown  int `json:"unknown"` // entries that are none of this hub's labelled frames
}

// Summary is the result in sentences.
func (i Imported) Summary() []string {
	lines := []string{fmt.Sprintf("Labels changed: %d. Unchanged: %d.", len(i.Changed), i.Unchanged)}
	if i.DryRun {
		lines[0] = fmt.Sprintf("Nothing was stored. Labels that would change: %d. Unchanged: %d.", len(i.Changed), i.Unchanged)
	}
	if i.Disputed > 0 {
		lines = append(lines, fmt.Sprintf("Now disputed: %d. They contradict another label, and count as defects until they are settled in the hub.", i.Disputed))
	}
	if len(i.Stale) > 0 {
		lines = append(lines, fmt.Sprintf("Stale, and not applied: %d. The hub has had that label before and has moved on; if it is right, give it there.", len(i.Stale)))
	}
	if i.Unknown > 0 {
		lines = append(lines, fmt.Sprintf("Not from this hub, and ignored: %d.", i.Unknown))
	}
	return lines
}

// Change is one frame's new label.
type Change struct {
	store.Ref
	Was      core.Label `json:"was"`
	WasClass string     `json:"was_class,omitempty"`
	Label    core.Label `json:"label"`
	Class    string     `json:"class,omitempty"`
}

// Import adds a label wherever the claims differ from what the hub has: all of them, or none.
func Import(ctx context.Context, s *store.Store, claims *Claims, options ImportOptions) (Imported, error) {
	result := Imported{DryRun: options.DryRun, Changed: []Change{}, Stale: []Change{}, Unknown: claims.foreign + len(claims.byName)}
	spelling, err := knownClasses(ctx, s, claims, options.NewClasses)
	if err != nil {
		return result, err
	}
	refs, err := s.EverLabelled(ctx)
	if err != nil {
		return result, err
	}
	refs = slices.DeleteFunc(refs, func(ref store.Ref) bool { _, claimed := claims.byName[nameOf(ref)]; return !claimed })
	if result.Unknown -= len(refs); len(refs) == 0 {
		return result, core.Invalidf("found no frame of this hub; the files must keep the names that the export gave them")
	}
	var labels []store.Label
	for _, ref := range refs {
		now, err := s.Inspection(ctx, ref)
		if err != nil {
			return result, err
		}
		change, differs, err := claims.compare(ctx, s, now)
		if err != nil {
			return result, err
		} else if !differs {
			result.Unchanged++
			continue
		} else if side := claims.unboxed[nameOf(ref)]; side != "" {
			return result, core.Invalidf("no picture in %.80s has a file of boxes, so its defects would all become good; put that folder's labels back", side)
		}
		history, err := s.Labels(ctx, ref)
		if err != nil {
			return result, err
		}
		change.Class = cmp.Or(spelling[classFolder(change.Class)], change.Class)
		if slices.ContainsFunc(history, change.repeats) {
			result.Stale = append(result.Stale, change)
			continue
		}
		result.Changed = append(result.Changed, change)
		labels = append(labels, store.Label{Station: ref.Station, Inspection: ref.ID, Source: store.Imported, Author: options.By, Label: change.Label, Class: change.Class})
		if now.StandingWith(append(history, labels[len(labels)-1])).Disputed {
			result.Disputed++
		}
	}
	if !options.DryRun {
		_, err = s.AddLabels(ctx, labels)
	}
	return result, err
}

// knownClasses gives the hub's spelling of each class, by its folder.
func knownClasses(ctx context.Context, s *store.Store, claims *Claims, added []string) (map[string]string, error) {
	classes, err := s.AllClasses(ctx)
	if err != nil {
		return nil, err
	}
	spelling := map[string]string{}
	for _, class := range slices.Concat(added, classes) {
		spelling[classFolder(class)] = class
	}
	delete(spelling, string(core.Defect))
	for _, word := range slices.Sorted(maps.Keys(claims.words)) {
		if table.Key(word) != string(core.Defect) && spelling[classFolder(word)] == "" {
			return nil, core.Invalidf("the folder or tag %.60q is not good, defect or a class that the hub knows; rename it, or if it is a kind of defect, give it as a new class", word)
		}
	}
	return spelling, nil
}

func (c *Claims) compare(ctx context.Context, s *store.Store, now store.Inspection) (change Change, differs bool, err error) {
	ref := now.Ref
	change = Change{Ref: ref, Was: now.Label, WasClass: now.LabelClass, Label: core.Good}
	classes := c.byName[nameOf(ref)]
	if len(classes) == 0 {
		return change, now.Label != core.Good, nil
	}
	// A class is news unless an export would have written it.
	exported := []string{string(core.Defect), classFolder(now.LabelClass)}
	if c.boxed {
		record, err := s.Record(ctx, ref)
		if err != nil {
			return change, false, err
		}
		for _, mark := range detected(record, now.LabelClass) {
			exported = append(exported, classFolder(mark.Class))
		}
	}
	if slices.ContainsFunc(classes, func(class string) bool { return now.LabelClass != "" && classFolder(class) == exported[1] }) {
		classes = nil
	}
	change.Label = core.Defect
	if i := slices.IndexFunc(classes, func(class string) bool { return !slices.Contains(exported, classFolder(class)) }); i >= 0 {
		change.Class = classes[i]
	}
	return change, now.Label != core.Defect || change.Class != "", nil
}

func (c Change) repeats(earlier store.Label) bool {
	return earlier.Label == c.Label && (c.Was != c.Label || classFolder(earlier.Class) == classFolder(c.Class))
}
