// Package watchdog tells a supervisor, systemd or a container's health check, that the process is
// ready and that its work gets on. Having no work is healthy; work that does not end is not.
package watchdog

import (
	"sync"
	"time"
)

type job struct {
	what  string
	began time.Time
}

// A supervisor restarts the whole process, so there is one list for all of it.
var (
	mu       sync.Mutex
	underWay = map[*job]struct{}{}
)

// Watch marks work that ends in seconds, if only with an error, unless the process is broken:
//
//	defer watchdog.Watch("writing to the outbox")()
//
// Waiting for a camera or the network is not such work, since a restart would not help.
func Watch(what string) (done func()) {
	j := &job{what, time.Now()}
	mu.Lock()
	defer mu.Unlock()
	underWay[j] = struct{}{}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(underWay, j)
	}
}

// Stuck names the oldest work that has taken longer than limit, or returns "".
func Stuck(limit time.Duration) (what string) {
	mu.Lock()
	defer mu.Unlock()
	oldest := time.Now().Add(-limit)
	for j := range underWay {
		if j.began.Before(oldest) {
			what, oldest = j.what, j.began
		}
	}
	return what
}
