package store

import (
	"context"
	"time"

	"andon/hub/estimate"
	"andon/internal/core"
)

// Order is how a search is sorted. Both begin with the highest.
type Order string

// The orders.
const (
	ByTime  Order = "time"
	ByScore Order = "score" // only within a lot or a part
)

// Search returns up to n inspections, after leaving out the first skip.
func (s *Store) Search(ctx context.Context, f Filter, order Order, skip int64, n int) ([]Inspection, error) {
	switch {
	case order != ByTime && order != ByScore:
		return nil, core.Invalidf("the order %.40q is neither %s nor %s", string(order), ByTime, ByScore)
	case f.Part == "" && order == ByTime:
		return s.walk(ctx, f, skip, n)
	case f.Part == "" && f.Lot == "":
		return nil, core.Invalidf("only a lot can be sorted by score; name one")
	}
	w := f.inspections()
	return all[Inspection](ctx, s.db, `SELECT * FROM inspections`+w.String()+` ORDER BY `+string(order)+` DESC NULLS LAST, id LIMIT ? OFFSET ?`, append(w.args, n, skip)...)
}

// walk asks the tallies which hours hold a match, and reads only those. So no combination of
// filters needs an index of its own, and a rare match costs no scan.
func (s *Store) walk(ctx context.Context, f Filter, skip int64, n int) ([]Inspection, error) {
	from, to := f.period()
	w := f.talliesBy(1, from, to)
	hours, err := all[struct {
		Start int64
		N     int64
	}](ctx, s.db, `SELECT start, SUM(n) AS n FROM tallies`+w.String()+` GROUP BY start ORDER BY start DESC LIMIT ?`, append(w.args, skip+int64(n))...)
	found := []Inspection{}
	for _, hour := range hours {
		if err != nil || len(found) == n {
			break
		}
		if skip >= hour.N {
			skip -= hour.N
			continue
		}
		w := f.shared()
		w.and("time >= ? AND time < ?", hour.Start, hour.Start+time.Hour.Milliseconds())
		w.is("lot", f.Lot)
		var some []Inspection
		some, err = all[Inspection](ctx, s.db, `SELECT * FROM inspections`+w.String()+` ORDER BY time DESC, station DESC, rule DESC, verdict DESC, id DESC LIMIT ? OFFSET ?`,
			append(w.args, min(int64(n-len(found)), hour.N-skip), skip)...)
		found, skip = append(found, some...), 0
	}
	return found, err
}

// Labelled is a labelled score, with what thresholds can depend on.
type Labelled struct {
	estimate.Cell
	Time                             int64
	Score                            float64
	Class, Lot, SKU, Shift, Supplier string
}

// Labelled returns the drawn and labelled scores of the filter's station, rule, model and period.
func (s *Store) Labelled(ctx context.Context, f Filter) (found []Labelled, err error) {
	from, to := f.period()
	rows, err := s.db.QueryContext(context.WithoutCancel(ctx), s.db.Rebind(`SELECT time, label = 'defect', basis, verdict, probability, score, class, lot, sku, shift, supplier
		FROM inspections WHERE label <> '' AND label <> 'unsure' AND basis <> 'undrawn' AND score IS NOT NULL AND series = ? AND time >= ? AND time < ? ORDER BY time`),
		seriesOf(f.Station, f.Rule, f.Model), from.UnixMilli(), to.UnixMilli())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() { // by hand, since there can be very many
		l, defect := Labelled{Label: core.Good, N: 1}, false
		if err := rows.Scan(&l.Time, &defect, (*string)(&l.Basis), (*string)(&l.Verdict), &l.Probability, &l.Score, &l.Class, &l.Lot, &l.SKU, &l.Shift, &l.Supplier); err != nil {
			return nil, err
		}
		if defect {
			l.Label = core.Defect
		}
		found = append(found, l)
	}
	return found, rows.Err()
}

// ScoresBetween counts the scores from low up to, but without, high. Of the filter it heeds the
// station, the rule and the model. Its period is whole days in UTC.
func (s *Store) ScoresBetween(ctx context.Context, f Filter, low, high core.Score) (total int64, err error) {
	for start := f.From.Truncate(day); start.Before(f.To) && err == nil; start = start.Add(day) {
		var n int64
		n, err = one[int64](ctx, s.db, `SELECT COUNT(*) FROM inspections WHERE series = ? AND day = ? AND score >= ? AND score < ?`,
			seriesOf(f.Station, f.Rule, f.Model), start.UnixMilli()/dayMilliseconds, low, high)
		total += n
	}
	return total, err
}

// FalseAlarms sums what was recorded about the rejects of each rule that were labelled good.
func (s *Store) FalseAlarms(ctx context.Context, f Filter) (map[RuleRef][]estimate.Handling, error) {
	w := f.inspections()
	w.and(`verdict = 'reject' AND label = 'good'`)
	rows, err := all[struct {
		RuleRef
		estimate.Handling
	}](ctx, s.db, `SELECT station, rule, disposition, paid IS NOT NULL AS billed, COUNT(*) AS n, SUM(seconds) AS seconds, COALESCE(SUM(paid), 0) AS paid
		FROM inspections`+w.String()+` GROUP BY 1, 2, 3, 4`, w.args...)
	handled := map[RuleRef][]estimate.Handling{}
	for _, row := range rows {
		handled[row.RuleRef] = append(handled[row.RuleRef], row.Handling)
	}
	return handled, err
}
