package infer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"andon/internal/core"
)

// Boxes says how a detector writes its boxes.
type Boxes struct {
	Order BoxOrder `yaml:"order,omitempty"`
	Units BoxUnits `yaml:"units,omitempty"`
	// IoU is the overlap beyond which the weaker of two boxes of one class is dropped.
	IoU float64 `yaml:"iou,omitempty"`
}

// BoxOrder is the meaning of a box's four numbers.
type BoxOrder string

// The orders.
const (
	Corners       BoxOrder = "xyxy"
	CornersYFirst BoxOrder = "yxyx"
	CornerSize    BoxOrder = "xywh"
	CentreSize    BoxOrder = "cxcywh"
)

func (o *BoxOrder) UnmarshalText(text []byte) error {
	return oneOf(o, "order", text, Corners, CornersYFirst, CornerSize, CentreSize)
}

func (o BoxOrder) corners(values []float32) core.Box {
	a, b, c, d := float64(values[0]), float64(values[1]), float64(values[2]), float64(values[3])
	switch o {
	case CornersYFirst:
		return core.Box{b, a, d, c}
	case CornerSize:
		return core.Box{a, b, a + c, b + d}
	case CentreSize:
		return core.Box{a - c/2, b - d/2, a + c/2, b + d/2}
	}
	return core.Box{a, b, c, d}
}

// BoxUnits is what a box's numbers count, in the model's input.
type BoxUnits string

// The units.
const (
	Pixels    BoxUnits = "pixels"
	Fractions BoxUnits = "fractions"
)

func (u *BoxUnits) UnmarshalText(text []byte) error {
	return oneOf(u, "units", text, Pixels, Fractions)
}

// boxList reads separate outputs: boxes, and either a score and a label for each or a score for each class.
type boxList struct {
	detector
	Boxes
}

func newBoxList(outputs []string, card Card, c classes) (decoder, []string, error) {
	if card.Boxes.Order == "" || card.Boxes.Units == "" {
		return nil, nil, errors.New("add a line such as `boxes: {order: xyxy, units: pixels}` to the card; " +
			"the orders are xyxy, yxyx, xywh and cxcywh, the units pixels and fractions")
	}
	named := func(given string, usual ...string) string {
		for _, name := range usual {
			if slices.Contains(outputs, name) {
				return cmp.Or(given, name)
			}
		}
		return given
	}
	wanted := []string{named(card.Tensors.Boxes, "boxes", "detection_boxes"), named(card.Tensors.Scores, "scores", "detection_scores")}
	if slices.Contains(wanted, "") {
		return nil, nil, fmt.Errorf("it has the outputs %s: add `tensors: {boxes: NAME, scores: NAME, labels: NAME}` to the card", strings.Join(outputs, ", "))
	}
	list := boxList{newDetector(card, c), card.Boxes}
	if labels := named(card.Tensors.Labels, "labels", "detection_classes"); labels != "" {
		return list.decode, append(wanted, labels), nil
	}
	// A model that has not chosen each box's class has not thinned out its boxes either.
	list.iou = cmp.Or(card.Boxes.IoU, 0.45)
	return list.decode, wanted, nil
}

func (l boxList) decode(outputs []Tensor, at placement) (finding, error) {
	boxes, scores, labelled := outputs[0], outputs[1], len(outputs) == 3
	count, perBox := len(boxes.Data)/4, len(l.names)
	if labelled {
		perBox = 1
	}
	if boxes.width() != 4 || len(scores.Data) != count*perBox || labelled && len(outputs[2].Data) != count ||
		perBox > 1 && scores.width() != perBox {
		return finding{}, fmt.Errorf("its boxes have the shape %v and its scores %v, which is not 4 numbers and %d scores for each box: correct `classes` or `tensors` in the card",
			boxes.Shape, scores.Shape, perBox)
	}
	seen := l.begin()
	for i := range count {
		box := func() core.Box {
			corners := l.Order.corners(boxes.Data[4*i:])
			if l.Units == Fractions {
				return scaleBox(corners, float64(at.canvas.X), float64(at.canvas.Y))
			}
			return corners
		}
		if !labelled {
			seen.addScored(scores.Data[i*perBox:][:perBox], 1, box)
		} else if err := seen.addLabelled(outputs[2].Data[i], scores.Data[i], box()); err != nil {
			return finding{}, err
		}
	}
	// Logits would pass for low scores as long as all of them are negative.
	if len(scores.Data) > 0 {
		if _, err := probability(float64(slices.Min(scores.Data))); err != nil && !labelled {
			return finding{}, err
		}
	}
	return seen.finish(at)
}
