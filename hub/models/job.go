package models

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"andon/hub/store"
	"andon/internal/core"
)

// State is how far a job has come.
type State string

// The states.
const (
	Working   State = "working"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Progress is a stage in a word, and how much of it is done.
type Progress = store.Progress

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

func newJob(by string) Job {
	return Job{ID: strings.ToLower(rand.Text()[:10]), Time: store.At(time.Now()), Author: by}
}

var (
	errCancelled = errors.New("it was cancelled")
	errStopped   = errors.New("the hub stopped meanwhile; start it again")
)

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

const (
	// maxJobs is how many of one kind a hub has at work or waiting.
	maxJobs  = 20
	beatRate = time.Second / 2
	waiting  = "waiting"
)

// runner does the jobs of one kind.
type runner[T any] struct {
	workshop *Workshop
	kept     store.Jobs[T]
	job      func(*T) *Job
	slots    chan struct{}
}

func newRunner[T any](w *Workshop, kind string, job func(*T) *Job) *runner[T] {
	return &runner[T]{w, store.Jobs[T]{Store: w.Store, Kind: kind}, job, make(chan struct{}, maxJobs)}
}

// start saves a job as working, and again with what work has made of it. One that is being worked on is left alone.
func (r *runner[T]) start(ctx context.Context, subject T, work func(context.Context, *T, func(Progress)) error) (none T, err error) {
	select {
	case r.slots <- struct{}{}:
	default:
		return none, core.Invalidf("%d %ss are at work or waiting, which is the limit; wait for one, or cancel it", maxJobs, r.kept.Kind)
	}
	job := r.job(&subject)
	job.State, job.Error, job.Progress = Working, "", nil
	id := job.ID
	if begun, err := r.kept.Begin(ctx, id, subject, waiting, time.Now()); err != nil {
		<-r.slots
		return none, err
	} else if !begun {
		<-r.slots
		return r.find(ctx, id)
	}
	r.workshop.running.Go(func() {
		defer func() { <-r.slots }()
		r.run(&subject, work)
	})
	return r.find(ctx, id)
}

func (r *runner[T]) run(subject *T, work func(context.Context, *T, func(Progress)) error) {
	ctx, cancel := context.WithCancelCause(r.workshop.alive)
	defer cancel(nil)
	var progress atomic.Pointer[Progress]
	progress.Store(&Progress{Stage: waiting})
	id, ended, lasting := r.job(subject).ID, make(chan error), context.WithoutCancel(ctx)
	go func() { ended <- work(ctx, subject, func(p Progress) { progress.Store(&p) }) }()
	for beats := time.Tick(beatRate); ; {
		select {
		case <-beats:
			// A beat that fails is made up for by the next.
			if cancelled, _ := r.kept.Beat(lasting, id, *progress.Load()); cancelled {
				cancel(errCancelled)
			}
		case err := <-ended:
			r.job(subject).end(ctx, err)
			if err := r.kept.Save(lasting, id, *subject); err != nil {
				r.workshop.Log.Error("the outcome of a job could not be stored", "job", id, "cause", err)
			}
			return
		}
	}
}

// current takes a job that is stored as working, and that nobody works on, as cut off by a crash.
func (r *runner[T]) current(kept store.KeptJob[T]) T {
	job := r.job(&kept.Job)
	if job.Progress = kept.Progress; job.State == Working && job.Progress == nil {
		job.State, job.Error = Failed, errStopped.Error()
	}
	return kept.Job
}

func (r *runner[T]) find(ctx context.Context, id string) (T, error) {
	kept, err := r.kept.Find(ctx, id)
	return r.current(kept), err
}

func (r *runner[T]) list(ctx context.Context) ([]T, error) {
	kept, err := r.kept.Newest(ctx)
	all := make([]T, len(kept))
	for i := range kept {
		all[i] = r.current(kept[i])
	}
	return all, err
}

func (r *runner[T]) cancel(ctx context.Context, id string) (none T, err error) {
	if err := r.kept.Cancel(ctx, id); err != nil {
		return none, err
	}
	return r.find(ctx, id)
}
