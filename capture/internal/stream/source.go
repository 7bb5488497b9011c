// Package stream reads cameras and video files, frame by frame. It runs only in a worker process,
// since a decoder can hang or crash, and takes its options from the process's environment.
//
// The network is spoken in Go, and FFmpeg, under GoCV, only decodes. So no password reaches native
// code, a slow decoder never stalls a camera, and frames that nobody needs are not decoded at all.
package stream

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gocv.io/x/gocv"
)

// The failures that are not simply retried.
var (
	ErrLogin    = errors.New("the camera refused the login: check the username and password")
	ErrCutShort = errors.New("the video is cut short or damaged")
)

// Kind has the values of capture.Kind.
type Kind string

// Timing holds a live source's waits.
type Timing struct {
	Silence  time.Duration // so long without an answer or a frame, the connection is given up
	Keyframe time.Duration // likewise, without a first keyframe
	Lag      time.Duration // a decoder so far behind skips to the next keyframe
}

// Config says what to open.
type Config struct {
	Kind                       Kind
	Source, Username, Password string
	First                      int  // the number of the first frame; a video file resumes there
	Unpaced                    bool // read a video file at full speed
	Timing                     Timing
}

// Never is the Due of a Demand without an interval.
const Never = time.Duration(math.MaxInt64 / 2)

// Demand tells a source which frames it may leave undecoded.
type Demand struct {
	Every bool // every frame may be needed
	Ready bool // any frame may be needed at a moment's notice
	Now   bool // the next frame is needed
	// Due is the position from which the next frame is needed; a keyframe up to Slack later will do.
	Due, Slack time.Duration
	// Changed ends a wait early.
	Changed <-chan struct{}
}

func (d Demand) sparse() bool { return !d.Every && !d.Ready && !d.Now }

// Reached reports whether a position is at or past Due, give or take a time stamp's rounding.
func (d Demand) Reached(at time.Duration) bool { return at >= d.Due-time.Millisecond }

// Shot is one step of a source.
type Shot struct {
	Number   int
	At       time.Duration // position on the source's own clock
	Captured time.Time     // zero if no frame came in this step
	// Decoded says that Picture may be called. Otherwise the frame was passed over.
	Decoded bool
	// Anchor marks a live keyframe: intervals that keep in step with these need no other frame.
	Anchor bool
	// AfterLoss says that frames before this one were lost.
	AfterLoss bool
}

// Source is an open camera or file. It is never closed: the process ends instead.
type Source interface {
	// Next returns within about twice Timing.Silence, and with io.EOF at a file's clean end.
	Next(Demand) (Shot, error)
	// Picture converts the latest shot to BGR, keeping into's memory if the size is the same.
	Picture(into *gocv.Mat) error
}

// Open connects. No error of it, or of its source, holds a password, or more of a URL than the host.
func Open(config Config) (Source, error) {
	switch config.Kind {
	case "video":
		return openVideo(config)
	case "device":
		return openDevice(config)
	}
	address, err := ParseAddress(config.Source, config.Username, config.Password)
	if err != nil {
		return nil, err
	}
	switch config.Kind {
	case "rtsp":
		return openRTSP(address, config)
	case "http":
		return openHTTP(address, config)
	}
	return nil, fmt.Errorf("a %s source is not a stream", config.Kind)
}

// Heartbeat is the longest that a source sleeps in one step.
func (t Timing) Heartbeat() time.Duration { return min(t.Silence/5, time.Second) }

// pause sleeps until then, and reports false if it woke before.
func pause(until time.Time, demand Demand, timing Timing) bool {
	if wait := time.Until(until); wait > 0 {
		select {
		case <-time.After(min(wait, timing.Heartbeat())):
		case <-demand.Changed:
		}
	}
	return !time.Now().Before(until)
}
