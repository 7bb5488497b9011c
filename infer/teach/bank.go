package teach

import (
	"context"
	"math/rand/v2"
	"slices"

	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/sampleuv"

	"andon/infer"
	"andon/internal/onnx"
)

// bank holds the kinds of patch that good parts have, found by k-means.
type bank []cluster

// cluster has a variance for each feature, so that an edge, whose look differs much among good
// parts, is allowed more than a flat face is.
type cluster struct {
	patches        float64
	mean, variance []float64
}

const (
	bankSize    = 640
	seedPatches = 5000
	// All rounds of k-means but the last see only a few pictures.
	earlyRounds, earlyPictures = 3, 16
)

func learnBank(ctx context.Context, d draft, good []gocv.Mat) (bank, error) {
	b, err := seedBank(ctx, d, someOf(good, 0))
	for round := 1; round <= earlyRounds && err == nil; round++ {
		b, err = b.regrouped(ctx, d, someOf(good, round))
	}
	if err == nil {
		b, err = b.regrouped(ctx, d, good)
	}
	if err != nil {
		return nil, err
	}
	b.soften()
	return b, nil
}

// someOf spreads its choice over all pictures, and chooses others in each round.
func someOf(pictures []gocv.Mat, round int) []gocv.Mat {
	some := make([]gocv.Mat, min(earlyPictures, len(pictures)))
	for i := range some {
		some[i] = pictures[(i*len(pictures)/len(some)+round)%len(pictures)]
	}
	return some
}

func cellsOf(features infer.Tensor) int { return features.Shape[2] * features.Shape[3] }

func appendPatch(to []float64, features infer.Tensor, cell int) []float64 {
	for i, cells := cell, cellsOf(features); i < len(features.Data); i += cells {
		to = append(to, float64(features.Data[i]))
	}
	return to
}

// seedBank is k-means++, which spends few clusters on the plain background.
func seedBank(ctx context.Context, d draft, good []gocv.Mat) (b bank, err error) {
	model, features := d.graph()
	model.Graph.Output("features", features, onnx.Float32)
	random := rand.New(rand.NewPCG(1, 1))
	var patches [][]float64
	err = d.run(ctx, model, good, func(_ int, outputs []infer.Tensor) {
		for range seedPatches / len(good) {
			patches = append(patches, appendPatch(nil, outputs[0], random.IntN(cellsOf(outputs[0]))))
		}
	})
	if err != nil {
		return nil, err
	}
	gaps := make([]float64, len(patches))
	choice := sampleuv.NewWeighted(gaps, random)
	for next, more := 0, true; more && len(b) < bankSize; next, more = choice.Take() {
		b = append(b, cluster{mean: patches[next]})
		for i, patch := range patches {
			if gap := floats.Distance(patch, patches[next], 2); len(b) == 1 || gap*gap < gaps[i] {
				gaps[i] = gap * gap
			}
		}
		choice.ReweightAll(gaps)
	}
	return b, nil
}

// regrouped is one round of k-means. The runtime finds each patch's nearest mean.
func (b bank) regrouped(ctx context.Context, d draft, good []gocv.Mat) (bank, error) {
	size := len(b[0].mean)
	round, next, ones := make(bank, len(b)), make(bank, len(b)), slices.Repeat([]float64{1}, size)
	for i := range b {
		round[i] = cluster{mean: b[i].mean, variance: ones}
		next[i] = cluster{mean: make([]float64, size), variance: make([]float64, size)}
	}
	model, features := d.graph()
	g := &model.Graph
	g.Output("features", features, onnx.Float32)
	g.Output("cluster", g.Op("ArgMin", []string{round.distances(g, features)}, onnx.Int("axis", 1)), onnx.Int64)
	var patch []float64
	err := d.run(ctx, model, good, func(_ int, outputs []infer.Tensor) {
		for cell, nearest := range outputs[1].Data {
			sums := &next[int(nearest)]
			patch = appendPatch(patch[:0], outputs[0], cell)
			sums.patches++
			floats.Add(sums.mean, patch)
			floats.Mul(patch, patch)
			floats.Add(sums.variance, patch)
		}
	})
	next = slices.DeleteFunc(next, func(c cluster) bool { return c.patches == 0 })
	for _, c := range next {
		floats.Scale(1/c.patches, c.mean)
		for i, mean := range c.mean {
			c.variance[i] = max(0, c.variance[i]/c.patches-mean*mean)
		}
	}
	return next, err
}

// soften mixes the typical variance into each cluster's own, the more so the fewer patches it has
// seen. Otherwise a cluster that happens to be tight would make noise look like a defect.
func (b bank) soften() {
	const doubt, always, least = 5, 0.15, 1e-5
	typical := 0.0
	for _, c := range b {
		typical += stat.Mean(c.variance, nil) / float64(len(b))
	}
	for _, c := range b {
		trust := c.patches / (c.patches + doubt)
		floats.Scale(trust, c.variance)
		floats.AddConst((1-trust+always)*typical+least, c.variance)
	}
}

// distances gives, for each cluster and patch, the sum of (x - mean)² / variance over the features.
// That is linear in x and x², and so one Conv.
func (b bank) distances(g *onnx.Graph, features string) string {
	var weights, biases []float32
	for _, c := range b {
		bias := 0.0
		for i, mean := range c.mean {
			weights = append(weights, float32(-2*mean/c.variance[i]))
			bias += mean * mean / c.variance[i]
		}
		for _, variance := range c.variance {
			weights = append(weights, float32(1/variance))
		}
		biases = append(biases, float32(bias))
	}
	squares := g.Op("Mul", []string{features, features})
	return conv(g, g.Op("Concat", []string{features, squares}, onnx.Int("axis", 1)), weights, biases, 1)
}

// nearest gives each patch's distance to its nearest cluster, [1, 1, rows, columns].
// Rounding can take a distance below 0, hence the Relu.
func (b bank) nearest(g *onnx.Graph, features string) string {
	return g.Op("Relu", []string{g.Op("ReduceMin", []string{b.distances(g, features)}, onnx.Ints("axes", 1))})
}
