// Package tinymodel writes small but real ONNX models whose scores a test can dial.
package tinymodel

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/onnx"
)

const card = `classes: [good, defect]
output: probabilities
input: {color: rgb, resize: stretch, filter: area}
`

// Brightness writes a classifier whose score is gain × mean level / 255, and at most 1.
func Brightness(t testing.TB, path string, gain float64) {
	t.Helper()
	model := onnx.New()
	g := &model.Graph
	write(t, path, model, g.Op("Mul", []string{meanLevel(g), g.Floats([]float32{float32(gain)})}))
}

// Slow writes a classifier that scores like Brightness with a gain of 1, after 100 billion
// floating-point operations: about half a second on one current core. Loading it runs it once.
func Slow(t testing.TB, path string) {
	t.Helper()
	const side, products = 1024, 50
	model := onnx.New()
	g := &model.Graph
	level := meanLevel(g)
	// Each product with this matrix averages a row of equal values, and so changes nothing.
	averaging := g.Op("Expand", []string{g.Floats([]float32{1.0 / side}), g.Int64s(side, side)})
	busy := g.Op("Expand", []string{level, g.Int64s(side, side)})
	for range products {
		busy = g.Op("MatMul", []string{busy, averaging})
	}
	nothing := g.Op("Mul", []string{g.Op("ReduceMax", []string{busy}), g.Floats([]float32{0})})
	write(t, path, model, g.Op("Add", []string{level, nothing}))
}

// meanLevel has the shape [1, 1].
func meanLevel(g *onnx.Graph) string {
	picture := g.Input("picture", onnx.Float32, 1, 3, 16, 16)
	channels := g.Op("Flatten", []string{g.Op("GlobalAveragePool", []string{picture})})
	return g.Op("MatMul", []string{channels, g.Floats(slices.Repeat([]float32{1.0 / 3}, 3), 3, 1)})
}

func write(t testing.TB, path string, model *onnx.Model, score string) {
	t.Helper()
	g := &model.Graph
	g.Output("defect", g.Op("Clip", []string{score, g.Floats([]float32{0}), g.Floats([]float32{1})}), onnx.Float32, 1, 1)
	model.Metadata["andon.card"] = card
	require.NoError(t, os.WriteFile(path, model.Marshal(), 0o644))
}
