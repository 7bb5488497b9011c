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
	held, explained := seqSet{r.Station, r.Epoch, false}, seqSet{r.Station, r.Epoch, true}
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

func (s seqs) write(b *batch) error {
	for set, spans := range s {
		for _, added := range merge(spans) {
			if err := b.addSpan(set, added); err != nil {
				return err
			}
		}
	}
	return nil
}

// addSpan swallows the stored spans that the new one touches: those that end within it, and perhaps the next.
func (b *batch) addSpan(set seqSet, s span) error {
	const ofSet = ` FROM spans WHERE station = ? AND epoch = ? AND with_lost = ? AND last_seq `
	key := func(more ...any) []any { return append([]any{set.station, set.epoch, set.withLost}, more...) }
	next, err := all[span](b.ctx, b.tx, `SELECT first_seq, last_seq`+ofSet+`> ? ORDER BY last_seq LIMIT 1`, key(s.Last)...)
	if err != nil {
		return err
	}
	if len(next) > 0 && next[0].First <= s.Last+1 {
		s.Last = next[0].Last
	}
	touched, err := all[int64](b.ctx, b.tx, `DELETE`+ofSet+`BETWEEN ? AND ? RETURNING first_seq`, key(s.First-1, s.Last)...)
	if err != nil {
		return err
	}
	return b.run(`INSERT INTO spans VALUES (?, ?, ?, ?, ?)`, key(slices.Min(append(touched, s.First)), s.Last)...)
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
