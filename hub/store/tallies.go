package store

import (
	"context"
	"slices"
	"time"

	"andon/hub/estimate"
	"andon/internal/core"
)

type tallyKey struct {
	lot              string
	hours, start     int64
	station, rule    string
	series           int64
	sku, shift       string
	verdict          core.Verdict
	probability      float64
	basis            estimate.Basis
	label            core.Label
	framed, disputed bool
}

const day = 24 * time.Hour

func (b *batch) count(i Inspection, n int64) {
	for _, lot := range slices.Compact([]string{"", i.Lot}) {
		for _, span := range []time.Duration{time.Hour, day} {
			b.tallies[tallyKey{
				lot, int64(span / time.Hour), i.Time.Truncate(span).UnixMilli(), i.Station, i.Rule, i.Series,
				i.SKU, i.Shift, i.Verdict, i.Probability, i.Basis, i.Label, i.Framed, i.Disputed,
			}] += n
		}
	}
}

const tallyColumns = `lot, hours, start, station, rule, series, sku, shift, verdict, probability, basis, label, framed, disputed`

func (b *batch) flushTallies() error {
	var changed, lowered [][]any
	for k, n := range b.tallies {
		row := []any{k.lot, k.hours, k.start, k.station, k.rule, k.series, k.sku, k.shift, k.verdict, k.probability, k.basis, k.label, k.framed, k.disputed, n}
		if n != 0 {
			changed = append(changed, row)
		}
		if n < 0 {
			lowered = append(lowered, row[:14])
		}
	}
	err := runBulk(b.ctx, b.tx, `INSERT INTO tallies VALUES ROWS ON CONFLICT (`+tallyColumns+`) DO UPDATE SET n = tallies.n + excluded.n`, marks(15), changed)
	if err != nil {
		return err
	}
	const key = `?, ` + bigint + `, ` + bigint + `, ?, ?, ` + bigint + `, ?, ?, ?, CAST(? AS DOUBLE PRECISION), ?, ?, ` + boolean + `, ` + boolean
	return runBulk(b.ctx, b.tx, `WITH k AS (VALUES ROWS) DELETE FROM tallies WHERE (`+tallyColumns+`) IN (SELECT * FROM k) AND n = 0`, key, lowered)
}

// tallies is a subquery for the rows that the filter selects: whole days by the day, and the hours
// at either end by the hour.
func (f Filter) tallies() (query string, args []any) {
	from, to := f.period()
	firstDay, lastDay := from.Add(day-1).Truncate(day), to.Truncate(day)
	if lastDay.Before(firstDay) {
		firstDay, lastDay = to, to
	}
	for n, part := range []where{f.talliesBy(1, from, firstDay), f.talliesBy(24, firstDay, lastDay), f.talliesBy(1, lastDay, to)} {
		if n > 0 {
			query += " UNION ALL "
		}
		query, args = query+`SELECT * FROM tallies`+part.String(), append(args, part.args...)
	}
	return "(" + query + ") AS t", args
}

func (f Filter) talliesBy(hours int, from, to time.Time) where {
	w := f.shared()
	w.and("lot = ? AND hours = ? AND start >= ? AND start < ?", f.Lot, hours, from.UnixMilli(), to.UnixMilli())
	return w
}

// RuleRef names one rule of one station.
type RuleRef struct {
	Station string `json:"station"`
	Rule    string `json:"rule"`
}

// Cells counts the inspections of each rule.
func (s *Store) Cells(ctx context.Context, f Filter) (map[RuleRef][]estimate.Cell, error) {
	type row struct {
		RuleRef
		estimate.Cell
	}
	const groups = `station, rule, verdict, probability, basis, label`
	tallies, args := f.tallies()
	rows, err := all[row](ctx, s.db, `SELECT `+groups+`, SUM(n) AS n FROM `+tallies+` GROUP BY `+groups+` ORDER BY `+groups, args...)
	cells := map[RuleRef][]estimate.Cell{}
	for _, r := range rows {
		cells[r.RuleRef] = append(cells[r.RuleRef], r.Cell)
	}
	return cells, err
}

// Count is the number of inspections that the filter selects, with those that retention has removed.
func (s *Store) Count(ctx context.Context, f Filter) (int64, error) {
	if f.Part != "" {
		w := f.inspections()
		return one[int64](ctx, s.db, `SELECT COUNT(*) FROM inspections`+w.String(), w.args...)
	}
	tallies, args := f.tallies()
	return one[int64](ctx, s.db, `SELECT COALESCE(SUM(n), 0) FROM `+tallies, args...)
}

// Step is one hour or one day of a rule.
type Step struct {
	RuleRef `json:"-"`
	Start   Time  `json:"start"`
	Parts   int64 `json:"inspections"`
	Flagged int64 `json:"flagged"` // all but passes
}

// Steps returns the hours, or the days in UTC, in which there were inspections, the earliest first.
func (s *Store) Steps(ctx context.Context, f Filter, step time.Duration) ([]Step, error) {
	from, to := f.period()
	w := f.talliesBy(int(step/time.Hour), from.Truncate(step), to)
	return all[Step](ctx, s.db, `SELECT station, rule, start, SUM(n) AS parts, SUM(CASE WHEN verdict = 'pass' THEN 0 ELSE n END) AS flagged
		FROM tallies`+w.String()+` GROUP BY start, station, rule ORDER BY start`, w.args...)
}

// Choices are the values that a filter can offer.
type Choices struct {
	SKUs   []string `json:"skus"`
	Shifts []string `json:"shifts"`
}

// Choices lists the SKUs and shifts of the filter's days, up to 500 of each.
func (s *Store) Choices(ctx context.Context, f Filter) (c Choices, err error) {
	from, to := f.period()
	w := Filter{}.talliesBy(24, from.Truncate(day), to)
	distinct := func(column string) ([]string, error) {
		return all[string](ctx, s.db, `SELECT DISTINCT `+column+` FROM tallies`+w.String()+` AND `+column+` <> '' ORDER BY 1 LIMIT 500`, w.args...)
	}
	if c.SKUs, err = distinct("sku"); err == nil {
		c.Shifts, err = distinct("shift")
	}
	return c, err
}
