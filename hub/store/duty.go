package store

import (
	"context"
	"math"

	"golang.org/x/sync/semaphore"
)

// Duty is work that one holder does at a time, among all replicas.
type Duty int32

// The duties. Replicas know them by their numbers.
const (
	Couriering Duty = iota
	// ChangingAccess spans a check of who may do what, and the change that it allows.
	ChangingAccess
	pruning
	migrating
	// shelving keeps retention from removing a picture between its file and its row being written.
	shelving
	duties
)

// turns settle it within a process first, so that only one of its callers ties up a connection.
type turns [duties]*semaphore.Weighted

const everyShare = math.MaxInt32

func newTurns() (t turns) {
	for duty := range t {
		t[duty] = semaphore.NewWeighted(everyShare)
	}
	return t
}

// Hold waits for a duty. held ends with ctx, or if the duty is lost with the database's connection.
// A holder that dies gives it up at once, and one that freezes after ten seconds.
func (s *Store) Hold(ctx context.Context, duty Duty) (held context.Context, release func(), err error) {
	return s.hold(ctx, duty, everyShare)
}

func (s *Store) hold(ctx context.Context, duty Duty, shares int64) (context.Context, func(), error) {
	if err := s.turns[duty].Acquire(ctx, shares); err != nil {
		return nil, nil, err
	}
	held, release, err := s.engine.hold(ctx, duty, shares < everyShare)
	if err != nil {
		s.turns[duty].Release(shares)
		return nil, nil, err
	}
	return held, func() { release(); s.turns[duty].Release(shares) }, nil
}
