package store

import (
	"context"
	"errors"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/internal/core"
)

const (
	countInTrial = `INSERT INTO trial_counts VALUES (?, ?, ?, ?, ?, ?, 1)
		ON CONFLICT (trial, station, lot, candidate, verdict, probability) DO UPDATE SET n = trial_counts.n + 1`
	noteInTrial = `INSERT INTO trial_parts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`
)

// addArm counts an inspection on its side of an A/B trial, if it is in one.
func (b *batch) addArm(i Inspection, arm *wire.TrialArm) error {
	if arm == nil {
		return nil
	}
	if err := b.run(countInTrial, arm.Name, i.Station, i.Lot, arm.Candidate, i.Verdict, i.Probability); err != nil || i.Basis == estimate.Undrawn {
		return err
	}
	return b.run(noteInTrial, i.Station, i.ID, arm.Name, arm.Candidate, "")
}

func (b *batch) addShadow(station string, s wire.Shadow) error {
	if err := b.run(countInTrial, s.Trial, station, "", true, "", 0); err != nil || !s.Disagrees {
		return err
	}
	if err := b.run(noteInTrial, station, s.Inspection, s.Trial, true, s.Verdict); err != nil {
		return err
	}
	inspection, err := inspectionOf(b.ctx, b.tx, Ref{station, s.Inspection})
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return b.queueContested(inspection)
}

// queueContested asks for a label on a frame that was not drawn, if a shadow disagrees about it. It
// goes among the audits, whose random order makes those labelled so far a fair sample. Like
// an audit it stays there after an override, or that sample would lack the parts that caught the eye.
func (b *batch) queueContested(i Inspection) error {
	if !i.Framed || i.Basis != estimate.Undrawn {
		return nil
	}
	contested, err := one[bool](b.ctx, b.tx, `SELECT COUNT(*) > 0 FROM trial_parts WHERE station = ? AND inspection = ? AND shadow <> ''
		AND NOT EXISTS (SELECT 1 FROM labels l WHERE l.station = trial_parts.station AND l.inspection = trial_parts.inspection AND l.source = ? AND NOT l.undone)`,
		i.Station, i.ID, FromQueue)
	if err != nil || !contested {
		return err
	}
	return b.enqueue(i, true)
}

// TrialCell counts parts of a trial that are alike.
type TrialCell struct {
	estimate.Cell
	Station, Lot string
	Candidate    bool
	Shadow       core.Verdict // for a part that a shadow contests
}

// TrialCounts counts all parts of a trial, and says nothing of their labels.
func (s *Store) TrialCounts(ctx context.Context, trial string) ([]TrialCell, error) {
	return all[TrialCell](ctx, s.db, `SELECT station, lot, candidate, verdict, probability, n, 'undrawn' AS basis FROM trial_counts WHERE trial = ?`, trial)
}

// TrialDraws counts those of them that are due a label. A part that a shadow contests is drawn for certain.
func (s *Store) TrialDraws(ctx context.Context, trial string) ([]TrialCell, error) {
	return all[TrialCell](ctx, s.db, `SELECT station, lot, candidate, shadow, verdict, probability, basis, label, COUNT(*) AS n FROM (
		SELECT i.station, i.lot, p.candidate, p.shadow, i.verdict, i.label,
			CASE WHEN p.shadow = '' THEN i.probability ELSE 1.0 END AS probability,
			CASE WHEN i.basis <> 'undrawn' THEN i.basis
				WHEN EXISTS (SELECT 1 FROM labels l WHERE l.station = i.station AND l.inspection = i.id AND l.source = ? AND NOT l.undone) THEN 'in_turn'
				ELSE 'drawn' END AS basis
		FROM trial_parts p JOIN inspections i ON i.station = p.station AND i.id = p.inspection WHERE p.trial = ?
	) AS draws GROUP BY station, lot, candidate, shadow, verdict, probability, basis, label`, FromQueue, trial)
}
