// Package models takes a rule from its labels to a better model on its stations: it retrains or
// takes an upload, compares the result with what runs on a sign-off set, and rolls it out.
package models

import (
	"context"
	"log/slog"
	"sync"

	"andon/hub/store"
	"andon/internal/mqtt"
)

// Options are what a Workshop stands on.
type Options struct {
	Store  *store.Store
	Broker mqtt.Broker
	// Backbone is a file, or Builtin. Empty means the default one if it has been downloaded, and else Builtin.
	Backbone string
	Log      *slog.Logger
}

// Workshop runs its jobs in the background. All that it knows is in the store, which others may share.
type Workshop struct {
	Options
	candidates *runner[Candidate]
	rollouts   *runner[Rollout]
	// bench lets one job at a time teach or score, and easel one request paint, so that the hub stays quick.
	bench, easel turns

	alive   context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
}

// Open checks the backbone, so that a wrong one is known before anyone needs it. The caller must Close the workshop.
func Open(options Options) (*Workshop, error) {
	w := &Workshop{Options: options, bench: make(turns, 1), easel: make(turns, 1)}
	w.candidates, w.rollouts = newRunner(w, "candidate", (*Candidate).job), newRunner(w, "rollout", (*Rollout).job)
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

type turns chan struct{}

func (t turns) take(ctx context.Context, work func() error) error {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
