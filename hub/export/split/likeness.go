package split

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
)

// ThumbnailSide is the width and height of a Thumbnail.
const ThumbnailSide = 32

// Thumbnail is a picture in grey, averaged down to a square. That removes noise and the marks of
// compression, and keeps what lay where.
type Thumbnail [ThumbnailSide * ThumbnailSide]uint8

// Two pictures are near duplicates if they are close, and far closer than either is to the other
// pictures of its camera. A fixed limit alone cannot serve both a shelf and a fixture in which every
// part looks the same. Distances are between thumbnails of mean 0 and length 1, so from 0 to 2.
const (
	alwaysNear = 0.02
	neverNear  = 0.25
	// shareOfUsual is how much closer than usual they must be.
	shareOfUsual = 0.5
	// usualQuantile of the distances to up to usualAmong others is usual: low, since a camera may
	// see several products.
	usualQuantile = 0.1
	usualAmong    = 200
)

// likeness is a thumbnail made ready for comparing.
type likeness struct {
	levels [len(Thumbnail{})]float32
	// outline is levels, averaged further. Two are never further apart than their levels.
	outline [outlineSide * outlineSide]float32
	reach   float32 // the square of the largest distance to a near duplicate
}

const outlineSide = 4

// newLikeness takes out brightness and contrast.
func newLikeness(thumbnail *Thumbnail) (l likeness) {
	// An empty, even picture is all noise, which must not be blown up into a pattern.
	const leastLength = 2 * ThumbnailSide
	const block = ThumbnailSide / outlineSide
	var mean float32
	for _, level := range thumbnail {
		mean += float32(level) / float32(len(thumbnail))
	}
	for i, level := range thumbnail {
		l.levels[i] = float32(level) - mean
	}
	length := max(blas32.Nrm2(l.vector()), leastLength)
	for i := range l.levels {
		l.levels[i] /= length
		l.outline[i/ThumbnailSide/block*outlineSide+i%ThumbnailSide/block] += l.levels[i] / block
	}
	return l
}

func (l *likeness) vector() blas32.Vector {
	return blas32.Vector{N: len(l.levels), Inc: 1, Data: l.levels[:]}
}

// squaredDistance stops early, with some value above limit, once it has passed that.
func squaredDistance(a, b []float32, limit float32) (sum float32) {
	for i := 0; i < len(a) && sum <= limit; i += 4 {
		x, y := a[i:i+4], b[i:i+4]
		d0, d1, d2, d3 := x[0]-y[0], x[1]-y[1], x[2]-y[2], x[3]-y[3]
		sum += d0*d0 + d1*d1 + d2*d2 + d3*d3
	}
	return sum
}

func (l *likeness) near(other *likeness) bool {
	reach := min(l.reach, other.reach)
	return squaredDistance(l.outline[:], other.outline[:], reach) <= reach && squaredDistance(l.levels[:], other.levels[:], reach) <= reach
}

func likenesses(items []Item) []likeness {
	all, views := make([]likeness, len(items)), map[string][]int{}
	for i, item := range items {
		all[i], views[item.View] = newLikeness(item.Thumbnail), append(views[item.View], i)
	}
	var squares []float32
	for _, members := range views {
		among := min(len(members), usualAmong)
		for _, i := range members {
			squares = squares[:0]
			for k := range among {
				// Copies say nothing of what is usual, and a stopped belt makes many.
				if square := squaredDistance(all[i].levels[:], all[members[k*len(members)/among]].levels[:], math.MaxFloat32); square > alwaysNear*alwaysNear {
					squares = append(squares, square)
				}
			}
			all[i].reach = alwaysNear * alwaysNear
			if slices.Sort(squares); len(squares) > 0 {
				usual := squares[int(math.Ceil(usualQuantile*float64(len(squares)-1)))]
				all[i].reach = min(max(shareOfUsual*shareOfUsual*usual, all[i].reach), neverNear*neverNear)
			}
		}
	}
	return all
}
