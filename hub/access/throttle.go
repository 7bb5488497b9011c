package access

import (
	"errors"
	"maps"
	"net/netip"
	"sync"
	"time"
)

// ErrThrottled refuses a password unseen.
var ErrThrottled = errors.New("too many wrong passwords; try again in 5 minutes")

// In each window, this many tries may fail. The limit for a name alone is the widest, so that one
// machine cannot lock a person out everywhere.
const (
	throttleWindow  = 5 * time.Minute
	triesAtOneName  = 5  // from one address
	triesPerAddress = 30 // at any names
	triesPerName    = 50 // from any addresses
)

// source is a name, an address, or both.
type source struct {
	name    string
	address netip.Addr
}

type tries struct {
	count int
	since time.Time
}

type throttle struct {
	mu    sync.Mutex
	tries map[source]*tries
	swept time.Time
}

// try counts a failure beforehand, so that tries made at once cannot pass the limit together.
// succeeded takes it back.
func (t *throttle) try(name, remote string) (succeeded func(), err error) {
	from, _ := netip.ParseAddrPort(remote)
	name = hashOf(name) // of a fixed size, whatever was typed
	both := source{name, from.Addr()}
	limits := map[source]int{both: triesAtOneName, {address: from.Addr()}: triesPerAddress, {name: name}: triesPerName}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tries == nil {
		t.tries = map[source]*tries{}
	}
	over := func(_ source, counted *tries) bool {
		return counted == nil || time.Since(counted.since) >= throttleWindow
	}
	if time.Since(t.swept) > throttleWindow {
		maps.DeleteFunc(t.tries, over)
		t.swept = time.Now()
	}
	for s, limit := range limits {
		if !over(s, t.tries[s]) && t.tries[s].count >= limit {
			return nil, ErrThrottled
		}
	}
	var raised []*tries
	for s := range limits {
		if over(s, t.tries[s]) {
			t.tries[s] = &tries{since: time.Now()}
		}
		t.tries[s].count++
		raised = append(raised, t.tries[s])
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, counted := range raised {
			counted.count--
		}
		delete(t.tries, both)
	}, nil
}
