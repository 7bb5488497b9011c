package agent

import (
	"errors"
	"sync"
)

var errStopping = errors.New("the station is not taking triggers: it is stopping, or has too many at once")

// gate counts the triggers under way, so that they are bounded and the station can wait for them.
type gate struct {
	mu      sync.Mutex
	closed  bool
	inside  int
	running sync.WaitGroup
}

const maxTriggers = 256

func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed || g.inside == maxTriggers {
		return false
	}
	g.inside++
	g.running.Add(1)
	return true
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside--
	g.running.Done()
}

// background is for work of a trigger that may go on after it has left.
func (g *gate) background(work func()) { g.running.Go(work) }

func (g *gate) isShut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.closed
}

func (g *gate) shut() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}
