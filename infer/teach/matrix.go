package teach

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// matrix is in float32, as the model is, which halves the memory and time of gonum's Dense.
type matrix blas32.General

func newMatrix(rows, cols int) matrix { return matrixOf(make([]float32, rows*cols), cols) }

func matrixOf(data []float32, cols int) matrix {
	return matrix{Rows: len(data) / cols, Cols: cols, Stride: cols, Data: data}
}

func (m matrix) row(i int) []float32 { return m.Data[i*m.Cols:][:m.Cols] }

func (m matrix) rows(from, to int) matrix { return matrixOf(m.Data[from*m.Cols:to*m.Cols], m.Cols) }

// pick copies some rows.
func (m matrix) pick(rows []int) matrix {
	picked := newMatrix(len(rows), m.Cols)
	for i, row := range rows {
		copy(picked.row(i), m.row(row))
	}
	return picked
}

// atMost thins the rows out at random.
func (m matrix) atMost(rows int, random *rand.Rand) matrix {
	if m.Rows <= rows {
		return m
	}
	return m.pick(random.Perm(m.Rows)[:rows])
}

func (m matrix) addToRows(factor float32, values []float32) {
	for i := range m.Rows {
		addScaled(m.row(i), factor, values)
	}
}

func (m matrix) meanRow() []float32 {
	mean := make([]float32, m.Cols)
	for i := range m.Rows {
		addScaled(mean, 1/float32(m.Rows), m.row(i))
	}
	return mean
}

// scatter is the sum of each row's outer product with itself.
func (m matrix) scatter() *mat.SymDense {
	sums := make([]float64, m.Cols*m.Cols)
	for i, sum := range product(blas.Trans, m, blas.NoTrans, m).Data {
		sums[i] = float64(sum)
	}
	return mat.NewSymDense(m.Cols, sums)
}

func dot(a, b []float32) float32 { return blas32.Implementation().Sdot(len(a), a, 1, b, 1) }

func addScaled(to []float32, factor float32, values []float32) {
	blas32.Implementation().Saxpy(len(to), factor, values, 1, to, 1)
}

func multiply(values []float32, factor float32) {
	blas32.Implementation().Sscal(len(values), factor, values, 1)
}

// largest returns the places of the k largest values, for a small k.
func largest(values []float32, k int) []int {
	top := make([]int, 0, k+1)
	for i, value := range values {
		at := len(top)
		for at > 0 && value > values[top[at-1]] {
			at--
		}
		if at < k {
			top = slices.Insert(top, at, i)
			top = top[:min(len(top), k)]
		}
	}
	return top
}

func quantile(p float64, values []float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
