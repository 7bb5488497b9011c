package infer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"andon/internal/onnx"
)

func TestOpenVINOIsNotGivenWhatItWouldGetWrong(t *testing.T) {
	model := onnx.New()
	g := &model.Graph
	levels := g.Op("Flatten", []string{g.Input("picture", onnx.Float32, 1, 3, 8, 8)})
	for name, k := range map[string]int64{"few": 2, "many": 9} {
		g.Output(name, g.OpN("TopK", 2, []string{levels, g.Int64s(k)})[0], onnx.Float32, 1, k)
	}
	_, err := Open(model, Input{Color: RGB, Resize: Stretch, Filter: Area}, Options{Runtime: OpenVINO})
	assert.ErrorContains(t, err, "use onnxruntime")
}
