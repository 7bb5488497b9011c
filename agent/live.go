package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"andon/capture"
)

// Live is what a camera shows now.
type Live struct {
	// Problem says why there is no picture.
	Problem string    `json:"problem,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Picture []byte    `json:"picture,omitempty"` // a JPEG of the whole masked frame, at most liveSide a side
	// Sharpness is that of each rule's zone at full size, as in its inspections' statistics.
	Sharpness map[string]float64 `json:"sharpness,omitempty"`
}

const (
	liveSide     = 1280
	liveInterval = 200 * time.Millisecond // all who watch a camera share one picture in this time
	livePatience = 2 * time.Second
	// watchLapse is how long after the last request a camera counts as watched.
	watchLapse = 5 * time.Second
)

// liveView belongs to one opening of a camera, so it shows nothing from before its masks.
type liveView struct {
	asked   atomic.Pointer[time.Time] // when it last was, if it lives on inspected pictures
	offered atomic.Pointer[cutting]   // the latest of those, until it is shown
	mu      sync.Mutex                // held while a picture is made
	shown   Live
	made    time.Time
}

func (v *liveView) watched() bool {
	asked := v.asked.Load()
	return asked != nil && time.Since(*asked) < watchLapse
}

// Live returns a stream's present frame. Of a folder or of posted images it returns the latest,
// since grabbing one would take it from a trigger. Nothing is done for it between calls, but for
// a few seconds after the last.
func (s *Station) Live(ctx context.Context, cameraID string) (Live, error) {
	p := s.current()
	written, c := p.config.Camera(cameraID), s.runningCamera(cameraID)
	switch {
	case written == nil:
		return Live{}, noSuchCamera(cameraID)
	case c == nil:
		return Live{Problem: "the camera is not open: no rule uses it, or the station is starting"}, nil
	case c.Status().State == capture.Down:
		return Live{Problem: "the camera is down: " + c.Status().LastError}, nil
	}
	v := &c.live
	v.mu.Lock()
	defer v.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), livePatience) // others share the result
	defer cancel()
	switch ofFiles := written.Kind == capture.Folder || written.Kind == capture.Posted; {
	case time.Since(v.made) < liveInterval:
		return v.shown, nil
	case !ofFiles:
		look, err := c.Grab(ctx)
		v.show(look, err, s.watchesNow(p, cameraID))
	case !v.watched():
		look, err := capture.Probe(ctx, c.spec)
		v.show(look, err, s.watchesNow(p, cameraID))
		fallthrough
	default:
		v.asked.Store(new(time.Now()))
		if cut := v.offered.Swap(nil); cut != nil {
			v.shown = cut.develop()
		}
	}
	v.made = time.Now()
	return v.shown, nil
}

// show takes what a grab or a probe gave.
func (v *liveView) show(look *capture.Look, err error, watches []capture.Watch) {
	var cut *cutting
	if err == nil {
		defer look.Release()
		cut, err = cutOf(look, watches)
	}
	if err != nil {
		v.shown = Live{Problem: err.Error()}
	} else {
		v.shown = cut.develop()
	}
}

// offerLive shows an inspected picture to those who watch its camera. It never waits for them.
func (s *Station) offerLive(cameraID string, p *plan, look *capture.Look) {
	c := s.runningCamera(cameraID)
	if c == nil || !c.live.watched() {
		return
	}
	cut, err := cutOf(look, s.watchesNow(p, cameraID))
	if err != nil {
		return
	}
	if unseen := c.live.offered.Swap(cut); unseen != nil {
		unseen.close()
	}
	time.AfterFunc(2*watchLapse, func() {
		if c.live.offered.CompareAndSwap(cut, nil) {
			cut.close()
		}
	})
}
