package track

import (
	"cmp"
	"math"
	"slices"
)

// So many pixels of movement are no noise.
const leastMovement = 3

type sighting struct {
	frame    int
	position vector
	whole    bool
}

// track is one thing, followed from frame to frame.
type track struct {
	blob       blob
	born, seen int // frame numbers
	movedAt    int
	misses     int

	velocity  vector // pixels a frame
	measured  bool   // the velocity is its own, and not the line's
	travelled vector
	drift     vector  // movement since the heading was last set
	overtaken float64 // how far other things have moved while it has not
	heading   vector  // of length 1; zero until it has moved
	entered   bool    // it is more than a sliver at the zone's edge, whose heading would be guesswork

	best []sighting // the nearest to the centre first
	done bool
	// piece is the area at which it came away from a part that was done, and zero for any other track.
	piece float64
}

func (t *track) moved() bool { return t.heading != vector{} }

// dwarfedBy reports whether b is too large to be the same thing, seen whole.
func (t *track) dwarfedBy(b blob) bool { return t.blob.whole() && b.area > 4*t.blob.area }

func (t *track) expected(frame int, pace float64) box {
	return t.blob.box.moved(t.velocity.times(pace * float64(frame-t.seen)))
}

// follow returns how far it has moved.
func (t *track) follow(to blob, frame int) float64 {
	shift, frames := to.shift(t.blob), float64(frame-t.seen)
	// A small surprise is mostly noise, and a large one a change of speed.
	trust := min(1, 0.3+shift.minus(t.velocity.times(frames)).length()/4)
	if !t.measured {
		trust = 1
	}
	t.velocity = t.velocity.times(1 - trust).plus(shift.times(trust / frames))
	t.blob, t.seen, t.misses, t.measured = to, frame, 0, true
	t.travelled, t.drift = t.travelled.plus(shift), t.drift.plus(shift)
	if distance := t.drift.length(); distance >= leastMovement {
		t.heading, t.drift, t.movedAt = t.drift.plus(t.heading.times(leastMovement)).unit(), vector{}, frame
		return distance
	}
	return 0
}

// ahead is how far it has yet to go to the centre; negative once it has passed.
func (t *track) ahead(centre vector) float64 { return centre.minus(t.blob.position()).dot(t.heading) }

// consider keeps the latest frame if it is among the best.
func (t *track) consider(centre vector, keep int) {
	now := sighting{t.seen, t.blob.position(), t.blob.whole()}
	// While it stands still, the newest frames are as good as any and better show its state.
	if len(t.best) == keep && t.best[keep-1].position.minus(now.position).length() < 0.1 {
		now.position, t.best = t.best[keep-1].position, t.best[:keep-1]
	}
	distance := func(s sighting) float64 {
		if !t.moved() {
			return centre.minus(s.position).length()
		}
		return math.Abs(centre.minus(s.position).dot(t.heading))
	}
	t.best = slices.Insert(t.best, 0, now)
	slices.SortStableFunc(t.best, func(a, b sighting) int { return cmp.Compare(distance(a), distance(b)) })
	t.best = t.best[:min(keep, len(t.best))]
}

// finish returns its best frames.
func (t *track) finish() (part Part) {
	for _, s := range t.best {
		part = append(part, s.frame)
	}
	t.best, t.done = nil, true
	return part
}
