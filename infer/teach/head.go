package teach

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
)

// head is a small network that says of each patch how much it looks like a defect. It learns from
// labels of whole pictures: one is as bad as its few worst patches, and only those get the blame.
type head struct{ hidden, out affine }

const (
	hiddenUnits  = 32
	worstPatches = 3
	// Each step sees this many views that are good, and as many that are not.
	halfBatch    = 8
	learningRate = 5e-3
	headNoise    = 0.3
	weightDecay  = 1e-2
)

func learnHead(ctx context.Context, from lessons, random *rand.Rand) (head, error) {
	axes, err := principalAxes(somePatches(from.good, view.allFeatures, min(8000, 40*len(from.good)), random), math.MaxInt, 0.25)
	if err != nil {
		return head{}, err
	}
	h := newHead(axes.weights.Rows, random)
	parameters := [][]float32{h.hidden.weights.Data, h.hidden.biases, h.out.weights.Data, h.out.biases}
	optimisers := make([]adam, len(parameters))
	// A real defect must first be found in its picture, which takes more steps than a painted one.
	steps := min(len(from.good), mostViews) + 4*min(len(from.defects), mostDefectViews)
	for step := range steps {
		if err := ctx.Err(); err != nil {
			return head{}, err
		}
		whole := head{h.hidden.after(axes), h.out}
		var worst []float32
		batch := from.batch(random)
		for _, v := range batch {
			rows := largest(whole.logits(v.patches), worstPatches)
			worst = append(worst, v.patches.pick(slices.Repeat(rows, worstPatches)[:worstPatches]).Data...)
		}
		x := axes.apply(matrixOf(worst, axes.weights.Cols))
		for i := range x.Data { // noise keeps it from learning a handful of defects by heart
			x.Data[i] += float32(headNoise * random.NormFloat64())
		}
		for i, slope := range h.slopes(x, batch) {
			optimisers[i].descend(parameters[i], slope, learningRate*(1-float64(step)/float64(steps)))
		}
	}
	return head{h.hidden.after(axes), h.out}, nil
}

func newHead(features int, random *rand.Rand) head {
	h := head{
		affine{newMatrix(hiddenUnits, features), make([]float32, hiddenUnits)},
		affine{newMatrix(1, hiddenUnits), make([]float32, 1)},
	}
	for i := range h.hidden.weights.Data {
		h.hidden.weights.Data[i] = float32(0.3 * random.NormFloat64() / math.Sqrt(float64(features)))
	}
	// Every unit starts as evidence for a defect, so a patch unlike any seen tends to score high.
	for i := range h.out.weights.Data {
		h.out.weights.Data[i] = float32(0.3 * math.Abs(random.NormFloat64()) / math.Sqrt(hiddenUnits))
	}
	return h
}

func (h head) activations(x matrix) matrix {
	active := h.hidden.apply(x)
	for i, value := range active.Data {
		active.Data[i] = max(value, 0)
	}
	return active
}

func (h head) logits(x matrix) []float32 { return h.out.apply(h.activations(x)).Data }

// slopes is the gradient of the logistic loss, for the hidden weights and biases and then the
// output's. x has the worst patches of each view of the batch in turn.
func (h head) slopes(x matrix, batch []view) [][]float32 {
	active := h.activations(x)
	logits := matrixOf(h.out.apply(active).Data, 1)
	blame, passedBack := newMatrix(x.Rows, 1), newMatrix(x.Rows, hiddenUnits)
	for i := range x.Rows {
		first := i - i%worstPatches
		miss := 1 / (1 + math.Exp(-float64(logits.rows(first, first+worstPatches).meanRow()[0])))
		if kind := batch[i/worstPatches].kind; kind == flawedView || kind == defectView {
			miss--
		}
		blame.Data[i] = float32(miss)
		for unit, value := range active.row(i) {
			if value > 0 {
				passedBack.row(i)[unit] = blame.Data[i] * h.out.weights.Data[unit]
			}
		}
	}
	ofLayer := func(layer affine, in, blame matrix) [][]float32 {
		weights := product(blas.Trans, blame, blas.NoTrans, in).Data
		multiply(weights, 1/float32(in.Rows))
		addScaled(weights, weightDecay, layer.weights.Data)
		return [][]float32{weights, blame.meanRow()}
	}
	return append(ofLayer(h.hidden, x, passedBack), ofLayer(h.out, active, blame)...)
}

// adam is Kingma and Ba's optimiser, which gonum lacks, for one array of parameters.
type adam struct {
	steps        float64
	mean, square []float64
}

func (a *adam) descend(parameters, slopes []float32, rate float64) {
	const keepMean, keepSquare = 0.9, 0.99
	if a.steps++; a.mean == nil {
		a.mean, a.square = make([]float64, len(slopes)), make([]float64, len(slopes))
	}
	rate *= math.Sqrt(1-math.Pow(keepSquare, a.steps)) / (1 - math.Pow(keepMean, a.steps))
	for i, slope := range slopes {
		a.mean[i] = keepMean*a.mean[i] + (1-keepMean)*float64(slope)
		a.square[i] = keepSquare*a.square[i] + (1-keepSquare)*float64(slope*slope)
		parameters[i] -= float32(rate * a.mean[i] / (math.Sqrt(a.square[i]) + 1e-9))
	}
}

// meanOf is one wide head whose logit is the mean of the heads'.
func meanOf(heads []head) head {
	var hidden affine
	var weights []float32
	bias := make([]float32, 1)
	for _, h := range heads {
		hidden, weights = hidden.and(h.hidden), append(weights, h.out.weights.Data...)
		bias[0] += h.out.biases[0] / float32(len(heads))
	}
	multiply(weights, 1/float32(len(heads)))
	return head{hidden, affine{matrixOf(weights, len(weights)), bias}}
}

// build gives each patch's logit, [1, patches].
func (h head) build(g graph, patches string) string {
	return g.reshape(h.out.build(g.Graph, g.Op("Relu", []string{h.hidden.build(g.Graph, patches)})), 1, -1)
}
