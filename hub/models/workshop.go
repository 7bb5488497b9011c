// Package models takes a rule from its labels to a better model on its stations: it retrains or
// takes an upload, compares the result with what runs on a sign-off set, and rolls it out.
package models

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"andon/hub/store"
	"andon/internal/mqtt"
)

// Options are what a Workshop stands on.
type Options struct {
	Store  *store.Store
	Data   string // the hub's folder
	Broker mqtt.Broker
	// Backbone is a file, or Builtin. Empty means the default one if it has been downloaded, and else Builtin.
	Backbone string
	Log      *slog.Logger
}

// Workshop runs its jobs in the background, and keeps them in the store.
type Workshop struct {
	Options
	candidates store.Jobs[Candidate]
	rollouts   store.Jobs[Rollout]
	// bench lets one job at a time teach or score, so that the hub stays quick.
	bench chan struct{}

	alive   context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	mu      sync.Mutex
	live    map[string]*task
}

// State is how far a job has come.
type State string

// The states.
const (
	Working   State = "working"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Job is what candidates and rollouts share.
type Job struct {
	ID     string     `json:"id"`
	Time   store.Time `json:"time"`
	Author string     `json:"by"`
	State  State      `json:"state"`
	Error  string     `json:"error,omitempty"`
	// Progress is set while it works.
	Progress *Progress `json:"progress,omitempty"`
}

// Progress is a stage in a word, and how much of it is done.
type Progress struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

type task struct {
	progress Progress
	cancel   context.CancelCauseFunc
}

var (
	errCancelled = errors.New("it was cancelled")
	errStopped   = errors.New("the hub stopped meanwhile; start it again")
)

// Open checks the backbone, so that a wrong one is known before anyone needs it. The caller must Close the workshop.
func Open(options Options) (*Workshop, error) {
	w := &Workshop{
		Options: options, bench: make(chan struct{}, 1), live: map[string]*task{},
		candidates: store.Jobs[Candidate]{Store: options.Store, Kind: "candidate"}, rollouts: store.Jobs[Rollout]{Store: options.Store, Kind: "rollout"},
	}
	if options.Backbone != "" {
		if _, _, err := w.backbone(); err != nil {
			return nil, err
		}
	}
	w.alive, w.stop = context.WithCancelCause(context.Background())
	return w, nil
}

// Close stops the jobs, and waits for them.
func (w *Workshop) Close() {
	w.stop(errStopped)
	w.running.Wait()
}

// Cancel stops a candidate's or a rollout's work, if it is still going on.
func (w *Workshop) Cancel(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t := w.live[id]; t != nil {
		t.cancel(errCancelled)
	}
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// start saves a job as working, and again when work has ended. Only work may touch the job afterwards.
func (w *Workshop) start(job *Job, save func(context.Context) error, work func(context.Context, func(Progress)) error) error {
	ctx, cancel := context.WithCancelCause(w.alive)
	t, id := &task{Progress{Stage: "waiting"}, cancel}, job.ID
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.live[id] != nil {
		cancel(nil)
		return nil
	}
	job.State, job.Error = Working, ""
	if err := save(ctx); err != nil {
		cancel(nil)
		return err
	}
	w.live[id] = t
	w.running.Go(func() {
		defer cancel(nil)
		job.end(ctx, work(ctx, func(p Progress) {
			w.mu.Lock()
			defer w.mu.Unlock()
			t.progress = p
		}))
		w.mu.Lock()
		defer w.mu.Unlock()
		if err := save(context.WithoutCancel(ctx)); err != nil {
			w.Log.Error("the outcome of a job could not be stored", "job", id, "cause", err)
		}
		delete(w.live, id)
	})
	return nil
}

func (j *Job) end(ctx context.Context, err error) {
	switch cause := context.Cause(ctx); {
	case err == nil:
		j.State = Done
	case errors.Is(cause, errCancelled):
		j.State = Cancelled
	case cause != nil:
		j.State, j.Error = Failed, cause.Error()
	default:
		j.State, j.Error = Failed, err.Error()
	}
}

// refresh needs mu, held since before the job was read. A job that is stored as working and is not
// running was cut off by a crash.
func (w *Workshop) refresh(job *Job) {
	if t := w.live[job.ID]; t != nil {
		job.Progress = new(t.progress)
	} else if job.State == Working {
		job.State, job.Error = Failed, errStopped.Error()
	}
}

func find[T any](ctx context.Context, w *Workshop, in store.Jobs[T], id string, job func(*T) *Job) (T, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	found, err := in.Find(ctx, id)
	w.refresh(job(&found))
	return found, err
}

func list[T any](ctx context.Context, w *Workshop, in store.Jobs[T], job func(*T) *Job) ([]T, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	found, err := in.Newest(ctx)
	for i := range found {
		w.refresh(job(&found[i]))
	}
	return found, err
}
