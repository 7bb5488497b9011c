package teach

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"andon/internal/onnx"
)

// affine maps a row of features to one value for each of its own rows of weights.
type affine struct {
	weights matrix
	biases  []float32
}

// around makes the map that takes centre to 0.
func around(centre []float32, weights matrix) affine {
	a := affine{weights, make([]float32, weights.Rows)}
	for i := range a.biases {
		a.biases[i] = -dot(weights.row(i), centre)
	}
	return a
}

func (a affine) apply(x matrix) matrix {
	y := product(blas.NoTrans, x, blas.Trans, a.weights)
	y.addToRows(1, a.biases)
	return y
}

// after is the one map that does first, and then a.
func (a affine) after(first affine) affine {
	return affine{product(blas.NoTrans, a.weights, blas.NoTrans, first.weights), a.apply(matrixOf(first.biases, len(first.biases))).Data}
}

// and gives a's values followed by b's.
func (a affine) and(b affine) affine {
	return affine{matrixOf(slices.Concat(a.weights.Data, b.weights.Data), b.weights.Cols), slices.Concat(a.biases, b.biases)}
}

func (a affine) build(g *onnx.Graph, x string) string {
	rows, cols := int64(a.weights.Rows), int64(a.weights.Cols)
	return g.Op("Gemm", []string{x, g.Floats(a.weights.Data, rows, cols), g.Floats(a.biases, rows)}, onnx.Int("transB", 1))
}

// principalAxes maps rows like x's, with each column in units of its own spread, to at most
// `count` uncorrelated values with a mean square of about 1. Whitening evens out the strong and
// the weak axes: not at all at 0, fully at 0.5.
func principalAxes(x matrix, count int, whitening float64) (affine, error) {
	const faint = 0.01 // of the usual spread or variance; below that lies only noise
	mean, centred := x.meanRow(), matrixOf(slices.Clone(x.Data), x.Cols)
	centred.addToRows(-1, mean)
	scatter, units := centred.scatter(), make([]float64, x.Cols)
	for i := range units {
		units[i] = math.Sqrt(scatter.At(i, i) / float64(x.Rows))
	}
	floor := faint*stat.Mean(units, nil) + 1e-6
	for i := range units {
		units[i] += floor
		for j := range i + 1 {
			scatter.SetSym(i, j, scatter.At(i, j)/(units[i]*units[j]*float64(x.Rows)))
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(scatter, true) {
		return affine{}, errors.New("the principal components of the pictures' patches did not converge")
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	variances, weights, power := eigen.Values(nil), newMatrix(min(count, x.Cols), x.Cols), 0.0
	for i := range weights.Rows {
		axis := x.Cols - 1 - i // the largest come last
		gain := math.Pow(variances[axis]+faint, -whitening)
		power += gain * gain * (variances[axis] + faint) / float64(weights.Rows)
		for j, unit := range units {
			weights.row(i)[j] = float32(gain * axes.At(j, axis) / unit)
		}
	}
	multiply(weights.Data, float32(1/math.Sqrt(power)))
	return around(mean, weights), nil
}
