package track

import (
	"image"
	"math"

	"andon/internal/core"
)

// View says which piece of the frame a tracker is shown.
type View struct {
	Size     image.Point
	Inside   []byte     // for each pixel, not zero where it lies in the zone and under no mask
	From, To core.Point // the corners, as fractions of the frame
}

// SizeFor is the size to which a zone's bounding box is to be shrunk.
func SizeFor(box image.Point) image.Point {
	const pixels, longestSide = 80 * 80, 256
	scale := min(1, math.Sqrt(pixels/float64(box.X*box.Y)), longestSide/float64(max(box.X, box.Y)))
	return image.Pt(max(8, int(float64(box.X)*scale)), max(8, int(float64(box.Y)*scale)))
}

// centre is the zone's centre of area.
func (v View) centre() vector {
	var sum vector
	count := 0.0
	for i, inside := range v.Inside {
		if inside != 0 {
			sum, count = sum.plus(vector{float64(i%v.Size.X) + 0.5, float64(i/v.Size.X) + 0.5}), count+1
		}
	}
	return sum.times(1 / max(count, 1))
}

// into gives a point of this view in the pixels of another.
func (v View) into(other View, p vector) (q vector) {
	sizes, otherSizes := sizeOf(v.Size), sizeOf(other.Size)
	for axis := range q {
		fraction := v.From[axis] + p[axis]/sizes[axis]*(v.To[axis]-v.From[axis])
		q[axis] = (fraction - other.From[axis]) / (other.To[axis] - other.From[axis]) * otherSizes[axis]
	}
	return q
}

// vector is x and y in a view's pixels.
type vector [2]float64

func sizeOf(p image.Point) vector { return vector{float64(p.X), float64(p.Y)} }

func (a vector) plus(b vector) vector   { return vector{a[0] + b[0], a[1] + b[1]} }
func (a vector) minus(b vector) vector  { return vector{a[0] - b[0], a[1] - b[1]} }
func (a vector) times(k float64) vector { return vector{a[0] * k, a[1] * k} }
func (a vector) dot(b vector) float64   { return a[0]*b[0] + a[1]*b[1] }
func (a vector) length() float64        { return math.Hypot(a[0], a[1]) }
func (a vector) unit() vector           { return a.times(1 / max(a.length(), 1e-9)) }

// span is how far a box of this size reaches along a heading, through its middle.
func (a vector) span(heading vector) float64 {
	return 1 / max(math.Abs(heading[0])/a[0], math.Abs(heading[1])/a[1], 1e-9)
}

type box struct{ from, to vector }

func (b box) size() vector        { return b.to.minus(b.from) }
func (b box) middle() vector      { return b.from.plus(b.to).times(0.5) }
func (b box) area() float64       { return max(0, b.size()[0]) * max(0, b.size()[1]) }
func (b box) moved(by vector) box { return box{b.from.plus(by), b.to.plus(by)} }
func (b box) grown(by float64) box {
	return box{b.from.minus(vector{by, by}), b.to.plus(vector{by, by})}
}

func (b box) union(o box) box {
	return box{vector{min(b.from[0], o.from[0]), min(b.from[1], o.from[1])}, vector{max(b.to[0], o.to[0]), max(b.to[1], o.to[1])}}
}

func (b box) intersection(o box) box {
	return box{vector{max(b.from[0], o.from[0]), max(b.from[1], o.from[1])}, vector{min(b.to[0], o.to[0]), min(b.to[1], o.to[1])}}
}

// likeness is the intersection over the union.
func (b box) likeness(o box) float64 {
	shared := b.intersection(o).area()
	return shared / max(b.area()+o.area()-shared, 1e-9)
}

// each calls visit with the index of every pixel that the box touches.
func (b box) each(size image.Point, visit func(i int)) {
	b = b.intersection(box{to: sizeOf(size)})
	for y := int(b.from[1]); float64(y) < b.to[1]; y++ {
		for x := int(b.from[0]); float64(x) < b.to[0]; x++ {
			visit(y*size.X + x)
		}
	}
}
