package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"andon/capture/internal/folder"
	"andon/internal/core"
	"andon/internal/picture"
)

// File times come from a clock that ticks only every few milliseconds.
const fileClockTick = 10 * time.Millisecond

type folderFeed struct {
	*Camera
	watcher *folder.Watcher
	grabs   grabs
	wake    wakeup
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
	return f.grabs.await(ctx, f.ended, f.wake)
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
		if err := f.watcher.Poll(); err != nil {
			f.fail(err)
		} else {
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

// offerNext deals with one file, and reports whether there was one.
func (f *folderFeed) offerNext() bool {
	file, found := f.watcher.Next()
	if !found {
		return false
	}
	rules := f.unpromptedRules()
	arrived := file.Arrived.Add(fileClockTick)
	if file.Seen.Before(arrived) {
		arrived = file.Seen
	}
	if len(rules) == 0 && !f.grabs.waitingSince(arrived) {
		return true
	}
	look := f.read(file)
	if look == nil {
		return true
	}
	f.watcher.Take(file)
	f.update(func(s *Status) { s.Frames, s.LastFrame = s.Frames+1, file.Seen })
	look.Fingerprint = file.Fingerprint()
	look.done = func(stored error, readable bool) { f.finish(file, stored, readable) }
	if len(rules) == 0 {
		f.grabs.answerFirst(arrived, look)
		return true
	}
	if f.grabs.waitingSince(arrived) {
		f.grabs.answerFirst(arrived, look.copy())
	}
	look.Rules = rules
	f.queue.add(look, nil)
	return true
}

// read returns nil for a file that may still be on its way in. Only decoding can tell, so that is
// left to the Look only once the file has lain still for too long to be an upload.
func (f *folderFeed) read(file folder.File) *Look {
	data, err := picture.ReadFile(file.Path)
	if !file.Unchanged() {
		f.watcher.Defer(file, time.Now())
		return nil
	}
	look := lookAt(file)
	look.load = func() ([]*Frame, error) {
		if err != nil {
			return nil, err
		}
		return f.noteSize(decodeFile(data, f.spec.Masks))
	}
	still, patience := time.Since(file.Seen), f.timing.folder.Partial
	if f.spec.Once {
		still, patience = max(still, time.Since(file.Arrived)), f.timing.folder.Damaged
	}
	if still >= patience {
		return look
	}
	_, broken := look.Frames()
	if !errors.Is(broken, picture.ErrIncomplete) {
		patience = f.timing.folder.Damaged
	}
	if broken != nil && still < patience {
		f.watcher.Defer(file, time.Now().Add(patience-still))
		return nil
	}
	return look
}

func lookAt(file folder.File) *Look {
	return &Look{Time: file.Seen, Scene: file.Modified, Source: file.Name}
}

func (f *folderFeed) finish(file folder.File, stored error, readable bool) {
	if stored != nil {
		f.watcher.Retry(file)
		f.wake.raise()
	} else if f.spec.DeleteAfter && readable {
		if err := f.watcher.Delete(file); err != nil {
			f.log.Warn("cannot delete an inspected image", "error", err)
		}
	}
}

// deleteLeftover completes what a crash interrupted, between the record and the deletion.
func (f *folderFeed) deleteLeftover(file folder.File) {
	if img, err := picture.Load(file.Path); err == nil {
		img.Close()
		f.finish(file, nil, true)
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
