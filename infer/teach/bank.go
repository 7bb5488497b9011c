package teach

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/sampleuv"
)

// bank holds the kinds of patch that good parts have. Each kind has a mean and a full covariance,
// so an edge may vary in the ways that good edges do, and in no other.
type bank struct {
	axes affine
	// kinds gives a patch's offset from each kind in turn, in that kind's standard deviations.
	kinds affine
}

const (
	bankAxes = 96
	// mostWeights bounds the time that scoring takes. Fewer axes leave room for more kinds.
	mostWeights, mostKinds = 48 * bankAxes * bankAxes, 128
	// A kind needs this many patches to show its covariance.
	patchesPerAxis = 4
	kMeansRounds   = 2
	// ridge is a variance, where the features' is 1, below which nothing is told apart.
	ridge = 1e-3
)

func learnBank(patches matrix, random *rand.Rand) (b bank, err error) {
	if b.axes, err = principalAxes(patches, bankAxes, 0); err != nil {
		return b, err
	}
	size := b.axes.weights.Rows
	kinds := kMeans(b.axes.apply(patches), min(mostKinds, mostWeights/(size*size), 1+patches.Rows/(patchesPerAxis*size)), random)
	means, scatters, common := make([][]float32, len(kinds)), make([]*mat.SymDense, len(kinds)), mat.NewSymDense(size, nil)
	for i, kind := range kinds {
		means[i] = kind.meanRow()
		kind.addToRows(-1, means[i])
		scatters[i] = kind.scatter()
		common.AddSym(common, scatters[i])
	}
	common.ScaleSym(1/float64(patches.Rows), common)
	for i := range size {
		common.SetSym(i, i, common.At(i, i)+ridge)
	}
	for i, kind := range kinds {
		// The common covariance is mixed in, the more so the fewer patches a kind has. Otherwise
		// one that happens to be tight would make noise look like a defect.
		doubt := float64(size) + 0.05*float64(kind.Rows)
		var covariance mat.SymDense
		covariance.ScaleSym(doubt, common)
		covariance.AddSym(&covariance, scatters[i])
		covariance.ScaleSym(1/(doubt+float64(kind.Rows)), &covariance)
		weights, err := inverseRoot(&covariance)
		if err != nil {
			return b, err
		}
		b.kinds = b.kinds.and(around(means[i], weights))
	}
	return b, nil
}

// kMeans returns the rows of each cluster that has any.
func kMeans(x matrix, k int, random *rand.Rand) (clusters []matrix) {
	centres := seeds(x, k, random)
	for range kMeansRounds {
		// The nearest centre c is the one with the largest x·c - c·c/2.
		nearness := affine{centres, make([]float32, centres.Rows)}
		for i := range centres.Rows {
			nearness.biases[i] = -dot(centres.row(i), centres.row(i)) / 2
		}
		near, members := nearness.apply(x), make([][]int, centres.Rows)
		for i := range x.Rows {
			nearest := largest(near.row(i), 1)[0]
			members[nearest] = append(members[nearest], i)
		}
		var means []float32
		clusters = nil
		for _, rows := range those(members, func(rows []int) bool { return rows != nil }) {
			clusters = append(clusters, x.pick(rows))
			means = append(means, clusters[len(clusters)-1].meanRow()...)
		}
		centres = matrixOf(means, x.Cols)
	}
	return clusters
}

// seeds is k-means++, which spends few clusters on the plain background.
func seeds(x matrix, k int, random *rand.Rand) matrix {
	const candidates = 2000
	x = x.atMost(candidates, random)
	squares, gaps := make([]float32, x.Rows), slices.Repeat([]float64{math.Inf(1)}, x.Rows)
	for i := range squares {
		squares[i] = dot(x.row(i), x.row(i))
	}
	var chosen []int
	choice := sampleuv.NewWeighted(make([]float64, x.Rows), random)
	for next, more := 0, true; more && len(chosen) < k; next, more = choice.Take() {
		chosen = append(chosen, next)
		for i := range gaps {
			gaps[i] = min(gaps[i], float64(max(0, squares[i]+squares[next]-2*dot(x.row(i), x.row(next)))))
		}
		choice.ReweightAll(gaps)
	}
	return x.pick(chosen)
}

// inverseRoot returns W such that |Wx|² is the squared Mahalanobis length of x.
func inverseRoot(covariance *mat.SymDense) (matrix, error) {
	var factors mat.Cholesky
	if !factors.Factorize(covariance) {
		return matrix{}, errors.New("the covariance of the pictures' patches is singular")
	}
	var inverse mat.TriDense
	if err := inverse.InverseTri(factors.RawU()); err != nil {
		return matrix{}, err
	}
	size := covariance.SymmetricDim()
	weights := newMatrix(size, size)
	for i := range size {
		for j := range i + 1 {
			weights.row(i)[j] = float32(inverse.At(j, i))
		}
	}
	return weights, nil
}

// build gives each patch's squared distance to its nearest kind, [1, patches].
func (b bank) build(g graph, patches string) string {
	size := int64(b.axes.weights.Rows)
	offsets := b.kinds.build(g.Graph, b.axes.build(g.Graph, patches))
	offsets = g.reshape(offsets, 1, -1, int64(b.kinds.weights.Rows)/size, size)
	return g.reduce("ReduceMin", g.reduce("ReduceSumSquare", offsets, 3), 2)
}
