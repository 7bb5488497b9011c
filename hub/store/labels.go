package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"

	"andon/agent/wire"
	"andon/internal/core"
)

// Unsure is the hub's third label: a person looked, and could not tell. No estimate counts it.
const Unsure core.Label = "unsure"

// Source is where a label was given.
type Source string

// The sources.
const (
	FromLine  Source = "line"
	FromQueue Source = "queue"
	FromHub   Source = "hub"    // on an inspection that somebody looked up
	Imported  Source = "import" // from a labelling tool
	Late      Source = "late"   // from a rework log or a list of returns
	Settled   Source = "settled"
)

// Label is one entry in an inspection's history. Entries are never removed.
type Label struct {
	Station     string     `json:"station"`
	ID          string     `json:"id"`
	Inspection  string     `json:"inspection"`
	Time        Time       `json:"time"`
	Turn        int64      `json:"-"`
	Source      Source     `json:"source"`
	Label       core.Label `json:"label,omitempty"` // a late entry may give only a disposition
	Author      string     `json:"by"`
	Class       string     `json:"class,omitempty"`
	Note        string     `json:"note,omitempty"`
	Disposition string     `json:"disposition,omitempty"`
	Seconds     float64    `json:"seconds,omitempty"`
	Paid        *float64   `json:"paid,omitempty"` // what the part cost in the end, if someone recorded that
	Undone      bool       `json:"undone,omitempty"`
}

func (l Label) ref() Ref { return Ref{l.Station, l.Inspection} }

// maxAmount keeps every sum of seconds or costs finite.
const maxAmount = 1e15

// Validate refuses what a station would not take back.
func (l Label) Validate() error {
	const maxText, maxClass = 1000, 100
	switch {
	case l.Label.Validate() != nil && l.Label != Unsure && (l.Label != "" || l.Source != Late):
		return core.Invalidf("the label %.40q is not one of good, defect and unsure", string(l.Label))
	case l.Source == Settled && l.Label == Unsure:
		return core.Invalidf("a dispute is settled as good or as defect")
	case !(l.Seconds >= 0 && l.Seconds < maxAmount) || l.Paid != nil && !(*l.Paid >= 0 && *l.Paid < maxAmount):
		return core.Invalidf("seconds and costs must be numbers from 0 up")
	case len(l.Class) > maxClass:
		return core.Invalidf("a class has at most %d bytes", maxClass)
	}
	for _, text := range []string{l.ID, l.Class, l.Note, l.Disposition} {
		if len(text) > maxText || !utf8.ValidString(text) {
			return core.Invalidf("%.20q... must be UTF-8 text of at most %d bytes", text, maxText)
		}
	}
	return nil
}

func labelsOf(ctx context.Context, db sqlx.ExtContext, ref Ref) ([]Label, error) {
	return all[Label](ctx, db, `SELECT * FROM labels WHERE station = ? AND inspection = ? ORDER BY turn`, ref.Station, ref.ID)
}

// Labels is an inspection's history, the oldest first.
func (s *Store) Labels(ctx context.Context, ref Ref) ([]Label, error) {
	return labelsOf(ctx, s.db, ref)
}

// AddLabels stores all the labels or none, and returns how many were new: a label whose ID its
// inspection has already changes nothing. A missing ID or Time is filled in, in place. What the
// labels come to goes back to the stations.
func (s *Store) AddLabels(ctx context.Context, labels []Label) (added int, err error) {
	err = s.inBatch(ctx, each(labels, func(l Label) string { return l.Station }), func(b *batch) error {
		for n := range labels {
			l := &labels[n]
			if l.ID = cmp.Or(l.ID, strings.ToLower(rand.Text())); l.Time.IsZero() {
				l.Time = b.now
			}
			if err := l.Validate(); err != nil {
				return err
			}
			inspection, err := inspectionOf(ctx, b.tx, l.ref())
			if err != nil {
				return fmt.Errorf("inspection %.80q of station %.80q: %w", l.Inspection, l.Station, err)
			}
			if err = b.insertLabel(*l); errors.Is(err, errKnown) {
				continue
			} else if err != nil {
				return err
			}
			if inspection, err = b.restand(inspection, inspection); err != nil {
				return err
			}
			if added++; l.Label != "" {
				if err := b.handBack(inspection, l.Author, l.Note); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return added, err
}

var errKnown = errors.New("the label is there already")

func (b *batch) insertLabel(l Label) error {
	added, err := exec(b.ctx, b.tx, `INSERT INTO labels VALUES (?, ?, ?, ?, (SELECT COUNT(*) FROM labels WHERE station = ? AND inspection = ?), `+marks(9)+`) ON CONFLICT DO NOTHING`,
		l.Station, l.ID, l.Inspection, l.Time, l.Station, l.Inspection,
		l.Source, l.Label, l.Author, strings.TrimSpace(l.Class), l.Note, strings.ToLower(strings.TrimSpace(l.Disposition)), l.Seconds, l.Paid, false)
	if err == nil && added == 0 {
		return errKnown
	}
	return err
}

// Undo takes back a label that author gave at the hub. If that puts the frame back in the queue,
// holder holds it.
func (s *Store) Undo(ctx context.Context, ref Ref, id, author, holder string) error {
	return s.inBatch(ctx, []string{ref.Station}, func(b *batch) error {
		found, err := exec(ctx, b.tx, `UPDATE labels SET undone = TRUE WHERE station = ? AND inspection = ? AND id = ? AND author = ? AND source <> 'line'`, ref.Station, ref.ID, id, author)
		if err != nil {
			return err
		} else if found == 0 {
			return fmt.Errorf("a label of yours with that id: %w", ErrNotFound)
		}
		inspection, err := inspectionOf(ctx, b.tx, ref)
		if err != nil {
			return err
		}
		if inspection, err = b.restand(inspection, inspection); err != nil {
			return err
		}
		if _, err := b.hold(ref, holder); err != nil {
			return err
		}
		return b.handBack(inspection, author, "")
	})
}

// undoGrace holds a label back from its station for as long as an undo is likely.
const undoGrace = 3 * time.Second

func (b *batch) handBack(i Inspection, by, note string) error {
	if i.Label.Validate() != nil || i.Simulated {
		return b.run(`DELETE FROM commands WHERE station = ? AND inspection = ? AND type = ?`, i.Station, i.ID, wire.HandBack)
	}
	if i.Disputed {
		note = "disputed: it counts as a defect until that is settled"
	}
	return b.command(i.Ref, wire.HandBack, undoGrace, wire.Opinion{Label: i.Label, By: by, Class: i.LabelClass, Note: note, Disposition: i.Disposition})
}

// Disputes counts the inspections whose labels disagree, on one station or for "" on all.
func (s *Store) Disputes(ctx context.Context, station string) (int64, error) {
	w := Filter{Station: station, Disputed: true}.inspections()
	return one[int64](ctx, s.db, `SELECT COUNT(*) FROM inspections`+w.String(), w.args...)
}

// Classes lists the first names of defects that a rule met, from its model and from labels.
func (s *Store) Classes(ctx context.Context, rule RuleRef) ([]string, error) {
	return all[string](ctx, s.db, `SELECT class FROM classes WHERE station = ? AND rule = ? ORDER BY since, class LIMIT 100`, rule.Station, rule.Rule)
}
