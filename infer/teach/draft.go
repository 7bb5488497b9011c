package teach

import (
	"context"
	"errors"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/onnx"
)

// draft is a model in the making. Each step runs the layers that are learned so far to learn the
// next, so what is learned has been through the same arithmetic as the parts that are scored later.
type draft struct {
	input    infer.Input
	features layers
	bank     bank
	scale    scale
}

// graph starts a model, and returns it with the name of its features.
func (d draft) graph() (*onnx.Model, string) {
	model := onnx.New()
	picture := model.Graph.Input("picture", onnx.Float32, 1, 3, int64(d.input.Height), int64(d.input.Width))
	return model, d.features(&model.Graph, picture)
}

// run hands each picture's outputs to use.
func (d draft) run(ctx context.Context, model *onnx.Model, pictures []gocv.Mat, use func(i int, outputs []infer.Tensor)) (err error) {
	network, err := infer.Open(model, d.input, infer.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, network.Close()) }()
	for i, picture := range pictures {
		outputs, err := network.Run(picture)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		use(i, outputs)
	}
	return nil
}

// finish writes the whole model, and scores the held-out examples with it.
func (d draft) finish(ctx context.Context, pictures []gocv.Mat, heldOut []Scored) (Result, error) {
	model, features := d.graph()
	g := &model.Graph
	distances := d.bank.nearest(g, features)
	g.Output("score", d.scale.squash(g, pool(g, distances)), onnx.Float32, 1, 1)
	g.Output("heat_map", d.scale.squash(g, distances), onnx.Float32, 1, 1, onnx.Dynamic, onnx.Dynamic)
	card, err := infer.Card{
		Classes: []string{string(core.Good), string(core.Defect)}, Output: infer.Probabilities,
		Input: d.input, Tensors: infer.Tensors{Scores: "score", HeatMap: "heat_map"},
	}.Marshal()
	if err != nil {
		return Result{}, err
	}
	model.Metadata = map[string]string{infer.CardKey: string(card)}
	unseen := make([]gocv.Mat, len(heldOut))
	for i, example := range heldOut {
		unseen[i] = pictures[example.Index]
	}
	err = d.run(ctx, model, unseen, func(i int, outputs []infer.Tensor) {
		heldOut[i].Score = core.Score(outputs[0].Data[0])
	})
	return Result{model.Marshal(), heldOut}, err
}

// conv has as many filters as biases, each `side` pixels square.
func conv(g *onnx.Graph, x string, weights, biases []float32, side int64) string {
	count := int64(len(biases))
	channels := int64(len(weights)) / (count * side * side)
	return g.Op("Conv", []string{x, g.Floats(weights, count, channels, side, side), g.Floats(biases, count)}, onnx.Ints("kernel_shape", side, side))
}

func withConstant(g *onnx.Graph, op, x string, constant float64) string {
	return g.Op(op, []string{x, g.Floats([]float32{float32(constant)})})
}
