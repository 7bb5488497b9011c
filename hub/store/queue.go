package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"andon/internal/core"
)

// Lease is how long frames stay with a reviewer who asks for no more.
const Lease = 5 * time.Minute

// Waiting is the length of a rule's queue.
type Waiting struct {
	RuleRef
	Frames int64 `json:"frames"`
	Audits int64 `json:"audits"` // among them
}

// Waiting lists the rules that have frames in the queue.
func (s *Store) Waiting(ctx context.Context) ([]Waiting, error) {
	return all[Waiting](ctx, s.db, `SELECT station, rule, COUNT(*) AS frames, SUM(CASE WHEN audit THEN 1 ELSE 0 END) AS audits FROM queue GROUP BY rule, station ORDER BY rule, station`)
}

// Claim returns frames that nobody else will be given during the lease: all that holder has
// already, then new ones until there are n. Empty fields of only match any. With n at 0 it gives all back.
//
// A coin decides between an audit and a review each time. So no backlog of reviews can starve the
// audits, and a frame's place tells nothing of its verdict.
func (s *Store) Claim(ctx context.Context, holder string, only RuleRef, n int) (claimed []Inspection, err error) {
	err = s.write(ctx, batched(ctx, func(b *batch) error {
		mine := only.where()
		mine.and("holder <> '' AND holder = ?", holder)
		refs, err := all[Ref](ctx, b.tx, `SELECT station, inspection AS id FROM queue`+mine.String(), mine.args...)
		if err != nil {
			return err
		} else if n == 0 {
			refs = nil
		}
		rand.Shuffle(len(refs), func(i, j int) { refs[i], refs[j] = refs[j], refs[i] })
		if refs, err = b.topUp(refs, holder, only, n); err != nil {
			return err
		}
		if err := b.run(`UPDATE queue SET holder = '', held_until = 0 WHERE holder <> '' AND holder = ?`, holder); err != nil {
			return err
		}
		for _, ref := range refs {
			held, err := b.hold(ref, holder)
			if held {
				var inspection Inspection
				inspection, err = inspectionOf(ctx, b.tx, ref)
				claimed = append(claimed, inspection)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
	return claimed, err
}

func (r RuleRef) where() (w where) {
	w.is("station", r.Station)
	w.is("rule", r.Rule)
	return w
}

func (b *batch) topUp(refs []Ref, holder string, only RuleRef, n int) (_ []Ref, err error) {
	var lanes [2][]Ref
	for lane := range lanes {
		w := only.where()
		w.and("audit = ? AND held_until <= ? AND holder <> ?", lane == 1, b.now, holder)
		if lanes[lane], err = all[Ref](b.ctx, b.tx, `SELECT station, inspection AS id FROM queue`+w.String()+` ORDER BY place LIMIT ?`, append(w.args, max(n-len(refs), 0))...); err != nil {
			return nil, err
		}
	}
	for len(refs) < n && len(lanes[0])+len(lanes[1]) > 0 {
		if lane := &lanes[rand.IntN(2)]; len(*lane) > 0 {
			refs, *lane = append(refs, (*lane)[0]), (*lane)[1:]
		}
	}
	return refs, nil
}

// hold leaves a frame with whoever has it.
func (b *batch) hold(ref Ref, holder string) (bool, error) {
	if holder == "" {
		return false, nil
	}
	held, err := exec(b.ctx, b.tx, `UPDATE queue SET holder = ?, held_until = ? WHERE station = ? AND inspection = ? AND held_until <= ?`,
		holder, At(b.now.Add(Lease)), ref.Station, ref.ID, b.now)
	return held > 0, err
}

// Holds reports whether the queue gave the frame to holder, and to nobody since.
func (s *Store) Holds(ctx context.Context, holder string, ref Ref) (bool, error) {
	return one[bool](ctx, s.db, `SELECT COUNT(*) > 0 FROM queue WHERE station = ? AND inspection = ? AND holder = ?`, ref.Station, ref.ID, holder)
}

// KnownGood finds another part of the same rule and SKU that a person last called good, or nil.
func (s *Store) KnownGood(ctx context.Context, like Inspection) (*Ref, error) {
	ref, err := one[Ref](ctx, s.db, `SELECT station, id FROM inspections WHERE label = '`+string(core.Good)+`' AND framed AND NOT disputed
		AND station = ? AND rule = ? AND sku = ? AND id <> ? ORDER BY time DESC LIMIT 1`, like.Station, like.Rule, like.SKU, like.ID)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &ref, err
}

// QueueLength counts the frames that wait. Empty fields of only match any.
func (s *Store) QueueLength(ctx context.Context, only RuleRef) (int64, error) {
	w := only.where()
	return one[int64](ctx, s.db, `SELECT COUNT(*) FROM queue`+w.String(), w.args...)
}
