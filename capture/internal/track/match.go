package track

import (
	"cmp"
	"slices"
)

type pair struct {
	track    *track
	blob     int
	likeness float64
}

// match pairs tracks with blobs, one to one. The belt may have stopped, started or changed its speed,
// so several paces are tried for all tracks together.
func (t *Tracker) match(blobs []blob, frame int) (best []pair, pace float64) {
	highest := -1.0
	for _, tried := range []float64{1, 0.75, 1.3, 0.5, 0.25, 0, 1.7} {
		var pairs []pair
		for _, track := range t.tracks {
			expected := t.reach(track, frame, tried)
			for i, blob := range blobs {
				if likeness := expected.likeness(blob.box); likeness > 0 && !track.dwarfedBy(blob) {
					pairs = append(pairs, pair{track, i, likeness})
				}
			}
		}
		pairs = exclusive(pairs)
		total := 0.0
		for _, p := range pairs {
			total += p.likeness
		}
		if total > highest+0.05 {
			best, pace, highest = pairs, tried, total
		}
	}
	// Until its speed is known, a small fast part does not overlap where it was.
	for _, track := range t.tracks {
		for i, blob := range blobs {
			if distance := blob.position().minus(track.blob.position()).length(); !track.moved() && t.speed == 0 && distance < t.length()/2 {
				best = append(best, pair{track, i, -distance})
			}
		}
	}
	return exclusive(best), pace
}

// reach is the box in which a track is expected. One that is cut off may go on beyond the zone's edge.
func (t *Tracker) reach(track *track, frame int, pace float64) box {
	expected := track.expected(frame, pace)
	if track.velocity.length() < t.speed/4 {
		// It stands still, so the other paces mean that the belt has started again.
		expected = expected.moved(t.heading.times(t.speed * max(0, 1-pace) * float64(frame-track.seen)))
	}
	for axis, cut := range track.blob.cut {
		if cut[0] {
			expected.from[axis] = min(expected.from[axis], track.blob.box.from[axis])
		}
		if cut[1] {
			expected.to[axis] = max(expected.to[axis], track.blob.box.to[axis])
		}
	}
	return expected.intersection(box{to: sizeOf(t.view.Size)})
}

// exclusive keeps the likeliest pair of each track and each blob.
func exclusive(pairs []pair) (kept []pair) {
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, p := range pairs {
		if !slices.ContainsFunc(kept, func(k pair) bool { return k.track == p.track || k.blob == p.blob }) {
			kept = append(kept, p)
		}
	}
	return kept
}

// update moves the tracks on to this frame's blobs, and returns those that have vanished.
func (t *Tracker) update(blobs []blob, frame int) (vanished []*track) {
	pairs, pace := t.match(blobs, frame)
	taken := func(i int) bool { return slices.ContainsFunc(pairs, func(p pair) bool { return p.blob == i }) }
	var tracks []*track
	for i, blob := range blobs {
		if !taken(i) {
			tracks = append(tracks, t.begin(blob, frame, pace))
		}
	}
	for _, track := range t.tracks {
		if slices.ContainsFunc(pairs, func(p pair) bool { return p.track == track }) {
			continue
		}
		expected := t.reach(track, frame, pace)
		host := slices.IndexFunc(pairs, func(p pair) bool { return blobs[p.blob].box.intersection(expected).area() > expected.area()/2 })
		switch track.misses++; {
		case host >= 0 && t.twoParts(blobs[pairs[host].blob]): // it touches another part
			pairs[host].track.done = pairs[host].track.done && track.done
		case host >= 0: // it was a piece of that part
			pairs[host].track.done = pairs[host].track.done || track.done && track.moved() && track.blob.area > blobs[pairs[host].blob].area/3
		case track.misses > 2 || expected.area() == 0 || !track.entered && t.sizes.speck(track.blob):
			vanished = append(vanished, track)
		default:
			tracks = append(tracks, track)
		}
	}
	t.travel = 0
	for _, p := range pairs {
		// The shape of what covers the zone says nothing about the line.
		telling := !t.blinds(p.track.blob) && !t.blinds(blobs[p.blob])
		if distance := p.track.follow(blobs[p.blob], frame); distance > 0 && telling {
			if p.track.travelled.length() > 2*leastMovement {
				t.travel = max(t.travel, distance)
			}
			t.heading, t.speed = p.track.heading, max(p.track.velocity.length(), 0.9*t.speed)
		}
		t.reconsider(p.track)
		tracks = append(tracks, p.track)
	}
	t.tracks = tracks
	return vanished
}

// reconsider makes a part of what was taken for a piece, and has grown to one on its way to the centre.
func (t *Tracker) reconsider(track *track) {
	usual, known := t.sizes.usual()
	if known && track.piece > 0 && track.blob.area > max(2*track.piece, 0.6*usual.largest) && track.ahead(t.centre) > t.length()/8 {
		track.done, track.piece = false, 0
	}
}

func (t *Tracker) twoParts(b blob) bool {
	usual, known := t.sizes.usual()
	return known && b.area > 1.5*usual.largest
}

// begin starts a track. A piece that comes away from a part that was inspected is not a new part.
func (t *Tracker) begin(b blob, frame int, pace float64) *track {
	born := &track{blob: b, born: frame, seen: frame, movedAt: frame, velocity: t.heading.times(t.speed)}
	for _, parent := range t.tracks {
		expected := parent.expected(frame, pace).union(parent.expected(frame, 1)).grown(2)
		if parent.done && expected.intersection(b.box).area() > 0.7*b.box.area() {
			born.done = !t.twoParts(parent.blob) || t.centre.minus(b.position()).dot(parent.heading) < 0
			born.piece = b.area
		}
	}
	return born
}
