package infer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"andon/internal/core"
	"andon/internal/onnx"
)

// finding is what a model made of one picture.
type finding struct {
	core.Evidence
	// heat has a map for each tile, and is nil for a model without one.
	heat []heatMap
}

// decoder reads a graph's outputs. It checks their shapes every time, since a graph may vary them.
type decoder func(outputs []Tensor, at placement) (finding, error)

func (o Output) detects() bool { return o.isYOLO() || o == BoxesAndScores }

// newDecoder also returns the outputs that the decoder wants, in its order.
func newDecoder(model *onnx.Model, card Card, c classes) (decoder, []string, error) {
	if err := card.checkUse(); err != nil {
		return nil, nil, err
	}
	names := outputNames(model)
	switch {
	case card.Output.isYOLO():
		return yolo{newDetector(card, c), card.Output, extraColumns(model)}.decode, []string{cmp.Or(card.Tensors.Scores, names[0])}, nil
	case card.Output == BoxesAndScores:
		return newBoxList(names, card, c)
	}
	scores := card.Tensors.Scores
	if scores == "" {
		others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == card.Tensors.HeatMap })
		if len(others) != 1 {
			return nil, nil, fmt.Errorf("it has the outputs %s: add `tensors: {scores: NAME}` to the card", strings.Join(names, ", "))
		}
		scores = others[0]
	}
	if op := lastOperator(&model.Graph, scores); card.Output == Logits && (op == "Softmax" || op == "Sigmoid") {
		return nil, nil, fmt.Errorf("it ends in a %s, and a second one would squash its scores: write `output: probabilities` in the card", op)
	}
	decode := classifier{c, card.Output}.decode
	if card.Tensors.HeatMap != "" {
		return withHeatMap(decode), []string{scores, card.Tensors.HeatMap}, nil
	}
	return decode, []string{scores}, nil
}

// checkUse refuses keys that this kind of model would ignore.
func (c Card) checkUse() error {
	var key string
	switch {
	case c.Output.detects() && c.Tensors.HeatMap != "":
		key = "tensors.heat_map"
	case c.Output != Logits && c.Output != Probabilities && c.MultiLabel:
		key = "multi_label"
	case c.Output != BoxesAndScores && c.Tensors.Boxes+c.Tensors.Labels != "":
		key = "tensors.boxes or tensors.labels"
	case c.Output != BoxesAndScores && (c.Boxes.Order != "" || c.Boxes.Units != ""):
		key = "boxes.order or boxes.units"
	case !c.Output.detects() && c.Boxes.IoU != 0:
		key = "boxes.iou"
	case c.Boxes.IoU < 0 || c.Boxes.IoU > 1:
		return errors.New("boxes.iou must lie between 0 and 1")
	default:
		return nil
	}
	return fmt.Errorf("%s has no meaning for `output: %s`: remove it from the card", key, c.Output)
}

// lastOperator names the operator that computes a tensor, looking through those that only move values.
func lastOperator(graph *onnx.Graph, tensor string) string {
	for _, node := range slices.Backward(graph.Nodes) {
		if !slices.Contains(node.Outputs, tensor) {
			continue
		}
		if !slices.Contains([]string{"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Transpose"}, node.Op) || len(node.Inputs) == 0 {
			return node.Op
		}
		tensor = node.Inputs[0]
	}
	return ""
}

// probability allows for the rounding of fp16 and int8 models, and refuses anything further out.
// NaN passes: only the trial run at loading lets one get this far.
func probability(value float64) (float64, error) {
	if value < -0.01 || value > 1.01 {
		return 0, fmt.Errorf("it returned %g where the card promises a score from 0 to 1: correct `output` in the card", value)
	}
	return min(max(value, 0), 1), nil
}
