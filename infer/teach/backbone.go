package teach

import (
	"image"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/onnx"
)

// Backbone is the part of a model that describes patches; the rest is the same for any. Builtin
// returns one.
type Backbone struct {
	// input says how pictures of about this size are to be prepared, with Width and Height.
	input func(picture image.Point) infer.Input
	// learn is given the good pictures at that size, as BGR.
	learn func(good []gocv.Mat) (layers, error)
}

// layers adds to a graph the way from a picture to its features, [1, features, rows, columns].
type layers func(g *onnx.Graph, picture string) string
