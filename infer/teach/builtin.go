package teach

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"

	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"andon/infer"
	"andon/internal/onnx"
)

// Builtin is the backbone that needs no download: one layer of filters, which are the principal
// components of the good pictures' own patches. It is weaker than a pretrained network.
func Builtin() Backbone { return Backbone{input: builtinInput, learn: learnFilters} }

const (
	inputArea = 160 * 160
	maxAspect = 16

	filterSide = 5
	filterSize = 3 * filterSide * filterSide
	// filters is kept low because the later components are colour noise. A model that knows those
	// takes every good part for a defect once the picture has been through H.264.
	filters = 16
	// whitening evens out the filters' responses: not at all at 0, fully at 0.5.
	whitening = 0.35

	poolSide, poolStride = 6, 4
	patchesSampled       = 8000
)

func builtinInput(picture image.Point) infer.Input {
	aspect := min(max(float64(picture.X)/float64(max(picture.Y, 1)), 1.0/maxAspect), maxAspect)
	side := func(aspect float64) int { return poolStride * int(math.Round(math.Sqrt(inputArea*aspect)/poolStride)) }
	return infer.Input{Color: infer.BGR, Resize: infer.Stretch, Filter: infer.Area, Width: side(aspect), Height: side(1 / aspect)}
}

func learnFilters(good []gocv.Mat) (layers, error) {
	patches, err := samplePatches(good)
	if err != nil {
		return nil, err
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, patches, nil)
	var eigen mat.EigenSym
	if !eigen.Factorize(&covariance, true) {
		return nil, errors.New("the principal components of the pictures' patches did not converge")
	}
	var components mat.Dense
	eigen.VectorsTo(&components)
	variances, mean := eigen.Values(nil), make([]float64, filterSize)
	for i := range mean {
		mean[i] = stat.Mean(mat.Col(nil, i, patches), nil)
	}

	var weights, biases []float32
	for i := filterSize - filters; i < filterSize; i++ { // the largest come last
		const noise = 1e-4 // the variance of about 2.5 grey levels, below which nothing is worth amplifying
		filter, gain := mat.Col(nil, i, &components), math.Pow(variances[i]+noise, -whitening)
		// With both signs, a fine line does not average out to nothing in the pooling.
		for _, gain := range []float64{gain, -gain} {
			for _, weight := range filter {
				weights = append(weights, float32(gain*weight))
			}
			biases = append(biases, float32(-gain*floats.Dot(filter, mean)))
		}
	}
	return func(g *onnx.Graph, picture string) string {
		const margin = filterSide/2 + (poolSide-poolStride)/2 // which lines the heat map up with the picture
		x := g.Op("Pad", []string{picture, g.Int64s(0, 0, margin, margin, 0, 0, margin, margin)}, onnx.String("mode", "reflect"))
		x = g.Op("Relu", []string{conv(g, x, weights, biases, filterSide)})
		x = g.Op("AveragePool", []string{x}, onnx.Ints("kernel_shape", poolSide, poolSide), onnx.Ints("strides", poolStride, poolStride))
		// The root lets a faint mark on a flat face count beside a strong edge.
		return g.Op("Sqrt", []string{withConstant(g, "Add", x, 0.1)})
	}, nil
}

// samplePatches has a patch in each row, ordered as a Conv's weights are: by channel, row and column.
func samplePatches(good []gocv.Mat) (*mat.Dense, error) {
	random, patches := rand.New(rand.NewPCG(1, 1)), mat.NewDense(patchesSampled, filterSize, nil)
	for i := range patchesSampled {
		picture := good[i*len(good)/patchesSampled]
		pixels, err := picture.DataPtrUint8()
		if err != nil {
			return nil, err
		}
		width, patch := picture.Cols(), patches.RawRowView(i)
		left, top := random.IntN(width-filterSide+1), random.IntN(picture.Rows()-filterSide+1)
		for j := range patch {
			channel, y, x := j/(filterSide*filterSide), j/filterSide%filterSide, j%filterSide
			patch[j] = float64(pixels[3*((top+y)*width+left+x)+channel]) / 255
		}
	}
	return patches, nil
}
