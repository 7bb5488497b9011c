package capture

import (
	"context"
	"time"

	"andon/internal/core"
)

// State says whether a camera delivers.
type State string

// The states. A camera stays Down through its retries, until it delivers again.
const (
	Connecting State = "connecting"
	Running    State = "running"
	Down       State = "down"
	Ended      State = "ended"
)

// Status is a snapshot of a camera. The counts run from Open.
type Status struct {
	State State
	// LastError stays after the camera has recovered. It holds no secret.
	LastError     string
	LastFrame     time.Time
	Width, Height int
	Frames        uint64 // frames or files that came in
	Skipped       uint64 // each and interval looks that gave way to fresher ones
	Missed        uint64 // parts that were not inspected, for each rule; a run of lost frames counts as one
	Restarts      uint64 // workers started after the first
}

// Status never blocks on the source.
func (c *Camera) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

func (c *Camera) update(change func(*Status)) (before Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before = c.status
	change(&c.status)
	return before
}

// noteSize passes a decoded file on.
func (c *Camera) noteSize(frames []*Frame, err error) ([]*Frame, error) {
	if err == nil {
		size := frames[0].Size()
		c.update(func(s *Status) { s.Width, s.Height = size.X, size.Y })
	}
	return frames, err
}

func (c *Camera) rise() {
	if before := c.update(func(s *Status) { s.State = Running }); before.State != Running {
		c.log.Info("camera is running")
	}
}

func (c *Camera) fall(cause error) {
	before := c.update(func(s *Status) { s.State, s.LastError = Down, cause.Error() })
	if before.State != Down || before.LastError != cause.Error() {
		c.log.Warn("camera is down", "error", cause)
	}
	if before.State != Down && !c.spec.Once {
		c.queue.notice(c.unpromptedRules(), downError(cause.Error()))
		c.fell.raise()
	}
}

// giveUp ends the input with one error look, so that a failure is not taken for a clean end.
func (c *Camera) giveUp(cause error) {
	c.update(func(s *Status) { s.LastError = cause.Error() })
	c.log.Error("camera failed", "error", cause)
	c.queue.notice(c.unpromptedRules(), cause)
}

// reportOutages repeats, for as long as the camera is down, the error look that fall gave.
func (c *Camera) reportOutages(ctx context.Context) {
	told := map[string]time.Time{}
	var alarm <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.fell:
		case <-alarm:
		}
		status, now := c.Status(), time.Now()
		if status.State != Down {
			clear(told)
			alarm = nil
			continue
		}
		var due []string
		sleep := time.Second // at most, so that a recovery is noticed
		for _, watch := range c.currentWatches() {
			if watch.Trigger == core.OnExternal {
				continue
			}
			period := c.timing.reminder
			if watch.Trigger == core.OnInterval {
				period = max(watch.Every, time.Second)
			}
			if last, known := told[watch.Rule]; !known {
				told[watch.Rule] = now
			} else if now.Sub(last) >= period {
				told[watch.Rule], due = now, append(due, watch.Rule)
			}
			sleep = min(sleep, period-now.Sub(told[watch.Rule]))
		}
		c.queue.notice(due, downError(status.LastError))
		alarm = time.After(sleep)
	}
}
