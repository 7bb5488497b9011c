package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"
)

// Retention limits what is kept of inspections that have no label. A zero field sets no limit.
// Age runs from the arrival at the hub, so a station's wrong clock costs nothing.
type Retention struct {
	Frames     time.Duration
	FrameBytes int64
	Records    time.Duration
}

// Pruned counts what retention removed.
type Pruned struct{ Frames, Records int64 }

// pruneStep is small, so that reviewers and stations get their turn at the database in between.
const pruneStep = 500

// Prune applies the limits. It never removes a label, nor an inspection or a frame that has one.
// The tallies stay, so past figures do.
func (s *Store) Prune(ctx context.Context, limits Retention, now time.Time) (pruned Pruned, err error) {
	// Two at once would each remove the excess of frames.
	ctx, release, err := s.Hold(ctx, pruning)
	if err != nil {
		return pruned, err
	}
	defer release()
	cutoff := func(age time.Duration) Time {
		if age == 0 {
			return Time{}
		}
		return At(now.Add(-age))
	}
	if err := s.redate(ctx, now); err != nil {
		return pruned, err
	}
	if pruned.Frames, err = s.pruneFrames(ctx, cutoff(limits.Frames), limits.FrameBytes); err != nil {
		return pruned, err
	}
	if pruned.Records, err = s.pruneRecords(ctx, cutoff(limits.Records)); err != nil {
		return pruned, err
	}
	return pruned, s.write(ctx, func(tx *sqlx.Tx) error { return run(ctx, tx, `DELETE FROM commands WHERE made < ?`, cutoff(30*day)) })
}

// redate starts the age of what arrived while the hub's clock was years behind, as it is after a
// start on a flat battery. Otherwise all of that would be removed as soon as the clock was set.
func (s *Store) redate(ctx context.Context, now time.Time) error {
	beforeAndon := At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	if now.Before(beforeAndon.Time) {
		return nil
	}
	return s.write(ctx, func(tx *sqlx.Tx) error {
		if err := run(ctx, tx, `UPDATE records SET received = ? WHERE received < ? AND kind <> 'label'`, At(now), beforeAndon); err != nil {
			return err
		}
		return run(ctx, tx, `UPDATE frames SET received = ? WHERE received < ?`, At(now), beforeAndon)
	})
}

const unlabelledFrame = `NOT EXISTS (SELECT 1 FROM labels WHERE labels.station = frames.station AND labels.inspection = frames.inspection AND NOT undone)`

func (s *Store) pruneFrames(ctx context.Context, before Time, maxBytes int64) (removed int64, err error) {
	var excess int64
	if maxBytes > 0 {
		if excess, err = one[int64](ctx, s.db, `SELECT COALESCE(SUM(bytes), 0) - ? FROM frames WHERE `+unlabelledFrame, maxBytes); err != nil {
			return 0, err
		}
	}
	for from := (Time{}); ; {
		oldest, err := all[Frame](ctx, s.db, `SELECT * FROM frames WHERE received >= ? AND `+unlabelledFrame+` ORDER BY received LIMIT ?`, from, pruneStep)
		var due []Frame
		for _, frame := range oldest {
			if frame.Received.Before(before.Time) || excess > 0 {
				due, excess, from = append(due, frame), excess-frame.Bytes, frame.Received
			}
		}
		if err != nil || len(due) == 0 {
			return removed, err
		}
		gone, err := s.removeFrames(ctx, due)
		if removed += gone; err != nil {
			return removed, err
		}
	}
}

// removeFrames looks for labels again, since one may have been given meanwhile.
func (s *Store) removeFrames(ctx context.Context, frames []Frame) (int64, error) {
	ctx, release, err := s.Hold(ctx, shelving)
	if err != nil {
		return 0, err
	}
	defer release()
	var gone []Frame
	err = s.inBatch(ctx, each(frames, func(f Frame) string { return f.Station }), func(b *batch) error {
		for _, f := range frames {
			removed, err := exec(ctx, b.tx, `DELETE FROM frames WHERE station = ? AND inspection = ? AND `+unlabelledFrame, f.Station, f.Inspection)
			if removed > 0 {
				gone, err = append(gone, f), b.setFramed(Ref{f.Station, f.Inspection}, false)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	var removing errgroup.Group
	removing.SetLimit(16)
	for _, frame := range gone {
		removing.Go(func() error { return s.pictures.remove(frame.file()) })
	}
	return int64(len(gone)), removing.Wait()
}

// disposable leaves an inspection for as long as it has a frame.
const disposable = `kind <> 'label'
	AND NOT EXISTS (SELECT 1 FROM labels WHERE labels.station = records.station AND labels.inspection = records.id)
	AND NOT EXISTS (SELECT 1 FROM frames WHERE frames.station = records.station AND frames.inspection = records.id)`

func (s *Store) pruneRecords(ctx context.Context, before Time) (removed int64, err error) {
	type old struct {
		Ref
		Received Time
	}
	for from := (Time{}); ; {
		due, err := all[old](ctx, s.db, `SELECT station, id, received FROM records WHERE received >= ? AND received < ? AND `+disposable+` ORDER BY received LIMIT ?`, from, before, pruneStep)
		if err != nil || len(due) == 0 {
			return removed, err
		}
		from = due[len(due)-1].Received
		err = s.writeFor(ctx, each(due, old.station), func(tx *sqlx.Tx) error {
			const listed = `WITH k AS (VALUES ROWS) DELETE FROM %s WHERE (station, id) IN (SELECT * FROM k)`
			gone, err := bulk[Ref](ctx, tx, fmt.Sprintf(listed, "records")+` AND `+disposable+` RETURNING station, id`, marks(2), each(due, old.key))
			if err != nil {
				return err
			}
			removed += int64(len(gone))
			return runBulk(ctx, tx, fmt.Sprintf(listed, "inspections"), marks(2), each(gone, Ref.key))
		})
		if err != nil {
			return removed, err
		}
	}
}
