package store

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/jmoiron/sqlx"

	"andon/hub/estimate"
	"andon/internal/core"
)

// batch is a transaction that changes inspections. It keeps the tallies and the queue in step.
type batch struct {
	ctx     context.Context
	tx      *sqlx.Tx
	now     Time
	tallies map[tallyKey]int64
	classes map[[3]string]bool
}

// inBatch may touch only the named stations.
func (s *Store) inBatch(ctx context.Context, stations []string, change func(*batch) error) error {
	return s.writeFor(ctx, stations, batched(ctx, change))
}

func batched(ctx context.Context, change func(*batch) error) func(*sqlx.Tx) error {
	return func(tx *sqlx.Tx) error {
		b := &batch{ctx, tx, At(time.Now()), map[tallyKey]int64{}, map[[3]string]bool{}}
		if err := change(b); err != nil {
			return err
		}
		var classes [][]any
		for class := range b.classes {
			classes = append(classes, []any{class[0], class[1], indexable(class[2]), b.now})
		}
		if err := runBulk(ctx, tx, `INSERT INTO classes VALUES ROWS ON CONFLICT DO NOTHING`, marks(4), classes); err != nil {
			return err
		}
		return b.flushTallies()
	}
}

func (b *batch) run(query string, args ...any) error { return run(b.ctx, b.tx, query, args...) }

// insert leaves alone the inspections that are there already.
func (b *batch) insert(inspections ...Inspection) error {
	added, err := bulk[Ref](b.ctx, b.tx, `INSERT INTO inspections VALUES ROWS ON CONFLICT DO NOTHING RETURNING station, id`, marks(28), each(inspections, Inspection.row))
	isNew := setOf(added)
	for _, i := range inspections {
		if err == nil && isNew.take(i.Ref) {
			err = b.account(i)
		}
	}
	return err
}

func (i Inspection) row() []any {
	return []any{
		i.Station, i.ID, i.Time, i.Day, i.Series, i.Camera, i.Rule, i.Model, i.Verdict, i.Score, i.Class,
		i.Part, i.Lot, i.SKU, i.Shift, i.Supplier, i.Reason, i.Probability, i.Partial, i.Simulated, i.Framed,
		i.Label, i.LabelClass, i.Disputed, i.Basis, i.Disposition, i.Seconds, i.Paid,
	}
}

// refSet holds refs as the database returned them.
type refSet map[Ref]bool

func setOf(refs []Ref) refSet {
	set := make(refSet, len(refs))
	for _, ref := range refs {
		set[ref] = true
	}
	return set
}

// take is true once for each.
func (s refSet) take(ref Ref) bool {
	ref.ID = clean(ref.ID)
	defer delete(s, ref)
	return s[ref]
}

func (b *batch) account(i Inspection) error {
	b.count(i, 1)
	for _, class := range []string{i.Class, i.LabelClass} {
		if class != "" {
			b.classes[[3]string{i.Station, i.Rule, class}] = true
		}
	}
	if !i.waits() {
		return b.queueContested(i)
	}
	return b.enqueue(i, i.Reason == core.ForAudit)
}

func (b *batch) enqueue(i Inspection, audit bool) error {
	// Parts in review may still be waiting at the line, so the newest go first. Audits go in random
	// order, so that those labelled so far are a fair sample however long the queue is.
	place := -i.Time.UnixMilli()
	if audit {
		place = rand.Int64()
	}
	return b.run(`INSERT INTO queue VALUES (?, ?, ?, ?, ?, '', 0) ON CONFLICT DO NOTHING`, i.Station, i.ID, i.Rule, audit, place)
}

// waits reports whether the inspection belongs in the review queue.
func (i Inspection) waits() bool { return i.Framed && i.Basis == estimate.Drawn }

// replace is the one way to change an inspection.
func (b *batch) replace(before, after Inspection) error {
	b.count(before, -1)
	if err := b.run(`DELETE FROM inspections WHERE station = ? AND id = ?`, before.Station, before.ID); err != nil {
		return err
	}
	if before.Framed && !after.waits() {
		if err := b.run(`DELETE FROM queue WHERE station = ? AND inspection = ?`, before.Station, before.ID); err != nil {
			return err
		}
	}
	return b.insert(after)
}

// restand replaces an inspection, with the standing that its labels now give it.
func (b *batch) restand(before, after Inspection) (Inspection, error) {
	labels, err := labelsOf(b.ctx, b.tx, before.Ref)
	if err != nil {
		return after, err
	}
	after.Standing = standing(after.Sample, labels)
	return after, b.replace(before, after)
}
