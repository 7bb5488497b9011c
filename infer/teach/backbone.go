package teach

import (
	"image"
	"math"
	"math/rand/v2"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/onnx"
)

// Backbone is the part of a model that describes patches; the rest is the same for any.
// Builtin and OpenBackbone return one. It holds nothing to close, and can serve several fits at once.
type Backbone struct {
	// input has a Width and Height only if the network takes no other.
	input infer.Input
	// The input is as large as a square of `side` pixels, in steps of `step`.
	side, step int
	// viewsPerPhoto is how many variations of each photo are worth their time.
	viewsPerPhoto int
	// shares weigh the signals until defects show that others do better.
	shares signals
	// softness is soften's power for each level.
	softness [3]float64
	// cast is by how many levels a view's channels may be off, for a backbone so keen on colour
	// that it would otherwise take what compression does to it for a defect.
	cast float64
	// grow is given some good photos to learn from.
	grow func(input infer.Input, good []*photo) (trunk, error)
}

// trunk starts a new model, and names in it three maps of features, [1, channels, rows, columns]:
// fine, middle and coarse. The middle one has about half the rows and columns of the fine one.
type trunk func() (*onnx.Model, [3]string)

// inputFor gives the input for pictures that are `aspect` times as wide as high.
func (b Backbone) inputFor(aspect float64) infer.Input {
	const longest, leastSteps = 16, 2
	input := b.input
	if input.Width == 0 {
		side := func(aspect float64) int {
			steps := float64(b.side) * math.Sqrt(min(max(aspect, 1.0/longest), longest)) / float64(b.step)
			return b.step * max(int(math.Round(steps)), leastSteps)
		}
		input.Width, input.Height = side(aspect), side(1/aspect)
	}
	return input
}

// eye is a backbone at one size: pictures in, patches out.
type eye struct {
	input                infer.Input
	trunk                trunk
	backbone             Backbone
	fine, middle, coarse level
}

type level struct {
	grid image.Point
	// A level wider than mostChannels is narrowed from `native` to `channels`.
	native, channels int
}

const mostChannels = 192

func (l level) cells() int { return l.grid.X * l.grid.Y }

func newEye(backbone Backbone, good []*photo) (e eye, err error) {
	e.backbone = backbone
	e.input = backbone.inputFor(typicalAspect(good))
	if e.trunk, err = backbone.grow(e.input, good); err != nil {
		return e, err
	}
	model, maps := e.trunk()
	shapes, err := shapesIn(model, e.input, maps[:])
	if err != nil {
		return e, err
	}
	for i, l := range []*level{&e.fine, &e.middle, &e.coarse} {
		*l = level{image.Pt(shapes[i][3], shapes[i][2]), shapes[i][1], min(shapes[i][1], mostChannels)}
	}
	return e, nil
}

// shapesIn runs a model without outputs on a blank picture, to find the shapes of some of its tensors.
func shapesIn(model *onnx.Model, input infer.Input, tensors []string) ([][]int, error) {
	g := graphOf(model)
	for _, tensor := range tensors {
		// The 0 in front gives a scalar's shape a length too.
		shape := g.Op("Concat", []string{g.Int64s(0), g.Op("Shape", []string{tensor})}, onnx.Int("axis", 0))
		g.Output(shape, shape, onnx.Int64)
	}
	g.Prune()
	network, err := infer.Open(model, input, infer.Options{})
	if err != nil {
		return nil, err
	}
	defer network.Close()
	blank := gocv.NewMatWithSizeFromScalar(gocv.Scalar{}, input.Height, input.Width, gocv.MatTypeCV8UC3)
	defer blank.Close()
	outputs, err := network.Run(blank)
	shapes := make([][]int, len(outputs))
	for i, output := range outputs {
		for _, length := range output.Data[1:] {
			shapes[i] = append(shapes[i], int(length))
		}
	}
	return shapes, err
}

// patches names tensors with a patch in each row.
type patches struct {
	// all has the fine and the middle features, on the middle grid.
	all, middle, coarse string
}

func (e eye) start() (*onnx.Model, patches) {
	model, maps := e.trunk()
	g := graphOf(model)
	// The strongest response of each fine feature is kept, where a mean would drown a hairline.
	window := e.fine.grid.Sub(e.middle.grid.Sub(image.Pt(1, 1)).Mul(2))
	fine := e.fine.rows(g, g.pool("MaxPool", maps[0], int64(window.Y), int64(window.X), 2))
	fine = soften(g, fine, e.backbone.softness[0])
	middle := soften(g, e.middle.rows(g, maps[1]), e.backbone.softness[1])

	return model, patches{g.join(fine, middle), middle, soften(g, e.coarse.rows(g, maps[2]), e.backbone.softness[2])}
}

// soften divides each patch by a power of its length, so that what it shows counts for more than
// how strongly it shows it.
func soften(g graph, patches string, power float64) string {
	if power == 0 {
		return patches
	}
	squares := g.reshape(g.reduce("ReduceSumSquare", patches, 1), -1, 1)
	return g.Op("Mul", []string{patches, g.with("Pow", g.with("Add", squares, 1e-6), -power/2)})
}

func (l level) rows(g graph, features string) string {
	rows := g.Op("Transpose", []string{g.reshape(features, int64(l.native), -1)}, onnx.Ints("perm", 1, 0))
	if l.channels == l.native {
		return rows
	}
	// A random projection nearly keeps distances, and needs no pictures to learn from.
	narrow, random := affine{newMatrix(l.channels, l.native), make([]float32, l.channels)}, rand.New(rand.NewPCG(1, 1))
	for i := range narrow.weights.Data {
		narrow.weights.Data[i] = float32(random.NormFloat64() / math.Sqrt(float64(l.native)))
	}
	return narrow.build(g.Graph, rows)
}

// open starts a network whose outputs are all features on the middle grid, and the coarse ones.
func (e eye) open() (*infer.Network, error) {
	model, p := e.start()
	model.Graph.Output(p.all, p.all, onnx.Float32)
	model.Graph.Output(p.coarse, p.coarse, onnx.Float32)
	return infer.Open(model, e.input, infer.Options{})
}
