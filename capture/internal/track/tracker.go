// Package track notices parts that cross a zone, and picks the frames in which each is best centred.
// It works on a small picture of the zone, asks for only as many frames as it needs, and is pure Go.
package track

import (
	"math"
	"slices"
)

// In frames.
const (
	maxStride = 5
	// A part that stands still at the centre is inspected after the first, and elsewhere in the zone
	// after the second.
	shortStop, longStop = 6, 250
)

// Part holds the numbers of a part's frames, the best-centred first. It is empty where a part
// was, or may have been, lost from view before it could be inspected.
type Part []int

// Tracker follows the parts in one zone.
type Tracker struct {
	view   View
	centre vector
	belt   *belt
	tracks []*track
	sizes  sizes
	colour *colour // the belt's, when a whole part last crossed it
	start  start

	// The line's movement, as last seen.
	heading vector
	speed   float64 // pixels a frame; it falls only slowly, and never with a stop
	travel  float64 // between the last two frames seen

	last, next int // frame numbers
	sighted    int // the last frame in which the belt could be seen
}

// New needs no picture of the empty belt.
func New(view View) *Tracker { return &Tracker{view: view, centre: view.centre()} }

// Wants reports whether the frame of this number is to be shown to See.
func (t *Tracker) Wants(frame int) bool { return frame >= t.next }

// Holds reports whether a frame may yet be named in a Part.
func (t *Tracker) Holds(frame int) bool {
	return slices.ContainsFunc(t.tracks, func(t *track) bool {
		return slices.ContainsFunc(t.best, func(s sighting) bool { return s.frame == frame })
	})
}

// Coming counts the parts that are in the zone and have yet to be returned.
func (t *Tracker) Coming() (count int) {
	for _, track := range t.tracks {
		if track.entered && track.moved() && !track.done {
			count++
		}
	}
	return count
}

// See takes the view's BGR pixels, with rising frame numbers. It returns the parts that are ready,
// each with up to keep frames.
func (t *Tracker) See(frame int, bgr []byte, keep int) (parts []Part) {
	if blind := t.belt != nil && t.last-t.sighted > t.patience(); blind || t.belt == nil {
		if blind {
			parts = append(parts, nil)
		}
		t.belt, t.tracks, t.sighted, t.start.frame = newBelt(t.view, bgr, t.colour), nil, frame, frame
	}
	var busy []box
	for _, track := range t.tracks {
		busy = append(busy, track.blob.box.union(track.expected(frame, 1)).grown(2))
	}
	blobs := t.sizes.assemble(t.belt.see(bgr, busy, t.travel), t.neverMoved)
	if !slices.ContainsFunc(blobs, t.blinds) {
		t.sighted = frame
	}
	for _, gone := range t.update(blobs, frame) {
		if gone.entered && gone.moved() {
			parts = t.inspect(parts, gone)
		}
	}
	t.dropFixtures(frame)
	for _, track := range t.tracks {
		if track.seen != frame || track.done {
			continue
		}
		track.consider(t.centre, keep)
		track.entered = track.entered || t.enters(track)
		if t.ready(track, keep) {
			parts = t.inspect(parts, track)
		}
	}
	t.last, t.next = frame, frame+t.stride(keep)
	return parts
}

// Finish returns the parts that have reached the centre and still wait for further frames.
func (t *Tracker) Finish() (parts []Part) {
	for _, track := range t.tracks {
		if track.moved() && t.ready(track, 1) {
			parts = t.inspect(parts, track)
		}
	}
	return parts
}

func (t *Tracker) length() float64 { return float64(max(t.view.Size.X, t.view.Size.Y)) }

// offCentre is a share of the zone's length.
func (t *Tracker) offCentre(position, heading vector) float64 {
	if heading == (vector{}) {
		return t.centre.minus(position).length() / t.length()
	}
	return math.Abs(t.centre.minus(position).dot(heading)) / sizeOf(t.view.Size).span(heading)
}

// enters asks more of a speck, which may be the ghost of a shadow: that it comes with the belt.
func (t *Tracker) enters(track *track) bool {
	if t.sizes.speck(track.blob) {
		return track.travelled.length() > sizeOf(t.view.Size).span(t.heading)/5
	}
	return track.blob.whole() || t.centre.minus(track.blob.position()).length() < t.length()/4 || track.travelled.length() > t.length()/3
}

func (t *Tracker) ready(track *track, keep int) bool {
	if !track.entered {
		return false
	}
	// Half of the further frames come after the centre. The next frame would be no better than this.
	if track.moved() && track.ahead(t.centre) <= track.velocity.length()*(1-float64(keep)/2) {
		return true
	}
	// What has lain still from the start may be a piece of the machine.
	if !track.moved() && track.born == t.start.frame {
		return false
	}
	still := track.seen - track.movedAt
	stopped := still >= shortStop && track.velocity.length() < min(0.05, t.speed/10)
	return stopped && t.offCentre(track.blob.position(), track.heading) < 0.02 || still >= longStop && track.blob.whole()
}

func (t *Tracker) inspect(parts []Part, track *track) []Part {
	if track.done || len(track.best) == 0 {
		return parts
	}
	if track.blob.whole() {
		t.sizes.learn(track.blob)
		t.belt.sweep(track.expected(track.seen-1, 1).union(track.expected(track.seen+1, 1)))
		t.colour = new(t.belt.usual.lit(t.belt.light))
	}
	best := track.best[0]
	part := track.finish()
	if t.start.passed(track, t.centre) {
		return parts
	}
	// A verdict on the half of a part that happened to be in view could pass the other half's defect.
	if !best.whole && t.offCentre(best.position, track.heading) > 0.2 {
		part = nil
	}
	return append(parts, part)
}

// stride is the number of frames until the next that must be seen: few enough that no part can be
// taken for its neighbour or slip through unseen, and none that could be a part's best.
func (t *Tracker) stride(keep int) int {
	frames := 1.0
	if len(t.tracks) == 0 {
		frames = 2
	}
	if t.speed > 0 {
		step := sizeOf(t.view.Size).span(t.heading) / 3
		if usual, known := t.sizes.usual(); known {
			step = min(step, usual.box.size().span(t.heading)/2)
		} else {
			step /= 3
		}
		frames = step / t.speed
	}
	for _, track := range t.tracks {
		switch {
		case track.done:
		case track.moved():
			frames = min(frames, track.ahead(t.centre)/max(t.speed, 1e-9)-float64(keep-1)/2+0.5)
		case t.speed > 0:
			frames = min(frames, t.centre.minus(track.blob.position()).length()/t.speed-float64(keep)/2)
		}
	}
	return min(max(int(frames), 1), maxStride)
}
