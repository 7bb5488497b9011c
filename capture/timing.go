package capture

import (
	"time"

	"andon/capture/internal/folder"
	"andon/capture/internal/stream"
)

// timing holds every wait of a camera, so that tests need not sit through the real ones.
type timing struct {
	stream stream.Timing
	folder folder.Timing

	frozen     time.Duration // a worker that says nothing for so long is replaced
	firstRetry time.Duration // doubles with each failure, up to lastRetry
	lastRetry  time.Duration
	loginRetry time.Duration // after a refused login; doubles too
	healthy    time.Duration // a connection that lasts so long starts the retries afresh
	reminder   time.Duration // between the error looks of a dead camera's part and each rules
	partWait   time.Duration // a part that waits longer for its inspection is missed
}

var defaultTiming = timing{
	stream: stream.Timing{Silence: 5 * time.Second, Keyframe: time.Minute, Lag: 2 * time.Second},
	folder: folder.Timing{
		Poll:    250 * time.Millisecond,
		Settle:  50 * time.Millisecond,
		Damaged: 2 * time.Second,
		Partial: 30 * time.Second,
		Forget:  time.Hour,
	},
	frozen:     15 * time.Second,
	firstRetry: 250 * time.Millisecond,
	lastRetry:  10 * time.Second,
	loginRetry: 5 * time.Minute,
	healthy:    10 * time.Second,
	reminder:   10 * time.Second,
	partWait:   5 * time.Second,
}
