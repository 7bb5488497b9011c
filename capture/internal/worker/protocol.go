// Package worker runs one stream in a child process of the same binary, so that a decoder that hangs
// or crashes takes nothing else with it. The child picks the frames that the triggers want, masks
// them and leaves them in shared memory.
//
// The station writes a Job and then commands to the child's standard input, so that no password
// shows in its arguments. The child writes Reports to a pipe.
package worker

import (
	"errors"
	"image"
	"io"
	"time"

	"andon/capture/internal/stream"
	"andon/internal/core"
)

const (
	argument = "camera-worker"
	reportFD = 3
	memoryFD = 4
)

// Job is what stays the same for a worker's life.
type Job struct {
	Source stream.Config
	Masks  []core.Zone
}

// Watch has the fields of capture.Watch.
type Watch struct {
	Rule    string
	Trigger core.Trigger
	Zone    core.Zone
	Every   time.Duration
	WorstOf int
}

// Orders replace the orders before them.
type Orders struct {
	Watches []Watch
	Grabs   []time.Time // each wants a frame that was captured no earlier
}

type command struct {
	Copied bool // the pictures of the last report may be overwritten; otherwise, new orders
	Orders Orders
}

// Report is sent with each sighting, and often enough in between to show that the worker lives.
type Report struct {
	Progress  Progress
	Sightings []Sighting
	Coming    []string // a rule for each part that is in its zone and not yet inspected
	Failure   *failure
}

// Progress describes the latest frame.
type Progress struct {
	Next     int // its number, plus one
	At       time.Duration
	Captured time.Time
	Size     image.Point // zero until a picture has been seen
}

// Sighting is a look in the making.
type Sighting struct {
	Parts   []string // rules whose part trigger fired
	Others  []string // rules whose each or interval trigger fired
	Grabbed bool
	Lost    Loss   // unless zero, Shots holds only the time
	Shots   []Shot // the best first
}

// Loss is the reason why parts may have passed unseen.
type Loss int

// The reasons.
const (
	LostFrames Loss = iota + 1
	LostSight       // the frames came, but the tracker could not follow them
)

// Shot is a frame, with its place in the shared memory.
type Shot struct {
	stream.Shot
	Offset int64
	Size   image.Point
}

// failure carries an error across, with which of these it wraps.
type failure struct {
	Text  string
	Cause int // an index of causes, from 1
}

var causes = []error{io.EOF, stream.ErrLogin, stream.ErrCutShort}

func failureOf(err error) *failure {
	f := &failure{Text: err.Error()}
	for i, cause := range causes {
		if errors.Is(err, cause) {
			f.Cause = i + 1
		}
	}
	return f
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool { return f.Cause > 0 && causes[f.Cause-1] == target }
