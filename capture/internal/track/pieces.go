package track

import (
	"cmp"
	"math"
	"slices"
)

// sizes remembers the latest parts, so that the pieces of a broken one can be told from two parts.
type sizes struct{ latest []blob }

func (s *sizes) learn(part blob) { s.latest = append(s.latest[max(0, len(s.latest)-8):], part) }

// usual is the median part. It goes by each part's largest piece, so that it recovers from a mistake.
func (s *sizes) usual() (blob, bool) {
	if len(s.latest) == 0 {
		return blob{}, false
	}
	sorted := slices.SortedFunc(slices.Values(s.latest), func(a, b blob) int { return cmp.Compare(a.largest, b.largest) })
	return sorted[len(sorted)/2], true
}

// speck reports whether b is far smaller than the parts so far.
func (s *sizes) speck(b blob) bool {
	usual, known := s.usual()
	return known && b.area < usual.largest/10
}

// reach is how far from it a shadow or a piece of it may lie.
func (b blob) reach() float64 { return 0.2 * math.Sqrt(b.box.area()) }

// isShadowOf reports whether b is faint and slight beside the other, which it adjoins.
func (b blob) isShadowOf(other blob) bool {
	adjoins := other.box.grown(other.reach()).intersection(b.box).area() > 0
	// A faint part that is coming in behind a bright one is slight too, but has none of its box inside the other's.
	slight := b.area < 0.15*other.area && b.whole() || b.area < 0.4*other.area && other.box.grown(3).intersection(b.box).area() > b.box.area()/4
	return adjoins && slight && b.contrast < 0.6*other.contrast
}

// assemble joins blobs that together make one part, and returns the largest first.
// What lies still joins nothing: a part that passes a bolt does not take it along.
func (s *sizes) assemble(blobs []blob, still func(blob) bool) []blob {
	usual, known := s.usual()
	slices.SortFunc(blobs, func(a, b blob) int { return cmp.Compare(b.area, a.area) })
	var parts []blob
	for _, piece := range blobs {
		if slices.ContainsFunc(blobs, piece.isShadowOf) {
			continue
		}
		i := slices.IndexFunc(parts, func(part blob) bool {
			enclosed := part.box.intersection(piece.box).area() > 0.6*piece.box.area() && piece.area < 0.6*part.area
			near := part.box.grown(part.reach()).intersection(piece.box).area() > 0
			beside := known && part.box.grown(max(part.reach(), usual.reach())).intersection(piece.box).area() > 0
			crumb := piece.area < 0.15*part.area
			both := part.with(piece)
			fits := known && both.area < 1.35*usual.largest && both.box.area() < 1.6*usual.box.area()
			// Of something that is coming in or going out, the size is not known.
			lacking := func(b blob) bool { return b.whole() && b.area < 0.75*usual.largest }
			fits = fits && (part.whole() && piece.whole() || lacking(part) || lacking(piece))
			return (enclosed && (piece.whole() || piece.cut == part.cut) || near && crumb && piece.whole() || beside && fits) && still(piece) == still(part)
		})
		if i >= 0 {
			parts[i] = parts[i].with(piece)
		} else {
			parts = append(parts, piece)
		}
	}
	return parts
}
