package infer

import (
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/onnx"
)

// anomalib mimics that library's export: its score is ten times the brightest level.
func anomalib(firstNode string) *onnx.Model {
	model := onnx.New()
	g := &model.Graph
	scaled := g.Op("Mul", []string{g.Input("input", onnx.Float32, onnx.Dynamic, 3, onnx.Dynamic, onnx.Dynamic), g.Floats([]float32{10})})
	g.Nodes[0].Name = firstNode
	heat := g.Op("ReduceMax", []string{scaled}, onnx.Ints("axes", 1))
	score := g.Op("ReduceMax", []string{heat}, onnx.Ints("axes", 1, 2, 3), onnx.Int("keepdims", 0))
	g.Output("pred_label", g.Op("Greater", []string{score, g.Floats([]float32{5})}), onnx.Bool, onnx.Dynamic)
	g.Output("anomaly_map", heat, onnx.Float32)
	g.Output("pred_score", score, onnx.Float32, onnx.Dynamic)
	return model
}

func TestAnomalibNeedsNoCardAndShowsWhere(t *testing.T) {
	model := loaded(t, save(t, anomalib("/pre_processor/Mul"), ""))
	assert.False(t, model.Bounded())
	assert.False(t, model.Detects())
	assert.True(t, model.HasHeatMap())
	img := spotted(t, 100, 70, image.Rect(60, 10, 70, 25))
	evidence, heat, err := model.HeatMap(img)
	require.NoError(t, err)
	defer heat.Close()
	assertClasses(t, []core.ClassScore{is("defect", 10)}, evidence.Classes)
	assertDetections(t, []core.Detection{at("defect", 10, 60, 10, 70, 25)}, evidence.Detections)
	assert.Equal(t, []float32{10, 0}, []float32{heat.GetFloatAt(10, 60), heat.GetFloatAt(9, 60)})

	painted, err := Paint(img, heat)
	require.NoError(t, err)
	defer painted.Close()
	hot, cold := painted.GetVecbAt(10, 60), painted.GetVecbAt(0, 0)
	assert.Greater(t, hot[2], hot[0])
	assert.Greater(t, cold[0], cold[2])
}

func TestAnomalibWithoutItsPreProcessorAsksForTheCard(t *testing.T) {
	assert.Contains(t, refusal(t, save(t, anomalib("/model/Mul"), "")), "color: ?")
}

func TestSegmentationScoresTheWorstCell(t *testing.T) {
	const card = "classes: [background, crack, dent]\noutput: probabilities\n" + plainInput
	for name, output := range map[string]constant{
		"nchw": {"out", shape(1, 3, 2, 2), []float32{1, 0.2, 1, 0.55 /**/, 0, 0.5, 0, 0 /**/, 0, 0.3, 0, 0.45}},
		"nhwc": {"out", shape(1, 2, 2, 3), []float32{1, 0, 0 /**/, 0.2, 0.5, 0.3 /**/, 1, 0, 0 /**/, 0.55, 0, 0.45}},
	} {
		t.Run(name, func(t *testing.T) {
			evidence := scored(t, returning(output), card, black(t, 200, 100))
			assertClasses(t, []core.ClassScore{is("crack", 0.8), is("dent", 0.45)}, evidence.Classes)
			assertDetections(t, []core.Detection{at("crack", 0.8, 100, 0, 200, 50)}, evidence.Detections)
		})
	}
}

func TestALetterboxsBarsDoNotCount(t *testing.T) {
	const input = "input: {color: gray, resize: letterbox, filter: area, pad: 255}\n"
	for _, card := range []string{"output: score", "output: probabilities\nclasses: [defect]"} {
		model := loaded(t, save(t, mirror(onnx.Float32, 1, 1, 32, 32), input+card))
		evidence, err := model.Score(black(t, 128, 64))
		require.NoError(t, err)
		assert.Zero(t, evidence.Top().Score)

		evidence, heat, err := model.HeatMap(spotted(t, 128, 64, image.Rect(8, 40, 24, 48)))
		require.NoError(t, err)
		assertDetections(t, []core.Detection{at("defect", 1, 8, 40, 24, 48)}, evidence.Detections)
		_, _, _, peak := gocv.MinMaxLoc(heat)
		assert.True(t, peak.In(image.Rect(8, 40, 24, 48)), peak)
		heat.Close()
	}
}

func TestAModelWithoutAHeatMapSaysSo(t *testing.T) {
	model := loaded(t, save(t, redness(), rednessCard))
	assert.False(t, model.HasHeatMap())
	_, _, err := model.HeatMap(black(t, 8, 8))
	assert.ErrorContains(t, err, "no heat map")
}
