package track

const (
	leastContrast = 9   // levels, in any one colour channel, that tell a part from a smooth belt
	noiseFactor   = 4.5 // times the median difference: three standard deviations
	learningRate  = 0.1
)

// belt knows what the zone looks like with no part in it. A pixel belongs to a part if it is unlike
// both its own past and the belt's usual colour: the first hides rails and uneven light, and the
// second uncovers the belt where a part lay at the start.
type belt struct {
	view   View
	pixels []int // the indexes of those inside

	bare     []colour // in the first frame's light
	usual    colour   // likewise
	light    colour   // now, as a factor of that
	guessed  []bool   // a part has covered this pixel from the start
	leeway   uint8    // how far such a pixel may be from the usual colour
	noise    uint8    // the latest threshold that could be measured
	covered  []float32
	barest   []colour // the most belt-like colour that a pixel has had while covered
	contrast []uint8  // zero on the belt
	busy     []bool
	finder   *finder
}

// see finds what lies on the belt, and learns from the rest. Parts are expected in the busy boxes,
// and the belt has moved by travel pixels since the last call.
func (b *belt) see(bgr []byte, busy []box, travel float64) []blob {
	clear(b.busy)
	for _, box := range busy {
		box.each(b.view.Size, func(i int) { b.busy[i] = true })
	}
	threshold := b.followLight(bgr)
	usual := b.usual.lit(b.light)
	unlit := grey(1).over(b.light)
	// Whatever stays covered while the belt moves three times the zone's length is no part.
	permanent := float32(3 * max(b.view.Size.X, b.view.Size.Y))
	var sum colour
	var count float32
	for _, i := range b.pixels {
		now := colourAt(bgr, i)
		fromBare, fromUsual := now.distance(b.bare[i].lit(b.light)), now.distance(usual)
		if fromBare > threshold && fromUsual > threshold && (!b.guessed[i] || fromUsual > b.leeway) {
			b.contrast[i] = fromBare
			if now = now.lit(unlit); b.covered[i] == 0 || now.distance(b.usual) < b.barest[i].distance(b.usual) {
				b.barest[i] = now
			}
			if b.covered[i] += float32(travel) + 1e-6; b.covered[i] > permanent {
				b.bare[i], b.guessed[i], b.covered[i] = b.barest[i], false, 0
			}
			continue
		}
		b.contrast[i], b.covered[i], now = 0, 0, now.lit(unlit)
		switch {
		case b.busy[i]: // a part's faint edge, or a piece of it in the belt's colour
		case fromBare > threshold || b.guessed[i]:
			b.bare[i], b.guessed[i] = now, false
		default:
			b.bare[i] = b.bare[i].toward(now)
			if fromUsual <= threshold {
				sum, count = sum.plus(now), count+1
			}
		}
	}
	if count > 0 {
		b.usual = b.usual.toward(sum.over(grey(count)))
	}
	return b.finder.find(b.contrast, threshold)
}

// sweep notes that a whole part has passed over the box. With narrow gaps and a fast belt, a pixel
// there can be covered in every frame without being a piece of the machine.
func (b *belt) sweep(box box) {
	box.each(b.view.Size, func(i int) { b.covered[i] = min(b.covered[i], 1) })
}

// absorb takes what lies in the box for a piece of the machine.
func (b *belt) absorb(box box) {
	box.grown(2).each(b.view.Size, func(i int) {
		if b.covered[i] > 0 {
			b.bare[i], b.guessed[i], b.covered[i] = b.barest[i], false, 0
		}
	})
}
