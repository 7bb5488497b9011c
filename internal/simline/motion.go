package simline

import (
	"image"
	"iter"
	"math"
)

type vector struct{ x, y float64 }

func polar(length, angle float64) vector {
	sin, cos := math.Sincos(angle)
	return vector{length * cos, length * sin}
}

func (v vector) plus(w vector) vector   { return vector{v.x + w.x, v.y + w.y} }
func (v vector) times(f float64) vector { return vector{v.x * f, v.y * f} }

// travel is how far the belt has moved by a frame, in diameters.
func (b *Belt) travel(frame int) float64 {
	stop := b.options.Stop
	moving := frame - min(max(frame-stop.At, 0), stop.Frames)
	return float64(moving) * b.options.Speed / b.options.FPS
}

// framesAt is the inverse of travel. It gives more than one frame where the belt stops.
func (b *Belt) framesAt(travel float64) (first, last int) {
	moving, stop := int(math.Round(travel*b.options.FPS/b.options.Speed)), b.options.Stop
	first, last = moving, moving
	if moving > stop.At {
		first += stop.Frames
	}
	if moving >= stop.At {
		last += stop.Frames
	}
	return first, last
}

func (b *Belt) pitch() float64 { return 1 + (b.options.MinGap+b.options.MaxGap)/2 }

// position is the travel at which a part is centred. Each part strays from an even spacing on its
// own, so the millionth is found as quickly as the first, and every gap stays within its range.
func (b *Belt) position(id int) float64 {
	if id == 1 {
		return b.lead
	}
	stray := (b.options.MaxGap - b.options.MinGap) / 4
	return b.lead + float64(id-1)*b.pitch() + between(b.random(id, forPosition), -stray, stray)
}

// inView yields the ids of the parts that may show in a frame.
func (b *Belt) inView(frame int) iter.Seq[int] {
	return func(yield func(int) bool) {
		travel := b.travel(frame)
		first := max(1, int((travel-b.reach-b.lead)/b.pitch()))
		for id := first; b.options.Parts == 0 || id <= b.options.Parts; id++ {
			ahead := b.position(id) - travel
			if ahead > b.reach || ahead >= -b.reach && !yield(id) {
				return
			}
		}
	}
}

// pixels turns a distance along the belt into an offset in the frame. Whole pixels let a frame be
// put together by copying, which is what makes it cheap.
func (b *Belt) pixels(distance float64) image.Point {
	offset := b.heading.times(distance * b.diameter)
	return image.Pt(int(math.Round(offset.x)), int(math.Round(offset.y)))
}
