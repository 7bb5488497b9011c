package capture

import (
	"sync"
	"time"
)

// arrears counts the images that a folder's camera owes to triggers that timed out. While it owes
// any, the next to arrive may be an earlier part's.
type arrears struct {
	mu      sync.Mutex
	images  int
	doubted time.Time // when a trigger last got such an image; zero after a timeout
}

// linePause tells an image that is late from one that was lost. On a running line they look the same.
const linePause = 10 * time.Second

func (a *arrears) timedOut() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.images, a.doubted = a.images+1, time.Time{}
}

// cameUnasked notes an image for which no trigger waited.
func (a *arrears) cameUnasked() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.images = max(0, a.images-1)
}

// doubts the image that a trigger got. If that paid a debt, the trigger's own is owed now.
func (a *arrears) doubts(asked, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.doubted.IsZero() && asked.Sub(a.doubted) > linePause {
		a.images = 0
	}
	a.doubted = now
	return a.images > 0
}
