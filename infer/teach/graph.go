package teach

import (
	"slices"

	"andon/internal/onnx"
)

// graph adds nodes in the spelling of a backbone's own operator set, whichever that is.
type graph struct {
	*onnx.Graph
	opset int64
}

func graphOf(model *onnx.Model) graph { return graph{&model.Graph, model.Opsets[""]} }

func (g graph) with(op, x string, constant float64) string {
	return g.Op(op, []string{x, g.Floats([]float32{float32(constant)})})
}

// linear is x·factor + offset.
func (g graph) linear(x string, factor, offset float64) string {
	return g.with("Add", g.with("Mul", x, factor), offset)
}

func (g graph) reshape(x string, shape ...int64) string {
	return g.Op("Reshape", []string{x, g.Int64s(shape...)})
}

// join puts tensors side by side along their second axis.
func (g graph) join(tensors ...string) string {
	if len(tensors) == 1 {
		return tensors[0]
	}
	return g.Op("Concat", tensors, onnx.Int("axis", 1))
}

// reduce drops an axis.
func (g graph) reduce(op, x string, axis int64) string {
	if g.opset >= 18 {
		return g.Op(op, []string{x, g.Int64s(axis)}, onnx.Int("keepdims", 0))
	}
	return g.Op(op, []string{x}, onnx.Ints("axes", axis), onnx.Int("keepdims", 0))
}

// meanOfTop takes [1, n] to the mean of its k largest, [1, 1]; with several k, to the mean of those means.
func (g graph) meanOfTop(x string, counts ...int) string {
	k := slices.Max(counts)
	inputs, attributes := []string{x}, []onnx.Attribute{onnx.Int("axis", 1)}
	if g.opset >= 10 {
		inputs = append(inputs, g.Int64s(int64(k)))
	} else {
		attributes = append(attributes, onnx.Int("k", int64(k)))
	}
	weights := newMatrix(1, k) // for the values, which come largest first
	for _, count := range counts {
		for i := range count {
			weights.Data[i] += 1 / float32(count*len(counts))
		}
	}
	return affine{weights, []float32{0}}.build(g.Graph, g.OpN("TopK", 2, inputs, attributes...)[0])
}

func (g graph) conv(x string, filters affine, side, stride, pad int64) string {
	count := int64(filters.weights.Rows)
	weights := g.Floats(filters.weights.Data, count, int64(filters.weights.Cols)/(side*side), side, side)
	return g.Op("Conv", []string{x, weights, g.Floats(filters.biases, count)},
		onnx.Ints("kernel_shape", side, side), onnx.Ints("strides", stride, stride), onnx.Ints("pads", pad, pad, pad, pad))
}

func (g graph) pool(op, x string, rows, columns, stride int64) string {
	return g.Op(op, []string{x}, onnx.Ints("kernel_shape", rows, columns), onnx.Ints("strides", stride, stride))
}
