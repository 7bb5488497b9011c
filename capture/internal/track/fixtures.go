package track

import (
	"math"
	"slices"
)

// blinds reports whether a blob covers the parts' whole way through the zone. If that lasts, the
// camera was knocked or the light has changed its pattern, and the belt has to be learned afresh.
func (t *Tracker) blinds(b blob) bool {
	alongX, alongY := math.Abs(t.heading[0]), math.Abs(t.heading[1])
	return (b.stretches(0) || alongY > 2*alongX) && (b.stretches(1) || alongX > 2*alongY)
}

// patience is how many frames that may last: as long as a part of three times the zone's length takes.
func (t *Tracker) patience() int {
	if t.speed == 0 {
		return longStop
	}
	return int(3 * t.length() / t.speed)
}

func (t *Tracker) neverMoved(b blob) bool {
	return slices.ContainsFunc(t.tracks, func(track *track) bool {
		return !track.moved() && track.seen-track.born >= shortStop && track.blob.box.likeness(b.box) > 0.7
	})
}

// isBelt holds for the bright middle of a belt whose dark edges and rails were taken for its colour:
// it covers most of the zone, reaches its edge, and has not stirred since the start.
func (t *Tracker) isBelt(track *track) bool {
	return track.born == t.start.frame && track.seen-track.born >= shortStop && track.travelled.length() < 0.3 &&
		!track.blob.whole() && track.blob.area > 0.6*float64(len(t.belt.pixels))
}

// dropFixtures gives up on what has never moved although the belt has.
func (t *Tracker) dropFixtures(frame int) {
	t.tracks = slices.DeleteFunc(t.tracks, func(track *track) bool {
		if track.moved() || track.seen != frame || track.born == frame {
			return false
		}
		if track.overtaken += t.travel; track.overtaken > 4*leastMovement || t.isBelt(track) {
			t.belt.absorb(track.blob.box)
			return true
		}
		return false
	})
}
