package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
)

// JobLease is how long a job counts as being worked on after its last Beat.
const JobLease = time.Minute

// Jobs keeps work of one kind as JSON, by id. One replica does a job, and any can follow or cancel it.
type Jobs[T any] struct {
	Store *Store
	Kind  string // a noun, for messages too
}

// Progress is a stage in a word, and how much of it is done.
type Progress struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// KeptJob has a Progress while some replica works on it.
type KeptJob[T any] struct {
	Job      T
	Progress *Progress
}

const saveJob = `INSERT INTO jobs (kind, id, time, body, beat, stage) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (kind, id)
	DO UPDATE SET body = excluded.body, beat = excluded.beat, stage = excluded.stage, done = 0, total = 0, cancelled = FALSE`

// Save adds or replaces a job, and ends the work on it.
func (j Jobs[T]) Save(ctx context.Context, id string, job T) error {
	body, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return j.Store.write(ctx, func(tx *sqlx.Tx) error {
		return run(ctx, tx, saveJob, j.Kind, id, At(time.Now()), string(body), Time{}, "")
	})
}

// Begin saves a job as the caller's to work on. It reports false, and does nothing, while it is another's.
func (j Jobs[T]) Begin(ctx context.Context, id string, job T, stage string, now time.Time) (begun bool, err error) {
	body, err := json.Marshal(job)
	if err != nil {
		return false, err
	}
	err = j.Store.write(ctx, func(tx *sqlx.Tx) error {
		changed, err := exec(ctx, tx, saveJob+` WHERE jobs.beat < ?`, j.Kind, id, At(now), string(body), At(now), stage, At(now.Add(-JobLease)))
		begun = changed > 0
		return err
	})
	return begun, err
}

// Beat renews the lease, and reports whether the job has been cancelled.
func (j Jobs[T]) Beat(ctx context.Context, id string, p Progress) (cancelled bool, err error) {
	err = j.Store.write(ctx, func(tx *sqlx.Tx) error {
		changed, err := exec(ctx, tx, `UPDATE jobs SET beat = ?, stage = ?, done = ?, total = ? WHERE kind = ? AND id = ? AND NOT cancelled`,
			At(time.Now()), p.Stage, p.Done, p.Total, j.Kind, id)
		cancelled = changed == 0
		return err
	})
	return cancelled && err == nil, err
}

// Cancel tells whoever works on a job, at their next Beat.
func (j Jobs[T]) Cancel(ctx context.Context, id string) error {
	return j.Store.write(ctx, func(tx *sqlx.Tx) error {
		return run(ctx, tx, `UPDATE jobs SET cancelled = TRUE WHERE kind = ? AND id = ?`, j.Kind, id)
	})
}

// Find returns one, or ErrNotFound.
func (j Jobs[T]) Find(ctx context.Context, id string) (KeptJob[T], error) {
	found, err := j.read(ctx, `kind = ? AND id = ?`, j.Kind, id)
	if err != nil {
		return KeptJob[T]{}, err
	} else if len(found) == 0 {
		return KeptJob[T]{}, fmt.Errorf("%s %.80q: %w", j.Kind, id, ErrNotFound)
	}
	return found[0], nil
}

// Newest lists the last 200, the newest first.
func (j Jobs[T]) Newest(ctx context.Context) ([]KeptJob[T], error) {
	return j.read(ctx, `kind = ? ORDER BY time DESC, id LIMIT 200`, j.Kind)
}

func (j Jobs[T]) read(ctx context.Context, condition string, args ...any) ([]KeptJob[T], error) {
	rows, err := all[struct {
		Body string
		Beat Time
		Progress
	}](ctx, j.Store.db, `SELECT body, beat, stage, done, total FROM jobs WHERE `+condition, args...)
	jobs := make([]KeptJob[T], len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		if err = json.Unmarshal([]byte(rows[i].Body), &jobs[i].Job); time.Since(rows[i].Beat.Time) <= JobLease {
			jobs[i].Progress = &rows[i].Progress
		}
	}
	return jobs, err
}
