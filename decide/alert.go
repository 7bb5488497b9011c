package decide

import (
	"time"

	"andon/internal/core"
)

// AlertTiming says how steady a condition must be before it costs someone's attention.
type AlertTiming struct {
	Hold     time.Duration // rejects must last this long to raise the alert
	Clear    time.Duration // and be gone this long before it can be raised again
	Cooldown time.Duration // the least time between two alerts
}

// Latch turns a stream of verdicts into one alert for each event. It can be stored as JSON,
// so that a restart does not repeat an alert.
type Latch struct {
	Open   bool      `json:"open"`
	Raised time.Time `json:"raised"`
	// since is when the verdicts began to contradict Open. A restart forgets it.
	since time.Time
}

// Observe takes the verdict on the scene at a time, and reports whether to raise the alert now.
// An error says nothing about the scene: it neither raises nor clears, and starts the wait anew.
func (l *Latch) Observe(timing AlertTiming, verdict core.Verdict, at time.Time) (raise bool) {
	if l.Raised.After(at) { // the clock was set back
		l.Raised = at
	}
	if verdict == core.Error || (verdict == core.Reject) == l.Open {
		l.since = time.Time{}
		return false
	}
	if l.since.IsZero() || l.since.After(at) {
		l.since = at
	}
	switch lasted := at.Sub(l.since); {
	case l.Open && lasted >= timing.Clear:
		l.Open, l.since = false, time.Time{}
	case !l.Open && lasted >= timing.Hold && at.Sub(l.Raised) >= timing.Cooldown:
		*l = Latch{Open: true, Raised: at}
		return true
	}
	return false
}
