package simline

import (
	"image/color"
	"math/rand/v2"
)

// rubber is a square of worn belt that repeats without a seam, as BGR.
type rubber struct {
	side   int
	pixels []uint8
}

const rubberSide = 3.2 // in diameters

func newRubber(random *rand.Rand, diameter float64, heading vector, colour color.RGBA) rubber {
	side := int(rubberSide * diameter)
	anywhere := func() vector { return vector{random.Float64(), random.Float64()}.times(rubberSide) }
	wear := newPlane(side, diameter)
	for range 260 { // scuffs, along the way that the belt runs
		wear.line(anywhere(), heading.times(between(random, 0.2, 1.6)), between(random, 0.003, 0.012), between(random, -3.5, 5))
	}
	for range 160 { // dust
		wear.dab(anywhere(), between(random, 0.003, 0.009), between(random, 4, 26))
	}
	patches, pebbles := newNoise(random, 8), newNoise(random, 256)
	r, base := rubber{side, make([]uint8, 3*side*side)}, bgr(colour)
	for i, worn := range wear.values {
		u, v := float64(i%side)/float64(side), float64(i/side)/float64(side)
		shade := 2*patches.at(8*u, 8*v) + 4.5*pebbles.at(256*u, 256*v) + worn
		for channel, value := range base {
			r.pixels[3*i+channel] = level(value + shade)
		}
	}
	return r
}

// fill copies into row the belt from (x, y) rightward.
func (r rubber) fill(row []uint8, x, y int) {
	source := r.pixels[3*r.side*wrap(y, r.side):][:3*r.side]
	for done := copy(row, source[3*wrap(x, r.side):]); done < len(row); {
		done += copy(row[done:], source)
	}
}
