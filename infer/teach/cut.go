package teach

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/onnx"
)

// OpenBackbone reads a convolutional network, such as an ImageNet classifier, and finds where to
// cut it. Its card must give input.color, and the range, mean and std it was trained with.
// Whatever is wrong with the files is a core.ErrInvalid.
func OpenBackbone(path string) (Backbone, error) {
	source, err := infer.Read(path)
	if err != nil {
		return Backbone{}, err
	}
	levels := source.Card.Input
	if levels.Color == "" && Default.isAt(path) {
		levels = imageNet
	}
	if levels.Color == "" {
		return Backbone{}, core.Invalidf("backbone %s does not say how it takes its pictures, and a guess would weaken the model.\n"+
			"Save a line like this one, which suits torchvision's networks, as %s:\n\n"+
			"input: {color: rgb, range: 1, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}",
			path, strings.TrimSuffix(path, filepath.Ext(path))+".yaml")
	}
	b, err := cut(source.ONNX, infer.Input{
		Color: levels.Color, Range: levels.Range, Mean: levels.Mean, Std: levels.Std, Layout: levels.Layout,
		Resize: infer.Stretch, Filter: infer.PILBilinear,
	})
	if err != nil {
		return Backbone{}, core.Invalidf("backbone %s: %w", path, err)
	}
	return b, nil
}

// network is a backbone's file.
type network struct {
	whole *onnx.Model
	feed  onnx.Value
	// rows is the axis of the feed that the picture's rows lie along. The columns follow.
	rows int
}

func cut(whole *onnx.Model, input infer.Input) (Backbone, error) {
	feeds := whole.Graph.Feeds()
	if len(feeds) != 1 || len(feeds[0].Shape) != 4 {
		return Backbone{}, errors.New("it must take a batch of pictures as its only input")
	}
	n := network{whole, feeds[0], 2}
	if channels := n.feed.Shape[3]; input.Layout == infer.NHWC || input.Layout == "" && (channels == 1 || channels == 3) {
		n.rows = 1
	}
	native := input
	if native.Height, native.Width = int(n.feed.Shape[n.rows]), int(n.feed.Shape[n.rows+1]); min(native.Height, native.Width) < 1 {
		native.Height, native.Width = 224, 224
	}
	layers, err := n.layers(native)
	if err != nil {
		return Backbone{}, err
	}
	cuts, err := chooseCuts(layers)
	if err != nil {
		return Backbone{}, err
	}
	b := Backbone{
		input: input, side: 288, step: 16, viewsPerPhoto: 24,
		shares: signals{middleSignal: 0.6, coarseSignal: 1, headSignal: 0.3, agreedSignal: 1}, softness: [3]float64{0, 0, 0.6},
	}
	b.grow = func(input infer.Input, _ []*photo) (trunk, error) { return n.trunk(input, cuts), nil }
	// Most files fix a size that their layers do not need. Some have it built in, and keep it.
	const long = 2.5
	probe := b.inputFor(long)
	model, maps := n.trunk(probe, cuts)()
	if shapes, err := shapesIn(model, probe, maps[:]); err != nil || strideOf(shapes[1], probe) != 16 {
		b.input = native
	}
	return b, nil
}

// sized returns the network without outputs or metadata, for one picture of the input's size.
func (n network) sized(input infer.Input) *onnx.Model {
	model := *n.whole
	// From version 4 on, the weights need not be listed as inputs.
	model.IRVersion, model.Producer, model.Metadata = max(model.IRVersion, 4), onnx.New().Producer, nil
	g, shape := &model.Graph, slices.Clone(n.feed.Shape)
	shape[0], shape[n.rows], shape[n.rows+1] = 1, int64(input.Height), int64(input.Width)
	g.Nodes, g.Initializers = slices.Clone(g.Nodes), slices.Clone(g.Initializers)
	g.Inputs, g.Outputs, g.Values = nil, nil, nil
	g.Input(n.feed.Name, n.feed.Type, shape...)
	return &model
}

func (n network) trunk(input infer.Input, c cuts) trunk {
	return func() (*onnx.Model, [3]string) {
		model := n.sized(input)
		g := graphOf(model)
		var maps [3]string
		for i, tensors := range c.tensors {
			maps[i] = g.Op("Cast", []string{g.join(tensors...)}, onnx.Int("to", int64(onnx.Float32)))
		}
		if c.poolCoarse {
			maps[2] = g.pool("AveragePool", maps[2], 2, 2, 2)
		}
		return model, maps
	}
}
