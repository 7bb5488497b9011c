package capture

import (
	"context"
	"slices"
	"sync"
	"time"
)

type grab struct {
	asked  time.Time
	answer chan *Look // holds one
}

// grabs holds the calls to Grab that wait for a picture, the earliest first.
type grabs struct {
	mu      sync.Mutex
	waiting []*grab
}

// await raises asked once the call can be seen.
func (g *grabs) await(ctx context.Context, ended <-chan struct{}, asked wakeup) (*Look, error) {
	g.mu.Lock()
	call := &grab{time.Now(), make(chan *Look, 1)}
	g.waiting = append(g.waiting, call)
	g.mu.Unlock()
	asked.raise()

	var err error
	select {
	case look := <-call.answer:
		if look.err != nil && look.Fingerprint == "" {
			return nil, look.err
		}
		return look, nil
	case <-ctx.Done():
		err = lateError(ctx)
	case <-ended:
		err = errEnded
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = slices.DeleteFunc(g.waiting, func(other *grab) bool { return other == call })
	if len(call.answer) > 0 {
		(<-call.answer).Release()
	}
	return nil, err
}

// times returns when each waiting call was made.
func (g *grabs) times() (asked []time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, call := range g.waiting {
		asked = append(asked, call.asked)
	}
	return asked
}

// waitingSince reports whether a picture from that moment would answer a call.
func (g *grabs) waitingSince(captured time.Time) bool {
	asked := g.times()
	return len(asked) > 0 && !asked[0].After(captured)
}

// answerFirst gives the look to the earliest call, or releases it if that came too late for it.
func (g *grabs) answerFirst(captured time.Time, look *Look) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 || g.waiting[0].asked.After(captured) {
		look.Release()
		return
	}
	g.waiting[0].answer <- look
	g.waiting = slices.Delete(g.waiting, 0, 1)
}

// answerAll gives a copy of the look to every call that it is fresh enough for.
func (g *grabs) answerAll(look *Look) {
	for g.waitingSince(look.Time) {
		g.answerFirst(look.Time, look.copy())
	}
}
