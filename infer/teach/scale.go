package teach

import (
	"context"
	"math"

	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/stat"

	"andon/infer"
	"andon/internal/onnx"
)

// scale turns a distance into a score, by squashing its logarithm. A typical good part scores
// about 0.2, and one that is three standard deviations worse, 0.5.
type scale struct{ middle, width float64 }

const (
	topPatches = 4
	// leastDeviation keeps a few good parts that happen to be alike from making the scale steep.
	leastDeviation = 0.1
)

// learnScale takes good pictures that the bank has not seen.
func learnScale(ctx context.Context, d draft, good []gocv.Mat) (scale, error) {
	model, features := d.graph()
	g := &model.Graph
	g.Output("distance", pool(g, d.bank.nearest(g, features)), onnx.Float32)
	logs := make([]float64, len(good))
	err := d.run(ctx, model, good, func(i int, outputs []infer.Tensor) { logs[i] = math.Log1p(float64(outputs[0].Data[0])) })
	mean, deviation := stat.MeanStdDev(logs, nil)
	deviation = max(deviation, leastDeviation)
	return scale{middle: mean + 3*deviation, width: 2 * deviation}, err
}

// pool gives a picture's distance, [1, 1]: the mean of its farthest patches'.
func pool(g *onnx.Graph, distances string) string {
	row := g.Op("Reshape", []string{distances, g.Int64s(1, -1)})
	farthest := g.OpN("TopK", 2, []string{row, g.Int64s(topPatches)})[0]
	return g.Op("ReduceMean", []string{farthest}, onnx.Ints("axes", 1))
}

// squash uses Softsign, which unlike a sigmoid is slow to reach 1, so the worst parts keep their order.
func (s scale) squash(g *onnx.Graph, distances string) string {
	x := g.Op("Log", []string{withConstant(g, "Add", distances, 1)})
	x = g.Op("Softsign", []string{withConstant(g, "Div", withConstant(g, "Sub", x, s.middle), s.width)})
	return withConstant(g, "Add", withConstant(g, "Mul", x, 0.5), 0.5)
}
