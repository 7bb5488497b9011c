package track

import "slices"

const alike = 30 // levels

// newBelt starts from a picture in which parts may lie. The belt's colour is the commonest along
// the zone's edge, the commonest of all or the runner-up; the wrong one makes
// something seem to stretch right across the zone. A colour that is known from before outranks them.
func newBelt(view View, bgr []byte, known *colour) *belt {
	n := len(view.Inside)
	b := &belt{
		view: view, light: grey(1), finder: newFinder(view),
		bare: make([]colour, n), barest: make([]colour, n), guessed: make([]bool, n), busy: make([]bool, n),
		covered: make([]float32, n), contrast: make([]uint8, n),
	}
	var edge []int
	for i, inside := range view.Inside {
		if b.bare[i] = colourAt(bgr, i); inside != 0 {
			if b.pixels = append(b.pixels, i); b.finder.edges[i] != 0 {
				edge = append(edge, i)
			}
		}
	}
	var parts []blob
	fewest := float64(n + 1)
	samples, commonest := [][]int{edge, b.pixels}, b.commonest(b.pixels)
	rest := slices.DeleteFunc(slices.Clone(b.pixels), func(i int) bool { return b.bare[i].distance(commonest) <= alike })
	if len(rest) > len(b.pixels)/4 {
		samples = append(samples, rest)
	}
	if known != nil {
		if same := slices.DeleteFunc(slices.Clone(b.pixels), func(i int) bool { return b.bare[i].distance(*known) > alike }); len(same) > len(b.pixels)/4 {
			samples = [][]int{same}
		}
	}
	for _, sample := range samples {
		usual, leeway, blobs := b.suppose(sample)
		stretching := 0.0
		var compact []blob
		for _, blob := range blobs {
			if blob.stretches(0) || blob.stretches(1) {
				stretching += blob.area
			} else {
				compact = append(compact, blob)
			}
		}
		if stretching < fewest {
			fewest, parts, b.usual, b.leeway = stretching, compact, usual, leeway
		}
	}
	b.noise = b.leeway
	for _, part := range parts {
		part.box.grown(2).each(view.Size, func(i int) { b.guessed[i] = true })
	}
	for _, part := range parts {
		under := b.around(part.box)
		part.box.grown(2).each(view.Size, func(i int) { b.bare[i] = under })
	}
	return b
}

// around is the belt's colour beside a box, which under uneven light is not the usual one.
func (b *belt) around(box box) colour {
	var ring []int
	box.grown(5).each(b.view.Size, func(i int) {
		if b.view.Inside[i] != 0 && !b.guessed[i] && b.bare[i].distance(b.usual) <= b.leeway {
			ring = append(ring, i)
		}
	})
	if len(ring) < leastArea {
		return b.usual
	}
	return b.commonest(ring)
}

// commonest returns the median of the largest group of like colours.
func (b *belt) commonest(sample []int) colour {
	const tries = 32
	var largest []int
	for n := 0; n < len(sample); n += len(sample)/tries + 1 {
		var group []int
		for _, i := range sample {
			if b.bare[i].distance(b.bare[sample[n]]) <= alike {
				group = append(group, i)
			}
		}
		if len(group) > len(largest) {
			largest = group
		}
	}
	var colours palette
	for _, i := range largest {
		colours.add(b.bare[i])
	}
	return colours.median()
}

// suppose takes the sample's commonest colour for the belt's, and finds what stands out from it.
func (b *belt) suppose(sample []int) (usual colour, leeway uint8, blobs []blob) {
	usual = b.commonest(sample)
	var spread histogram
	for _, i := range sample {
		spread[b.bare[i].distance(usual)]++
	}
	leeway = min(spread.threshold(), 2*alike)
	for _, i := range b.pixels {
		if b.contrast[i] = b.bare[i].distance(usual); b.contrast[i] <= leeway {
			b.contrast[i] = 0
		}
	}
	return usual, leeway, b.finder.find(b.contrast, leeway)
}
