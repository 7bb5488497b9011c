package teach

import (
	"errors"
	"image"
	"image/color"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gocv.io/x/gocv"
)

// paintFlaw puts a crack, a spot, a stain or a misplaced piece on a picture, and returns the cells
// of a grid that show it best. Such flaws teach the head; no figure is ever measured on them.
func paintFlaw(img gocv.Mat, grid image.Point, random *rand.Rand) ([]int, error) {
	pixels, err := img.DataPtrUint8()
	if err != nil {
		return nil, err
	}
	size, clean := image.Pt(img.Cols(), img.Rows()), slices.Clone(pixels)
	changed := make([]float32, grid.X*grid.Y)
	// Black on black shows nothing, so it tries again.
	const tries, visibleLevels, visiblePixels = 20, 10, 12
	for try, visible := 0, 0; try < tries && visible < visiblePixels; try++ {
		copy(pixels, clean)
		clear(changed)
		visible = 0
		f := newFlaw(size, random)
		cover, err := f.cover(size)
		if err != nil {
			return nil, err
		}
		for at, covered := range cover {
			if covered != 0 && f.paint(pixels, clean, at, covered) > visibleLevels {
				visible++
				changed[at/size.X*grid.Y/size.Y*grid.X+at%size.X*grid.X/size.X]++
			}
		}
	}
	const mostCells = 32
	cells := largest(changed, mostCells)
	return those(cells, func(cell int) bool { return changed[cell] >= 0.3*changed[cells[0]] }), nil
}

type flaw struct {
	// outline is in pixels. It is a line of some width, or else the edge of an area.
	outline []complex128
	width   float64
	// The flaw shows the pixels that lie `moved` further on, or if that is 0, a tint.
	moved   int
	tint    [3]float64
	opacity float64
}

func newFlaw(size image.Point, random *rand.Rand) flaw {
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	side := math.Sqrt(float64(size.X * size.Y))
	at := complex(random.Float64()*float64(size.X), random.Float64()*float64(size.Y))
	heading := cmplx.Rect(1, within(math.Pi, random))
	blob := func(radius float64) (outline []complex128) {
		const corners = 10
		stretch := math.Exp(0.4 * random.NormFloat64())
		for i := range corners {
			p := cmplx.Rect(radius*between(0.6, 1.2), 2*math.Pi*float64(i)/corners)
			outline = append(outline, at+heading*complex(real(p)*stretch, imag(p)/stretch))
		}
		return outline
	}
	f := flaw{opacity: 0.3 + 0.6*random.Float64()}
	switch shade := random.Float64(); {
	case shade < 0.25:
		f.tint = [3]float64{255, 255, 255}
	case shade < 0.35:
		f.tint = [3]float64{255 * random.Float64(), 255 * random.Float64(), 255 * random.Float64()}
	}
	switch shape := random.Float64(); {
	case shape < 0.3:
		const bends = 9
		f.width, heading = between(1.5, 3.6), heading*complex(side*between(0.007, 0.04), 0)
		for range bends {
			f.outline = append(f.outline, at)
			heading *= cmplx.Rect(1, 0.35*random.NormFloat64())
			at += heading
		}
	case shape < 0.7:
		f.outline = blob(side * between(0.01, 0.05))
	case shape < 0.82:
		f.outline, f.opacity = blob(side*between(0.02, 0.35)), f.opacity*2/3
	default:
		f.outline, f.opacity, f.moved = blob(side*between(0.02, 0.35)), 1, 1+random.IntN(size.X*size.Y-1)
	}
	return f
}

// cover says how much of each pixel the flaw covers, up to 255.
func (f flaw) cover(size image.Point) ([]byte, error) {
	const finer = 2 // it is drawn larger and shrunk, for soft edges
	points := make([]image.Point, len(f.outline))
	for i, p := range f.outline {
		points[i] = image.Pt(int(finer*real(p)), int(finer*imag(p)))
	}
	outline := gocv.NewPointsVectorFromPoints([][]image.Point{points})
	defer outline.Close()
	mask := gocv.NewMatWithSizeFromScalar(gocv.Scalar{}, finer*size.Y, finer*size.X, gocv.MatTypeCV8U)
	defer mask.Close()
	var err error
	if white := (color.RGBA{B: 255}); f.width > 0 {
		err = gocv.Polylines(&mask, outline, false, white, int(finer*f.width)-1)
	} else {
		err = gocv.FillPoly(&mask, outline, white)
	}
	err = errors.Join(err, gocv.Resize(mask, &mask, size, 0, 0, gocv.InterpolationArea))
	return mask.ToBytes(), err
}

// paint changes one pixel, and returns by how many levels.
func (f flaw) paint(pixels, clean []byte, at int, covered byte) (levels float64) {
	for channel, to := range f.tint {
		i := 3*at + channel
		if f.moved != 0 {
			to = float64(clean[(i+3*f.moved)%len(clean)])
		}
		change := (to - float64(clean[i])) * f.opacity * float64(covered) / 255
		pixels[i] = byte(float64(clean[i]) + change + 0.5)
		levels += math.Abs(change) / 3
	}
	return levels
}
