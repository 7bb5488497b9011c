package split

import "gonum.org/v1/gonum/blas/blas32"

// ThumbnailSide is the width and height of a Thumbnail.
const ThumbnailSide = 32

// Thumbnail is a picture in grey, averaged down to a square. That removes noise and the marks of
// compression, and keeps what lay where.
type Thumbnail [ThumbnailSide * ThumbnailSide]uint8

type levels [len(Thumbnail{})]float32

func (l *levels) vector() blas32.Vector { return blas32.Vector{N: len(l), Inc: 1, Data: l[:]} }

// likeness is a thumbnail with a mean of 0 and a length of 1, so that brightness and contrast do
// not count, and distances run from 0 to 2.
type likeness struct {
	levels levels
	// outline is levels, averaged further. Two are never further apart than their levels.
	outline [outlineSide * outlineSide]float32
}

const outlineSide = 8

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
	length := max(blas32.Nrm2(l.levels.vector()), leastLength)
	for i := range l.levels {
		l.levels[i] /= length
		l.outline[i/ThumbnailSide/block*outlineSide+i%ThumbnailSide/block] += l.levels[i] / block
	}
	return l
}

// squaredDistance stops early, with some value above limit, once it has passed that.
func (l *likeness) squaredDistance(other *likeness, limit float32) float32 {
	if least := sumOfSquares(l.outline[:], other.outline[:], limit); least > limit {
		return least
	}
	return sumOfSquares(l.levels[:], other.levels[:], limit)
}

func sumOfSquares(a, b []float32, limit float32) (sum float32) {
	for i := 0; i < len(a) && sum <= limit; i += 4 {
		x, y := a[i:i+4], b[i:i+4]
		d0, d1, d2, d3 := x[0]-y[0], x[1]-y[1], x[2]-y[2], x[3]-y[3]
		sum += d0*d0 + d1*d1 + d2*d2 + d3*d3
	}
	return sum
}

// alignedDistance is what is left of the distance once a slight shift or stretch is allowed for.
// To first order, those add multiples of the picture's slopes, which are projected out.
func (l *likeness) alignedDistance(other *likeness) float32 {
	var (
		left  levels
		moves [4]levels
	)
	both := func(x, y int) float32 {
		i := min(max(y, 0), ThumbnailSide-1)*ThumbnailSide + min(max(x, 0), ThumbnailSide-1)
		return l.levels[i] + other.levels[i]
	}
	for i := range left {
		x, y := i%ThumbnailSide, i/ThumbnailSide
		across, down := both(x+1, y)-both(x-1, y), both(x, y+1)-both(x, y-1)
		left[i], moves[0][i], moves[1][i], moves[2][i], moves[3][i] = l.levels[i]-other.levels[i], across, down, across*float32(x), down*float32(y)
	}
	projectOut := func(move, from *levels) {
		if square := blas32.Dot(move.vector(), move.vector()); square > 1e-9 {
			blas32.Axpy(-blas32.Dot(move.vector(), from.vector())/square, move.vector(), from.vector())
		}
	}
	for i := range moves {
		projectOut(&moves[i], &left)
		for j := i + 1; j < len(moves); j++ {
			projectOut(&moves[i], &moves[j])
		}
	}
	return blas32.Nrm2(left.vector())
}
