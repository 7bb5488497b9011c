package track

// start is the moment at which a tracker began to watch its view. Parts that had passed by then are
// not its business.
type start struct {
	frame int
	// After a move, what the old view knew, in the pixels of the new.
	moved  bool
	centre vector
	known  []*track
}

// passed reports whether the part was dealt with before the start.
func (s start) passed(part *track, centre vector) bool {
	if !s.moved && part.born != s.frame {
		return false
	}
	then := part.blob.position().minus(part.travelled).minus(part.velocity.times(float64(part.born - s.frame)))
	if !s.moved {
		return then.minus(centre).dot(part.heading) > 1+1.5*part.velocity.length()
	}
	for _, old := range s.known {
		was, is := old.expected(s.frame, 1), part.blob.box.moved(then.minus(part.blob.position()))
		if was.intersection(is).area() > 0.5*min(was.area(), is.area()) {
			return old.done
		}
	}
	return part.moved() && then.minus(s.centre).dot(part.heading) > 0
}

// Move aims the tracker at another view of the same belt. Parts that were inspected in the old one
// are not inspected again. It returns, as lost, those that were not and are already past the new one.
func (t *Tracker) Move(view View) (lost []Part) {
	old := *t
	*t = *New(view)
	place := func(p vector) vector { return old.view.into(view, p) }
	scale := func(v vector) vector { return place(v).minus(place(vector{})) }
	t.heading, t.speed = scale(old.heading).unit(), scale(old.heading.times(old.speed)).length()
	t.colour = old.colour
	t.start = start{moved: true, centre: place(old.centre)}
	for _, track := range old.tracks {
		track.blob.box = box{place(track.blob.box.from), place(track.blob.box.to)}
		track.blob.centroid, track.velocity = place(track.blob.centroid), scale(track.velocity)
		t.start.known = append(t.start.known, track)
		beyond := track.blob.box.intersection(box{to: sizeOf(view.Size)}).area() < track.blob.box.area()/2
		if !track.done && track.moved() && beyond && track.ahead(t.centre) < 0 {
			track.done, lost = true, append(lost, nil)
		}
	}
	return lost
}
