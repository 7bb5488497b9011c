package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/internal/core"
)

func bundleFile(model core.ModelHash) string { return wire.SHA256([]byte(model))[:40] + ".zip" }

// KeepModel stores a model's bundle, for good.
func (s *Store) KeepModel(ctx context.Context, model core.ModelHash, bundle []byte) error {
	if err := s.pictures.put(map[string][]byte{bundleFile(model): bundle}); err != nil {
		return err
	}
	return s.write(ctx, func(tx *sqlx.Tx) error {
		return run(ctx, tx, `INSERT INTO models VALUES (?) ON CONFLICT DO NOTHING`, model)
	})
}

// Model returns a bundle, or ErrNotFound.
func (s *Store) Model(ctx context.Context, model core.ModelHash) (bundle []byte, err error) {
	if _, err = one[string](ctx, s.db, `SELECT model FROM models WHERE model = ?`, model); err == nil {
		bundle, err = s.pictures.get(bundleFile(model))
	}
	if err != nil {
		return nil, fmt.Errorf("the files of model %s: %w", model.Short(), err)
	}
	return bundle, nil
}

// copyModels gives a backup the bundles that its database lists, unless they are gone.
func (s *Store) copyModels(ctx context.Context, to *Store) error {
	listed, err := all[core.ModelHash](ctx, to.db, `SELECT model FROM models`)
	for i := 0; i < len(listed) && err == nil; i++ {
		var bundle []byte
		if bundle, err = s.Model(ctx, listed[i]); err == nil {
			err = to.KeepModel(ctx, listed[i], bundle)
		} else if errors.Is(err, ErrNotFound) {
			err = nil
		}
	}
	return err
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
