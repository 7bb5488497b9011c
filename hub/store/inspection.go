package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/jmoiron/sqlx"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/internal/core"
)

// Ref names an inspection. The station is part of it, so that none can speak for another's.
type Ref struct {
	Station string `json:"station"`
	ID      string `json:"id"`
}

func (r Ref) key() []any { return []any{r.Station, r.ID} }

func (r Ref) station() string { return r.Station }

// Inspection is what the hub searches and counts of one. Store.Record has the rest.
type Inspection struct {
	Ref
	Time     Time           `json:"time"`
	Day      int64          `json:"-"`
	Series   int64          `json:"-"`
	Camera   string         `json:"camera"`
	Rule     string         `json:"rule"`
	Model    core.ModelHash `json:"model,omitempty"`
	Verdict  core.Verdict   `json:"verdict"`
	Score    *core.Score    `json:"score"`
	Class    string         `json:"class,omitempty"`
	Part     string         `json:"part,omitempty"`
	Lot      string         `json:"lot,omitempty"`
	SKU      string         `json:"sku,omitempty"`
	Shift    string         `json:"shift,omitempty"`
	Supplier string         `json:"supplier,omitempty"`

	core.Sample `json:"sample"`
	// Partial ones are known only from a label. Their time is the label's.
	Partial   bool `json:"partial,omitempty"`
	Simulated bool `json:"simulated,omitempty"`
	Framed    bool `json:"has_frame"`
	Standing
}

// Standing is what an inspection's labels come to.
type Standing struct {
	Label      core.Label `json:"label,omitempty"` // good, defect, Unsure or none
	LabelClass string     `json:"label_class,omitempty" db:"label_class"`
	// Disputed labels disagree and wait to be settled. Until then, Label is defect.
	Disputed    bool           `json:"disputed,omitempty"`
	Basis       estimate.Basis `json:"-"`
	Disposition string         `json:"disposition,omitempty"`
	Seconds     float64        `json:"seconds,omitempty"` // that the line spent on it
	Paid        *float64       `json:"paid,omitempty"`
}

const dayMilliseconds = 24 * 60 * 60 * 1000

func seriesOf(station, rule string, model core.ModelHash) int64 {
	sum := sha256.Sum256([]byte(station + "/" + rule + "/" + string(model)))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func newInspection(station string, record wire.Inspection) Inspection {
	i := Inspection{
		Ref: Ref{station, record.ID}, Time: At(record.Time), Day: record.Time.UnixMilli() / dayMilliseconds,
		Series: seriesOf(station, record.Rule, record.Model), Camera: record.Camera, Rule: record.Rule, Model: record.Model,
		Verdict: record.Verdict, Score: record.Score, Class: indexable(record.Class), Sample: record.Sample,
		Part: record.Context[core.Part], Lot: indexable(record.Context[core.Lot]), SKU: indexable(record.Context[core.SKU]),
		Shift: indexable(record.Context[core.Shift]), Supplier: indexable(record.Context[core.Supplier]),
	}
	i.Standing = standing(i.Sample, nil)
	return i
}

func inspectionOf(ctx context.Context, db sqlx.ExtContext, ref Ref) (Inspection, error) {
	return one[Inspection](ctx, db, `SELECT * FROM inspections WHERE station = ? AND id = ?`, ref.Station, ref.ID)
}

// Inspection finds one.
func (s *Store) Inspection(ctx context.Context, ref Ref) (Inspection, error) {
	return inspectionOf(ctx, s.db, ref)
}

// Record returns an inspection as its station sent it, or the zero value for a partial one.
func (s *Store) Record(ctx context.Context, ref Ref) (record wire.Inspection, err error) {
	body, err := one[[]byte](ctx, s.db, `SELECT body FROM records WHERE station = ? AND id = ? AND kind = 'inspection'`, ref.Station, ref.ID)
	if errors.Is(err, ErrNotFound) {
		return record, nil
	} else if err != nil {
		return record, err
	}
	return record, json.Unmarshal(body, &record)
}

// SimulatedUntil is the time of the last simulated inspection, or zero.
func (s *Store) SimulatedUntil(ctx context.Context) (Time, error) {
	return one[Time](ctx, s.db, `SELECT MAX(time) FROM inspections WHERE simulated`)
}
