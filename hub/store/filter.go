package store

import (
	"time"

	"andon/internal/core"
)

// Filter selects inspections. What is left empty selects all.
type Filter struct {
	// From and To are widened to whole hours, by which inspections are counted. To is not included.
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	Station string    `json:"station,omitempty"`
	Rule    string    `json:"rule,omitempty"`
	// Model needs Station and Rule.
	Model      core.ModelHash `json:"model,omitempty"`
	SKU        string         `json:"sku,omitempty"`
	Shift      string         `json:"shift,omitempty"`
	Lot        string         `json:"lot,omitempty"`
	Part       string         `json:"part,omitempty"` // Cells and Steps, which read the tallies, do not heed it
	Verdict    core.Verdict   `json:"verdict,omitempty"`
	Label      core.Label     `json:"label,omitempty"`
	Flagged    bool           `json:"flagged,omitempty"` // review or reject
	Overridden bool           `json:"overridden,omitempty"`
	Disputed   bool           `json:"disputed,omitempty"`
	Framed     bool           `json:"has_frame,omitempty"`
	Unframed   bool           `json:"lacks_frame,omitempty"`
}

// A record's time must lie between these.
var (
	Earliest = time.Unix(0, 0).UTC()
	Latest   = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
)

func (f Filter) period() (from, to time.Time) {
	if from, to = f.From, f.To; from.IsZero() {
		from = Earliest
	}
	if to.IsZero() {
		to = Latest
	}
	return from.Truncate(time.Hour), to.Add(time.Hour - 1).Truncate(time.Hour)
}

// shared holds the conditions that read the same on inspections and on their tallies. They are
// written as expressions, which no index serves: time, lot or part always narrow far more, and a
// planner without statistics would rather walk all of a station's rows.
func (f Filter) shared() (w where) {
	w.is("station || ''", f.Station)
	w.is("rule || ''", f.Rule)
	w.is("sku", f.SKU)
	w.is("shift", f.Shift)
	w.is("verdict || ''", string(f.Verdict))
	w.is("label || ''", string(f.Label))
	if f.Model != "" {
		w.and("series = ?", seriesOf(f.Station, f.Rule, f.Model))
	}
	if f.Flagged {
		w.and("verdict <> 'pass' AND verdict <> 'error'")
	}
	if f.Overridden {
		w.and("verdict || label IN ('passdefect', 'rejectgood')")
	}
	if f.Disputed {
		w.and("disputed")
	}
	if f.Unframed {
		w.and("NOT framed")
	}
	if f.Framed {
		w.and("framed")
	}
	return w
}

func (f Filter) inspections() where {
	w := f.shared()
	if from, to := f.period(); !f.From.IsZero() || !f.To.IsZero() {
		w.and("time >= ? AND time < ?", from.UnixMilli(), to.UnixMilli())
	}
	// The tests for emptiness let the planner use the partial indexes.
	if f.Lot != "" {
		w.and("lot <> '' AND lot = ?", f.Lot)
	}
	if f.Part != "" {
		w.and("part <> '' AND part = ?", f.Part)
	}
	return w
}
