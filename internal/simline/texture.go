package simline

import (
	"image/color"
	"math"
	"math/rand/v2"
)

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }

func mix(from, to, share float64) float64 { return from + (to-from)*share }

// ramp rises from 0 at low to 1 at high.
func ramp(value, low, high float64) float64 {
	switch {
	case value <= low:
		return 0
	case value >= high:
		return 1
	}
	return (value - low) / (high - low)
}

func ease(share float64) float64 { return share * share * (3 - 2*share) }

func level(value float64) uint8 { return uint8(ramp(value, 0, 255)*255 + 0.5) }

func bgr(c color.RGBA) [3]float64 { return [3]float64{float64(c.B), float64(c.G), float64(c.R)} }

// noise is smooth, lies between -1 and 1, has features of size 1, and repeats after period.
type noise struct {
	period int // a power of two
	values []float64
}

func newNoise(random *rand.Rand, period int) noise {
	n := noise{period, make([]float64, period*period)}
	for i := range n.values {
		n.values[i] = between(random, -1, 1)
	}
	return n
}

func (n *noise) at(x, y float64) float64 {
	left, top, mask := math.Floor(x), math.Floor(y), n.period-1
	x0, x1 := int(left)&mask, (int(left)+1)&mask
	upper, lower := n.values[(int(top)&mask)*n.period:], n.values[((int(top)+1)&mask)*n.period:]
	share := ease(x - left)
	return mix(mix(upper[x0], upper[x1], share), mix(lower[x0], lower[x1], share), ease(y-top))
}

// plane is a square of values to paint on, whose opposite edges meet. Its origin is its centre.
type plane struct {
	side   int
	scale  float64 // pixels to a unit of length
	values []float64
}

func newPlane(side int, scale float64) plane { return plane{side, scale, make([]float64, side*side)} }

func wrap(index, side int) int { return (index%side + side) % side }

// dab adds a round spot with a soft edge. One that is finer than a pixel turns faint instead.
func (p plane) dab(at vector, radius, amount float64) {
	radius *= p.scale
	if radius < 1.2 {
		radius, amount = 1.2, amount*radius/1.2
	}
	middle := float64(p.side-1) / 2
	cx, cy := at.x*p.scale+middle, at.y*p.scale+middle
	for y := math.Ceil(cy - radius); y <= cy+radius; y++ {
		row := p.values[wrap(int(y), p.side)*p.side:]
		for x := math.Ceil(cx - radius); x <= cx+radius; x++ {
			if inside := 1 - ((x-cx)*(x-cx)+(y-cy)*(y-cy))/(radius*radius); inside > 0 {
				row[wrap(int(x), p.side)] += amount * inside * inside
			}
		}
	}
}

// line adds a straight stroke, which is about as deep as amount along its middle.
func (p plane) line(from, step vector, radius, amount float64) {
	spacing := max(radius, 1.2/p.scale)
	length := math.Hypot(step.x, step.y)
	dabs := math.Ceil(2 * length / spacing)
	for i := 0.0; i < dabs; i++ {
		p.dab(from.plus(step.times(i/dabs)), radius, amount*length/dabs/spacing)
	}
}
