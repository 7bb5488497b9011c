package capture

import (
	"errors"
	"image"
	"sync"
	"time"
)

var errReleased = errors.New("the look's pictures were already released")

// Look is one occasion to inspect: a picture, or the reason why there is none.
type Look struct {
	// Rules are those that this look is for. All rules triggered by one frame or file share it.
	Rules []string
	// Time is when it was captured.
	Time time.Time
	// Scene is the scene's own clock, for timing alerts: Time for a live source, the opening time
	// plus the position for a video file, the modification time for a folder's file.
	Scene time.Time
	// Source is the file's name relative to the folder, or the frame's number, from 0.
	Source string
	// Fingerprint, unless empty, is to be stored under Source in the Ledger.
	Fingerprint string
	// Leftover is set for a file that was there before the camera ran, so that its part is long gone.
	Leftover bool
	// MaybeLate is set for a grabbed file that may be that of an earlier trigger, which timed out.
	MaybeLate bool

	mu       sync.Mutex
	load     func() ([]*Frame, error) // nil once it has run
	frames   []*Frame
	err      error
	released bool
	done     func(stored error, readable bool)
}

// Frames are masked, the best-centred first; there is more than one only with WorstOf. A file may be
// decoded only now. The error says why there is no picture: a broken image, a part missed under
// overload, a dead camera.
func (l *Look) Frames() ([]*Frame, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.load != nil {
		l.frames, l.err = l.load()
		l.load = nil
	}
	if l.released && l.err == nil {
		return nil, errReleased
	}
	return l.frames, l.err
}

// Release frees the pictures. Crops stay valid. It may be called again.
func (l *Look) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, frame := range l.frames {
		frame.img.Close()
	}
	l.frames, l.load, l.released = nil, nil, true
}

// Done reports that the look's records are durable, or why they could not be stored, in which case a
// folder offers the file again after a pause. Only the first call counts. It never calls the Ledger.
func (l *Look) Done(err error) {
	l.mu.Lock()
	done, readable := l.done, l.err == nil
	l.done = nil
	l.mu.Unlock()
	if done != nil {
		done(err, readable)
	}
}

// copy shares the look's pictures, but not its rules or its place in the Ledger.
func (l *Look) copy() *Look {
	frames, err := l.Frames()
	twin := &Look{Time: l.Time, Scene: l.Scene, Source: l.Source, err: err}
	for _, frame := range frames {
		twin.frames = append(twin.frames, &Frame{frame.img.Region(image.Rectangle{Max: frame.Size()}), frame.file})
	}
	return twin
}
