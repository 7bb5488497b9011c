package track

// colour is a struct and no array, so that it stays in registers.
type colour struct{ b, g, r float32 }

func colourAt(bgr []byte, i int) colour {
	pixel := bgr[3*i : 3*i+3]
	return colour{float32(pixel[0]), float32(pixel[1]), float32(pixel[2])}
}

func grey(level float32) colour { return colour{level, level, level} }

func (c colour) lit(by colour) colour  { return colour{c.b * by.b, c.g * by.g, c.r * by.r} }
func (c colour) over(by colour) colour { return colour{c.b / by.b, c.g / by.g, c.r / by.r} }
func (c colour) plus(o colour) colour  { return colour{c.b + o.b, c.g + o.g, c.r + o.r} }

func (c colour) distance(o colour) uint8 {
	b, g, r := int32(c.b-o.b), int32(c.g-o.g), int32(c.r-o.r)
	return uint8(min(max(b, -b, g, -g, r, -r), 255))
}

// toward is one step of learning.
func (c colour) toward(o colour) colour {
	return c.lit(grey(1 - learningRate)).plus(o.lit(grey(learningRate)))
}

// palette finds the median of each channel.
type palette struct{ b, g, r histogram }

func (p *palette) add(c colour) {
	p.b[min(int(c.b+0.5), 255)]++
	p.g[min(int(c.g+0.5), 255)]++
	p.r[min(int(c.r+0.5), 255)]++
}

func (p *palette) median() colour {
	return colour{float32(p.b.quantile(0.5)), float32(p.g.quantile(0.5)), float32(p.r.quantile(0.5))}
}

type histogram [256]int

func (h *histogram) quantile(share float64) int {
	total := 0
	for _, count := range h {
		total += count
	}
	for level, count := range h {
		if share -= float64(count) / float64(max(total, 1)); share <= 0 {
			return level
		}
	}
	return 0
}

// threshold takes differences from the belt. Much of them may come from something else, such as a
// part that has just come in, and then their lowest quarter is the better measure of the noise.
func (h *histogram) threshold() uint8 {
	noise := min(h.quantile(0.5), 2*h.quantile(0.25)+2)
	return uint8(min(max(leastContrast, noiseFactor*float64(noise)), 128))
}
