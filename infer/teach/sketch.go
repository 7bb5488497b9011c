package teach

import (
	"cmp"
	"errors"
	"image"
	"math"
	"slices"

	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/blas"
)

const sketchSide = 32

// sketch is a thumbnail without its shading, of length 1, or 0 for a blank picture.
// The product of two is near 1 for the same part in another light.
type sketch [sketchSide * sketchSide]float32

func sketchOf(img gocv.Mat) (s sketch, err error) {
	thumb, shading := gocv.NewMat(), gocv.NewMat()
	defer thumb.Close()
	defer shading.Close()
	err = errors.Join(
		gocv.CvtColor(img, &thumb, gocv.ColorBGRToGray),
		thumb.ConvertTo(&thumb, gocv.MatTypeCV32F),
		gocv.Resize(thumb, &thumb, image.Pt(sketchSide, sketchSide), 0, 0, gocv.InterpolationArea),
		gocv.GaussianBlur(thumb, &shading, image.Pt(5, 5), 0, 0, gocv.BorderReflect),
		gocv.Subtract(thumb, shading, &thumb),
	)
	if err != nil {
		return s, err
	}
	levels, err := thumb.DataPtrFloat32()
	copy(s[:], levels)
	const roundingNoise = 0.1
	if length := math.Sqrt(float64(dot(s[:], s[:]))); length > roundingNoise {
		multiply(s[:], float32(1/length))
	} else {
		clear(s[:])
	}
	return s, err
}

// likeness links a photo to the one that looks most like it.
type likeness struct {
	a, b  int
	alike float32
}

// likenesses has each photo's closest two, and the closest pairs first.
func likenesses(photos []*photo) (links []likeness) {
	const block, closest = 256, 2
	all := newMatrix(len(photos), len(sketch{}))
	for i, p := range photos {
		copy(all.row(i), p.sketch[:])
	}
	for first := 0; first < len(photos); first += block {
		alike := product(blas.NoTrans, all.rows(first, min(first+block, len(photos))), blas.Trans, all)
		for i := range alike.Rows {
			alike.row(i)[first+i] = -1
			for _, other := range largest(alike.row(i), closest) {
				links = append(links, likeness{first + i, other, alike.row(i)[other]})
			}
		}
	}
	slices.SortStableFunc(links, func(a, b likeness) int { return cmp.Compare(b.alike, a.alike) })
	return links
}

// mirror says along which axes a picture is flipped: left to right, and top to bottom.
type mirror [2]bool

var allMirrors = []mirror{{}, {true, false}, {false, true}, {true, true}}

// harmlessMirrors lists those in which a good part still looks like one, by how much less alike two
// good pictures become if one is flipped. Where parts always lie one way round, the other way round
// stays a defect.
func harmlessMirrors(good []*photo) []mirror {
	const mostLost = 0.1
	var sum sketch
	for _, p := range good {
		addScaled(sum[:], 1, p.sketch[:])
	}
	return those(allMirrors, func(m mirror) bool {
		overPairs := sum.lostIn(m)
		for _, p := range good {
			overPairs -= p.sketch.lostIn(m) // a picture is no pair with itself
		}
		return overPairs/float32(len(good)*(len(good)-1)) < mostLost
	})
}

// lostIn is s·s less the product of s with its mirror image.
func (s *sketch) lostIn(m mirror) (lost float32) {
	for i, level := range s {
		at := [2]int{i % sketchSide, i / sketchSide}
		for axis, flipped := range m {
			if flipped {
				at[axis] = sketchSide - 1 - at[axis]
			}
		}
		lost += level * (level - s[at[1]*sketchSide+at[0]])
	}
	return lost
}
