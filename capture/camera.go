package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"andon/internal/core"
)

// ErrNoPicture is Probe's answer for an empty folder, and for a camera whose images are posted.
var ErrNoPicture = errors.New("there is no picture yet")

var errEnded = errors.New("the camera has stopped")

// feed is where a camera's looks come from.
type feed interface {
	// run returns at the end of the input, or when ctx ends.
	run(ctx context.Context)
	watchesChanged()
	grab(ctx context.Context) (*Look, error)
}

// Camera is one running source. Its methods may be called from any goroutine.
type Camera struct {
	spec   Spec
	timing timing
	log    *slog.Logger
	feed   feed
	queue  *queue

	stop    context.CancelFunc
	stopped sync.WaitGroup
	ended   chan struct{} // closed once the feed has returned
	fell    wakeup

	mu      sync.Mutex
	watches []Watch
	status  Status
}

// Open returns at once. The camera connects, and reconnects, in the background until Close.
func Open(spec Spec, watches []Watch, log *slog.Logger) (*Camera, error) {
	return open(spec, watches, log, defaultTiming)
}

func open(spec Spec, watches []Watch, log *slog.Logger, timing timing) (*Camera, error) {
	kind, err := KindOf(spec.Source)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Camera{
		spec: spec, timing: timing, log: log.With("camera", spec.ID), stop: stop,
		ended: make(chan struct{}), fell: newWakeup(),
		watches: slices.Clone(watches), status: Status{State: Connecting},
	}
	switch kind {
	case Folder:
		c.feed = newFolderFeed(c)
	case Posted:
		c.feed, c.status.State = postedFeed{spec.Once}, Running
	default:
		c.feed = newStreamFeed(c, kind)
	}
	c.queue = newQueue(c, kind == Folder || kind == Video && spec.Once)

	go c.queue.run(ctx)
	go func() {
		c.feed.run(ctx)
		c.update(func(s *Status) { s.State = Ended })
		close(c.ended)
	}()
	if !spec.Once {
		c.stopped.Go(func() { c.reportOutages(ctx) })
	}
	return c, nil
}

// Looks is unbuffered and in order. It is closed after Close, or in Once mode at the end of the input.
func (c *Camera) Looks() <-chan *Look { return c.queue.out }

// SetWatches replaces the watches without reconnecting. A part that is crossing the zone of a rule
// that stays is still inspected once, also when that zone moves.
func (c *Camera) SetWatches(watches []Watch) {
	c.mu.Lock()
	c.watches = slices.Clone(watches)
	c.mu.Unlock()
	c.feed.watchesChanged()
	c.fell.raise()
}

// Grab returns a frame that is no older than this call, or an error by ctx's deadline. For a folder
// that is the next file to arrive, and each file answers one call. The Look names no rules.
func (c *Camera) Grab(ctx context.Context) (*Look, error) {
	if status := c.Status(); status.State == Down {
		return nil, downError(status.LastError)
	}
	return c.feed.grab(ctx)
}

// Post wraps an image file's bytes, which must not change afterwards. The Look names no rules.
func (c *Camera) Post(image []byte) *Look {
	now := time.Now()
	c.update(func(s *Status) { s.Frames, s.LastFrame = s.Frames+1, now })
	return &Look{Time: now, Scene: now, load: func() ([]*Frame, error) {
		return c.noteSize(decodeFile(image, c.spec.Masks))
	}}
}

// Close stops the camera and its worker. Looks that were handed out stay valid. Each part that was
// seen and not handed out still comes from Looks, as an error, so keep receiving until that is closed.
func (c *Camera) Close() {
	c.stop()
	c.stopped.Wait()
	<-c.queue.closed
}

func (c *Camera) currentWatches() []Watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.watches
}

// unpromptedRules lists the rules that do not wait for an external trigger.
func (c *Camera) unpromptedRules() (rules []string) {
	for _, watch := range c.currentWatches() {
		if watch.Trigger != core.OnExternal {
			rules = append(rules, watch.Rule)
		}
	}
	return rules
}

func downError(cause string) error { return fmt.Errorf("the camera is down: %s", cause) }

func lateError(ctx context.Context) error {
	return fmt.Errorf("no new picture came in time: %w", context.Cause(ctx))
}

// postedFeed has no pictures of its own: they come through Post.
type postedFeed struct{ once bool }

func (p postedFeed) run(ctx context.Context) {
	if !p.once {
		<-ctx.Done()
	}
}

func (postedFeed) watchesChanged() {}

func (postedFeed) grab(context.Context) (*Look, error) {
	return nil, fmt.Errorf("%w: this camera's images are posted to the API, so send one with the trigger", ErrNoPicture)
}

// wakeup wakes one goroutine, and never blocks the one that raises it.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (s wakeup) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
