package track

const (
	leastArea = 20 // pixels: 0.3 % of a zone
	// Of a blob's contrast, the share under which a pixel is only a shadow or a blur beside it.
	fringe = 0.35
)

// blob is a connected patch that is not belt.
type blob struct {
	box      box
	area     float64
	largest  float64 // the area of its largest piece, if it was put together from several
	contrast float64 // the mean, of its largest piece
	centroid vector
	cut      [2][2]bool // for x and y, whether the zone's edge cuts it off at the low and the high end
}

// position lies between the middle of the outline, which suits a broken part, and the centroid,
// which moves by fractions of a pixel.
func (b blob) position() vector { return b.box.middle().plus(b.centroid).times(0.5) }

func (b blob) whole() bool { return b.cut == [2][2]bool{} }

// stretches reports whether it reaches from edge to edge, along x (0) or y (1).
func (b blob) stretches(axis int) bool { return b.cut[axis][0] && b.cut[axis][1] }

func (b blob) with(o blob) blob {
	area := b.area + o.area
	joined := blob{box: b.box.union(o.box), area: area, largest: max(b.largest, o.largest), contrast: b.contrast,
		centroid: b.centroid.times(b.area / area).plus(o.centroid.times(o.area / area))}
	for axis := range 2 {
		for end := range 2 {
			joined.cut[axis][end] = b.cut[axis][end] || o.cut[axis][end]
		}
	}
	return joined
}

// shift is how far it has moved since it was before. An end that is cut off shows no movement.
func (b blob) shift(before blob) (by vector) {
	by = b.position().minus(before.position())
	for axis := range by {
		low, high := b.cut[axis][0] || before.cut[axis][0], b.cut[axis][1] || before.cut[axis][1]
		if low && !high {
			by[axis] = b.box.to[axis] - before.box.to[axis]
		} else if high && !low {
			by[axis] = b.box.from[axis] - before.box.from[axis]
		}
	}
	return by
}

// finder labels blobs, and keeps its buffers between frames.
type finder struct {
	width int
	edges []uint8 // for each pixel, a bit for each side on which the zone ends: left, right, top, bottom
	open  []bool
	stack []int
}

func newFinder(view View) *finder {
	width, n := view.Size.X, len(view.Inside)
	f := &finder{width: width, edges: make([]uint8, n), open: make([]bool, n)}
	for i := range f.edges {
		for side, outside := range [4]bool{
			i%width == 0 || view.Inside[i-1] == 0, i%width == width-1 || view.Inside[i+1] == 0,
			i < width || view.Inside[i-width] == 0, i >= n-width || view.Inside[i+width] == 0,
		} {
			if outside {
				f.edges[i] |= 1 << side
			}
		}
	}
	return f
}

// find takes each pixel's contrast with the belt, which is zero or above threshold.
func (f *finder) find(contrast []uint8, threshold uint8) (blobs []blob) {
	for i, level := range contrast {
		f.open[i] = level > 0
	}
	var cores []int
	for i := range contrast {
		patch := f.flood(i)
		if len(patch) < leastArea {
			continue
		}
		var levels histogram
		for _, i := range patch {
			levels[contrast[i]]++
		}
		// What barely passes the threshold is the belt's own texture.
		if strong := float64(levels.quantile(0.75)); strong >= 1.4*float64(threshold) {
			for _, i := range patch {
				if float64(contrast[i]) >= fringe*strong {
					cores = append(cores, i)
				}
			}
		}
	}
	for _, i := range cores {
		f.open[i] = true
	}
	for _, i := range cores {
		if patch := f.flood(i); len(patch) >= leastArea {
			blobs = append(blobs, f.measure(patch, contrast))
		}
	}
	return blobs
}

// flood closes and returns the open pixels that are connected to start. The result lasts until the next call.
func (f *finder) flood(start int) []int {
	if !f.open[start] {
		return nil
	}
	f.open[start], f.stack = false, append(f.stack[:0], start)
	for n := 0; n < len(f.stack); n++ {
		i := f.stack[n]
		for side, next := range [4]int{i - 1, i + 1, i - f.width, i + f.width} {
			if f.edges[i]&(1<<side) == 0 && f.open[next] {
				f.open[next], f.stack = false, append(f.stack, next)
			}
		}
	}
	return f.stack
}

func (f *finder) measure(patch []int, contrast []uint8) blob {
	var edges uint8
	left, top, right, bottom, sumX, sumY, levels := f.width, len(f.edges), 0, 0, 0, 0, 0
	for _, i := range patch {
		x, y := i%f.width, i/f.width
		left, top, right, bottom = min(left, x), min(top, y), max(right, x+1), max(bottom, y+1)
		edges, sumX, sumY, levels = edges|f.edges[i], sumX+x, sumY+y, levels+int(contrast[i])
	}
	area := float64(len(patch))
	return blob{
		box:  box{vector{float64(left), float64(top)}, vector{float64(right), float64(bottom)}},
		area: area, largest: area, contrast: float64(levels) / area,
		centroid: vector{float64(sumX)/area + 0.5, float64(sumY)/area + 0.5},
		cut:      [2][2]bool{{edges&1 != 0, edges&2 != 0}, {edges&4 != 0, edges&8 != 0}},
	}
}
