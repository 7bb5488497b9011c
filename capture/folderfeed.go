package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"andon/capture/internal/folder"
	"andon/internal/core"
)

type folderFeed struct {
	*Camera
	watcher   *folder.Watcher
	grabs     grabs
	wake      wakeup
	arrears   arrears
	firstPoll time.Time // when the first that worked had ended
}

func newFolderFeed(c *Camera) *folderFeed { return &folderFeed{Camera: c, wake: newWakeup()} }

func (f *folderFeed) watchesChanged() { f.wake.raise() }

func (f *folderFeed) watchesExternal() bool {
	return slices.ContainsFunc(f.currentWatches(), func(w Watch) bool { return w.Trigger == core.OnExternal })
}

func (f *folderFeed) grab(ctx context.Context) (*Look, error) {
	if !f.watchesExternal() {
		return nil, errors.New("this folder has no rule with an external trigger")
	}
	asked := time.Now()
	look, err := f.grabs.await(ctx, f.ended, f.wake)
	if err != nil {
		f.arrears.timedOut()
		return nil, err
	}
	look.MaybeLate = f.arrears.doubts(asked, time.Now())
	return look, nil
}

func (f *folderFeed) run(ctx context.Context) {
	inspected, err := f.marks()
	for err != nil {
		if f.fail(err); f.spec.Once || !sleep(ctx, f.timing.folder.Damaged) {
			return
		}
		inspected, err = f.marks()
	}
	f.watcher = folder.NewWatcher(f.spec.Source, inspected, f.timing.folder, !f.spec.Once)
	defer f.watcher.Close()
	if f.spec.DeleteAfter {
		f.watcher.Leftover = f.deleteLeftover
	}
	if f.spec.Once {
		f.readOnce(ctx)
	} else {
		f.watch(ctx)
	}
	f.prune(true)
}

func (f *folderFeed) readOnce(ctx context.Context) {
	trouble := f.watcher.Poll()
	f.rise()
	for f.watcher.Pending() && len(f.unpromptedRules()) > 0 && ctx.Err() == nil {
		if !f.offerNext() {
			sleep(ctx, f.timing.folder.Settle/4)
		}
	}
	if trouble != nil {
		f.fail(trouble)
	}
}

func (f *folderFeed) watch(ctx context.Context) {
	for ctx.Err() == nil {
		var err error
		if f.onDisk(func() { err = f.watcher.Poll() }); err != nil {
			f.fail(err)
		} else {
			f.firstPoll = cmp.Or(f.firstPoll, time.Now())
			f.rise()
		}
		f.prune(false)
		if len(f.currentWatches()) == 0 {
			sleep(ctx, f.timing.folder.Poll) // the files stay pending for a rule to come
		} else if !f.offerNext() {
			f.watcher.Wait(ctx, f.wake)
		}
	}
}

// onDisk runs work, and puts the camera down if that hangs, as calls to a share whose server has
// gone do. They cannot be cancelled.
func (f *folderFeed) onDisk(work func()) {
	finished, before := make(chan struct{}), f.watcher.Progress()
	alarm := time.AfterFunc(f.timing.frozen, func() {
		for now := f.watcher.Progress(); now != before; now = f.watcher.Progress() {
			before = now
			select {
			case <-finished:
				return
			case <-time.After(f.timing.frozen):
			}
		}
		f.fall(fmt.Errorf("the folder %s does not answer: check its file server", f.spec.Source))
	})
	work()
	alarm.Stop()
	close(finished)
}

func (f *folderFeed) fail(err error) {
	if f.spec.Once {
		f.giveUp(err)
	} else {
		f.fall(err)
	}
}

func (f *folderFeed) marks() (map[string]string, error) {
	if f.spec.Ledger == nil {
		return nil, nil
	}
	marks, err := f.spec.Ledger.Marks()
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files were inspected before: %w", err)
	}
	return marks, nil
}

func (f *folderFeed) prune(last bool) {
	if names := f.watcher.Expire(last); len(names) > 0 && f.spec.Ledger != nil {
		if err := f.spec.Ledger.Forget(names); err != nil {
			f.log.Warn("cannot forget files that are gone", "error", err)
		}
	}
}

// sleep reports whether it slept to the end.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
