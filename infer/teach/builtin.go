package teach

import (
	"image"
	"math/rand/v2"
	"slices"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/onnx"
)

// Builtin is the backbone that needs no download: one layer of filters, which are the principal
// components of the good pictures' own patches, applied at three scales. It is weaker than a
// pretrained network.
func Builtin() Backbone {
	return Backbone{
		input: infer.Input{Color: infer.BGR, Resize: infer.Stretch, Filter: infer.Area},
		side:  160, step: 16, viewsPerPhoto: 2, cast: 6,
		shares: signals{middleSignal: 3, coarseSignal: 1, headSignal: 0.5, agreedSignal: 1, overallSignal: 3}, softness: [3]float64{0, 0.8, 0},
		grow: learnFilters,
	}
}

const (
	filterSide = 5
	// filters is kept low because the later components are colour noise. A model that knows those
	// takes every good part for a defect once the picture has been through H.264.
	filters                       = 12
	filterPhotos, patchesPerPhoto = 32, 200
)

func learnFilters(input infer.Input, good []*photo) (trunk, error) {
	var patches []float32
	random := rand.New(rand.NewPCG(1, 1))
	for _, p := range spread(good, filterPhotos) {
		err := p.with(input, func(img gocv.Mat) error {
			patches = appendPatches(patches, img.ToBytes(), sizeOf(input), random)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	bank, err := principalAxes(matrixOf(patches, 3*filterSide*filterSide), filters, 0.35)
	if err != nil {
		return nil, err
	}
	bank = bank.and(hues())
	// With both signs, a fine line does not average out to nothing in the pooling.
	opposite := affine{matrixOf(slices.Clone(bank.weights.Data), bank.weights.Cols), slices.Clone(bank.biases)}
	multiply(opposite.weights.Data, -1)
	multiply(opposite.biases, -1)
	return func() (*onnx.Model, [3]string) {
		model := onnx.New()
		picture := model.Graph.Input("picture", onnx.Float32, 1, 3, int64(input.Height), int64(input.Width))
		return model, pyramid(graphOf(model), picture, bank.and(opposite))
	}, nil
}

// hues compares blue, and then red, with green. Filters learned from grey parts are blind to rust.
func hues() affine {
	const area, gain = filterSide * filterSide, 5
	all := func(weight float32) []float32 { return slices.Repeat([]float32{weight * gain / area}, area) }
	return affine{matrixOf(slices.Concat(all(1), all(-1), all(0), all(0), all(-1), all(1)), 3*area), make([]float32, 2)}
}

// appendPatches orders each patch as a Conv's weights are: by channel, row and column.
func appendPatches(patches []float32, pixels []byte, size image.Point, random *rand.Rand) []float32 {
	for range patchesPerPhoto {
		left, top := random.IntN(size.X-filterSide+1), random.IntN(size.Y-filterSide+1)
		for i := range 3 * filterSide * filterSide {
			channel, y, x := i/(filterSide*filterSide), i/filterSide%filterSide, i%filterSide
			patches = append(patches, float32(pixels[3*((top+y)*size.X+left+x)+channel])/255)
		}
	}
	return patches
}

// pyramid gives maps at the strides 2, 4 and 16. The last sees the filters at two smaller scales.
func pyramid(g graph, picture string, filters affine) [3]string {
	shrink := func(x string, by int64) string { return g.pool("AveragePool", x, by, by, by) }
	respond := func(x string) string {
		const margin = filterSide / 2
		x = g.Op("Pad", []string{x, g.Int64s(0, 0, margin, margin, 0, 0, margin, margin)}, onnx.String("mode", "reflect"))
		return shrink(g.Op("Relu", []string{g.conv(x, filters, filterSide, 1, 0)}), 2)
	}
	// The root lets a faint mark on a flat face count beside a strong edge.
	root := func(x string) string { return g.Op("Sqrt", []string{g.with("Add", x, 0.1)}) }
	fine, quarter := respond(picture), shrink(picture, 4)
	coarse := g.join(shrink(respond(quarter), 2), respond(shrink(quarter, 2)))
	return [3]string{root(fine), root(shrink(fine, 2)), root(coarse)}
}
