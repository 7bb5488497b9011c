package teach

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Progress says how far a stage has come.
type Progress struct {
	Stage       Stage
	Done, Total int
}

// Stage is a part of the work, in a word for people.
type Stage string

// The stages, in their order.
const (
	Reading  Stage = "reading"
	Looking  Stage = "looking"
	Learning Stage = "learning"
	Checking Stage = "checking"
)

// begin announces a stage, and returns the function to call after each of its steps.
func (t *teacher) begin(stage Stage, total int) (done func()) {
	if t.Progress == nil {
		return func() {}
	}
	var turn sync.Mutex
	progress := Progress{Stage: stage, Total: total}
	t.Progress(progress)
	return func() {
		turn.Lock()
		defer turn.Unlock()
		progress.Done++
		t.Progress(progress)
	}
}

// each is a stage of n steps that do not depend on one another.
func (t *teacher) each(ctx context.Context, stage Stage, n int, step func(i int) error) error {
	done := t.begin(stage, n)
	return inParallel(ctx, n, func(i int) error {
		defer done()
		return step(i)
	})
}

func inParallel(ctx context.Context, n int, step func(i int) error) error {
	// Each step may hold a whole picture, so more at once would cost more memory than time is worth.
	const most = 8
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(min(most, runtime.GOMAXPROCS(0)))
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return step(i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
