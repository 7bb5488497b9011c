package folder

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Timing holds a folder's waits.
type Timing struct {
	Poll    time.Duration
	Settle  time.Duration // a file is first read when it has not changed for so long
	Damaged time.Duration // so long unchanged, a file that makes no sense is given up
	Partial time.Duration // likewise, one that is cut short
	Forget  time.Duration // the least time for which a vanished file's mark is kept
}

type candidate struct {
	file File
	due  time.Time
}

type retry struct {
	candidate
	version Version
}

// Watcher hands out each version of each image once, the oldest first.
// Retry, Delete and Progress may be called from any goroutine, the other methods from only one.
type Watcher struct {
	timing   Timing
	tree     tree
	polled   time.Time
	trouble  error
	pruned   time.Time
	pending  []candidate
	unsorted bool
	// Leftover, if set, is told of each file that an earlier run inspected, and meant to delete.
	Leftover func(File, Version)

	mu      sync.Mutex
	marks   marks
	retries []retry
	deleted bool // since the last Expire
}

// NewWatcher takes the fingerprints of what was inspected before. Without notify it only polls.
func NewWatcher(root string, inspected map[string]string, timing Timing, notify bool) *Watcher {
	w := &Watcher{timing: timing, marks: make(marks, len(inspected)), pruned: time.Now()}
	for name, fingerprint := range inspected {
		w.marks[name] = &mark{version: parseVersion(fingerprint), missing: w.pruned}
	}
	w.tree = tree{root: root, directories: map[string]*directory{}, arrived: w.arrived, left: w.left}
	if notify {
		w.tree.notify, _ = fsnotify.NewBufferedWatcher(1024) // without it, polling does the work
	}
	return w
}

// Close stops the notifications.
func (w *Watcher) Close() {
	if w.tree.notify != nil {
		w.tree.notify.Close()
	}
}

func (w *Watcher) arrived(file File) {
	w.mu.Lock()
	mark := w.marks[file.Name]
	known := mark != nil && !mark.deleted
	w.mu.Unlock()
	if !known || !mark.version.matches(file) {
		w.Defer(file, file.Seen.Add(w.timing.Settle))
		return
	}
	w.mu.Lock()
	if !mark.deleted {
		mark.missing = time.Time{}
	}
	w.mu.Unlock()
	if mark.made.IsZero() && mark.version.disposable && w.Leftover != nil {
		w.Leftover(file, mark.version)
	}
}

func (w *Watcher) left(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if mark := w.marks[name]; mark != nil && mark.missing.IsZero() {
		mark.missing = time.Now()
	}
}

// Poll looks at the disk if it is time to, and says what was wrong when it last did.
func (w *Watcher) Poll() error {
	if time.Since(w.polled) >= w.timing.Poll {
		known := len(w.pending)
		w.trouble = w.tree.poll()
		w.polled = time.Now()
		// What one poll finds settles together, so that it is handed out in order.
		for i := range w.pending[known:] {
			w.pending[known+i].due = w.polled.Add(w.timing.Settle)
		}
	}
	return w.trouble
}

// Next returns a file that has settled. Unless the caller defers it, it does not come again in this run.
func (w *Watcher) Next() (File, bool) {
	w.mu.Lock()
	retries := w.retries
	w.retries = nil
	w.mu.Unlock()
	for _, retry := range retries {
		if file, present := w.tree.current(retry.file.Name); present && retry.version.matches(file) {
			w.Defer(file, retry.due)
		}
	}
	if w.unsorted {
		slices.SortFunc(w.pending, func(a, b candidate) int { return olderFirst(a.file, b.file) })
		w.unsorted = false
	}
	now := time.Now()
	for i := 0; i < len(w.pending); i++ {
		next := w.pending[i]
		if now.Before(next.due) && !w.replaced(next.file) {
			continue
		}
		// Those before it move up, which takes no time when it is the first of many.
		copy(w.pending[1:], w.pending[:i])
		w.pending, i = w.pending[1:], i-1
		if w.tree.check(next.file.Name); !w.replaced(next.file) {
			return next.file, true
		}
	}
	return File{}, false
}

func (w *Watcher) replaced(file File) bool {
	current, present := w.tree.current(file.Name)
	return !present || !current.same(file) || !current.Seen.Equal(file.Seen)
}

// Progress rises while a long poll gets on.
func (w *Watcher) Progress() uint64 { return w.tree.checks.Load() }

// Pending reports whether any file has yet to be taken.
func (w *Watcher) Pending() bool { return len(w.pending) > 0 }

// Defer offers the file again at that time. If it changes before, its new version comes sooner.
func (w *Watcher) Defer(file File, until time.Time) {
	if n := len(w.pending); n > 0 && olderFirst(w.pending[n-1].file, file) > 0 {
		w.unsorted = true
	}
	w.pending = append(w.pending, candidate{file, until})
}

// Take notes that this version has been handed out.
func (w *Watcher) Take(file File, version Version) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.marks[file.Name] = &mark{version: version, made: time.Now()}
}

// Retry undoes Take, and offers the file again after a pause.
func (w *Watcher) Retry(file File, version Version) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if mark := w.marks[file.Name]; mark != nil && mark.version == version {
		delete(w.marks, file.Name)
		w.retries = append(w.retries, retry{candidate{file, time.Now().Add(w.timing.Damaged)}, version})
	}
}

// Delete removes an inspected file, unless the camera has since written another under its name.
func (w *Watcher) Delete(file File, version Version) error {
	if current, err := stat(w.tree.root, file.Name); err != nil || !version.matches(current) {
		return nil //nolint:nilerr // what is gone needs no deleting
	}
	if err := os.Remove(file.Path); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if mark := w.marks[file.Name]; mark != nil && mark.version == version {
		mark.deleted, mark.missing, w.deleted = true, time.Now(), true
	}
	return nil
}

// Expire returns the names whose marks are no longer needed. Unless this is the last call, it
// does its work only now and then.
func (w *Watcher) Expire(last bool) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if since := now.Sub(w.pruned); !last && since < w.timing.Forget/60 && (!w.deleted || since < 20*w.timing.Poll) {
		return nil
	}
	w.pruned, w.deleted = now, false
	return w.marks.expire(now, w.timing.Forget, w.trouble != nil)
}

// Wait sleeps until there may be something to do.
func (w *Watcher) Wait(ctx context.Context, wake <-chan struct{}) {
	until := w.polled.Add(w.timing.Poll)
	for _, c := range w.pending {
		if c.due.Before(until) {
			until = c.due
		}
	}
	var events chan fsnotify.Event
	var overflows chan error
	if w.tree.notify != nil {
		events, overflows = w.tree.notify.Events, w.tree.notify.Errors
	}
	select {
	case <-ctx.Done():
	case <-wake:
	case <-overflows: //nolint:errcheck // The events that were lost are made up for by polling.
	case <-time.After(time.Until(until)):
	case event := <-events:
		w.tree.heed(event.Name)
		for range len(events) {
			w.tree.heed((<-events).Name)
		}
	}
}
