package track

type colour [3]float32

func colourAt(bgr []byte, i int) colour {
	return colour{float32(bgr[3*i]), float32(bgr[3*i+1]), float32(bgr[3*i+2])}
}

func (c colour) lit(by colour) colour { return colour{c[0] * by[0], c[1] * by[1], c[2] * by[2]} }

func (c colour) distance(o colour) uint8 {
	var most int32
	for k := range c {
		d := int32(c[k] - o[k])
		most = max(most, d, -d)
	}
	return uint8(min(most, 255))
}

func (c *colour) approach(o colour, rate float32) {
	for k := range c {
		c[k] += rate * (o[k] - c[k])
	}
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

// threshold takes the histogram of differences on a belt that is mostly bare.
func (h *histogram) threshold() uint8 {
	return uint8(min(max(leastContrast, noiseFactor*float64(h.quantile(0.5))), 128))
}
