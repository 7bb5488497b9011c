package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"andon/hub/estimate"
	"andon/internal/core"
)

// Jobs keeps work of one kind as JSON, by id.
type Jobs[T any] struct {
	Store *Store
	Kind  string // a noun, for messages too
}

// Save adds a job, or replaces it.
func (j Jobs[T]) Save(ctx context.Context, id string, job T) error {
	body, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return j.Store.write(ctx, func(tx *sqlx.Tx) error {
		return run(ctx, tx, `INSERT INTO jobs VALUES (?, ?, ?, ?) ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body`, j.Kind, id, At(time.Now()), string(body))
	})
}

// Find returns one, or ErrNotFound.
func (j Jobs[T]) Find(ctx context.Context, id string) (job T, err error) {
	body, err := one[[]byte](ctx, j.Store.db, `SELECT body FROM jobs WHERE kind = ? AND id = ?`, j.Kind, id)
	if err != nil {
		return job, fmt.Errorf("%s %.80q: %w", j.Kind, id, err)
	}
	return job, json.Unmarshal(body, &job)
}

// Newest lists the last 200, the newest first.
func (j Jobs[T]) Newest(ctx context.Context) ([]T, error) {
	bodies, err := all[[]byte](ctx, j.Store.db, `SELECT body FROM jobs WHERE kind = ? ORDER BY time DESC, id LIMIT 200`, j.Kind)
	jobs := make([]T, len(bodies))
	for i := 0; i < len(bodies) && err == nil; i++ {
		err = json.Unmarshal(bodies[i], &jobs[i])
	}
	return jobs, err
}

// NoteSignOff records that a model was judged on some frames. It returns how many of those each
// other model has been judged on.
func (s *Store) NoteSignOff(ctx context.Context, model core.ModelHash, frames []Ref) (map[core.ModelHash]int, error) {
	shared := map[core.ModelHash]int{}
	return shared, s.write(ctx, func(tx *sqlx.Tx) error {
		for _, ref := range frames {
			others, err := all[core.ModelHash](ctx, tx, `SELECT model FROM sign_offs WHERE station = ? AND inspection = ? AND model <> ?`, ref.Station, ref.ID, model)
			if err != nil {
				return err
			}
			for _, other := range others {
				shared[other]++
			}
			if err := run(ctx, tx, `INSERT INTO sign_offs VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, ref.Station, ref.ID, model); err != nil {
				return err
			}
		}
		return nil
	})
}

// CellsWithin is Cells for the filter's one rule, from its From up to and with its To, to the
// millisecond. What the whole hours add comes again with a negative count.
func (s *Store) CellsWithin(ctx context.Context, f Filter) ([]estimate.Cell, error) {
	from, to := At(f.From), At(f.To.Add(time.Millisecond))
	f.To = to.Time
	hours, err := s.Cells(ctx, f)
	if err != nil {
		return nil, err
	}
	const groups = `verdict, probability, basis, label`
	w := f.inspections()
	w.and("(time < ? OR time >= ?)", from, to)
	beyond, err := all[estimate.Cell](ctx, s.db, `SELECT `+groups+`, -COUNT(*) AS n FROM inspections`+w.String()+` GROUP BY `+groups, w.args...)
	return append(hours[RuleRef{f.Station, f.Rule}], beyond...), err
}

// Cell is the inspection as an estimate counts it.
func (i Inspection) Cell() estimate.Cell {
	return estimate.Cell{Verdict: i.Verdict, Probability: i.Probability, Basis: i.Basis, Label: i.Label, N: 1}
}
