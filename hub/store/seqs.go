package store

import (
	"cmp"
	"context"
	"slices"
)

// span is a run of seqs, both ends included.
type span struct {
	First int64 `db:"first_seq"`
	Last  int64 `db:"last_seq"`
}

type seqSet struct {
	station, epoch string
	withLost       bool
}

// seqs are what a batch adds to each set. Sets, unlike counts, stay right when a cloned station
// repeats a seq, or a loss covers one that did arrive.
type seqs map[seqSet][]span

func (s seqs) add(r parsed) {
	held, explained := seqSet{r.Station, clean(r.Epoch), false}, seqSet{r.Station, clean(r.Epoch), true}
	if r.Seq > 0 {
		own := span{int64(r.Seq), int64(r.Seq)}
		s[held], s[explained] = append(s[held], own), append(s[explained], own)
	}
	if r.loss != nil {
		for _, lost := range r.loss.Ranges {
			if lost[1] > 0 {
				s[explained] = append(s[explained], span{max(int64(lost[0]), 1), int64(lost[1])})
			}
		}
	}
}

func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.First, b.First) })
	for _, s := range spans {
		if n := len(merged) - 1; n >= 0 && s.First <= merged[n].Last+1 {
			merged[n].Last = max(merged[n].Last, s.Last)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// takeTouched removes the stored spans that new ones touch: those that end within one, and perhaps the next.
const takeTouched = `WITH k (station, epoch, with_lost, low, high) AS (VALUES ROWS)
	DELETE FROM spans WHERE (station, epoch, with_lost, last_seq) IN (
		SELECT s.station, s.epoch, s.with_lost, s.last_seq FROM k CROSS JOIN spans AS s
		WHERE s.station = k.station AND s.epoch = k.epoch AND s.with_lost = k.with_lost AND s.first_seq <= k.high + 1
		AND s.last_seq >= k.low - 1 AND s.last_seq <= COALESCE((SELECT n.last_seq FROM spans AS n
			WHERE n.station = k.station AND n.epoch = k.epoch AND n.with_lost = k.with_lost AND n.last_seq > k.high ORDER BY n.last_seq LIMIT 1), k.high))
	RETURNING station, epoch, with_lost, first_seq, last_seq`

func (s seqs) write(b *batch) error {
	touched, err := bulk[struct {
		Station, Epoch string
		WithLost       bool `db:"with_lost"`
		span
	}](b.ctx, b.tx, takeTouched, `?, ?, `+boolean+`, `+bigint+`, `+bigint, s.rows())
	if err != nil {
		return err
	}
	for _, t := range touched {
		set := seqSet{t.Station, t.Epoch, t.WithLost}
		s[set] = append(s[set], t.span)
	}
	return runBulk(b.ctx, b.tx, `INSERT INTO spans VALUES ROWS`, marks(5), s.rows())
}

func (s seqs) rows() (rows [][]any) {
	for set, spans := range s {
		for _, merged := range merge(spans) {
			rows = append(rows, []any{set.station, set.epoch, set.withLost, merged.First, merged.Last})
		}
	}
	return rows
}

// Ledger says what became of the seqs of one epoch, from 1 to the highest that the hub has heard of.
type Ledger struct {
	Station  string `json:"-"`
	Epoch    string `json:"epoch"`
	Received int64  `json:"received"`
	Lost     int64  `json:"lost"`    // as the station reported
	Missing  int64  `json:"missing"` // neither received nor reported lost; they may be on their way
}

// Ledgers has one for each epoch of each station.
func (s *Store) Ledgers(ctx context.Context) ([]Ledger, error) {
	return all[Ledger](ctx, s.db, `SELECT station, epoch, received, explained - received AS lost, highest - explained AS missing FROM (
		SELECT station, epoch, MAX(last_seq) AS highest,
			SUM(CASE WHEN with_lost THEN 0 ELSE last_seq - first_seq + 1 END) AS received,
			SUM(CASE WHEN with_lost THEN last_seq - first_seq + 1 ELSE 0 END) AS explained
		FROM spans GROUP BY station, epoch) AS sums ORDER BY station, epoch`)
}

// Gaps returns the first n runs of missing seqs, each as its first and its last.
func (s *Store) Gaps(ctx context.Context, of Ledger, n int) ([][2]int64, error) {
	spans, err := all[span](ctx, s.db, `SELECT first_seq, last_seq FROM spans WHERE station = ? AND epoch = ? AND with_lost = TRUE ORDER BY last_seq LIMIT ?`, of.Station, of.Epoch, n+1)
	gaps, next := [][2]int64{}, int64(1)
	for _, s := range spans {
		if s.First > next && len(gaps) < n {
			gaps = append(gaps, [2]int64{next, s.First - 1})
		}
		next = s.Last + 1
	}
	return gaps, err
}
