package infer

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
	"andon/internal/onnx"
)

// Each layout below lists the same scene for a picture of 128 x 64 pixels: a crack, a weaker copy
// of it, a dent in the same place, and a stain below the floor. Centred letterboxes shift it down by 16.
const (
	threeDefects = "classes: [crack, dent, stain]\n"
	threeNames   = "{0: 'crack', 1: 'dent', 2: 'stain'}"
)

func rows(name string, count int, list ...[]float32) constant {
	values := slices.Concat(list...)
	return constant{name, shape(1, int64(count), int64(len(list[0]))), append(values, make([]float32, count*len(list[0])-len(values))...)}
}

func v5() *onnx.Model {
	return returning(rows("out", 252,
		[]float32{21, 31, 20, 10, 0.8, 1, 0, 0}, []float32{20, 31, 20, 10, 0.9, 1, 0.5, 0},
		[]float32{20, 31, 20, 10, 0.75, 0, 0.8, 0}, []float32{50, 40, 5, 5, 0.1, 0, 0, 0.1}))
}

func v8(extra int) constant {
	return rows("out", 7+extra,
		[]float32{21, 20, 20, 50}, []float32{31, 31, 31, 40}, []float32{20, 20, 20, 5}, []float32{10, 10, 10, 5},
		[]float32{0.8, 0.9, 0, 0}, []float32{0, 0.45, 0.6, 0}, []float32{0, 0, 0, 0.01})
}

func v10() *onnx.Model {
	return returning(rows("out", 300, []float32{10, 26, 30, 36, 0.9, 0}, []float32{10, 26, 30, 36, 0.6, 1}, []float32{0, 0, 5, 5, 0.01, 2}))
}

func yolox() *onnx.Model {
	out := rows("out", 64+16+4, make([]float32, 8))
	ln := func(v float64) float32 { return float32(math.Log(v)) }
	copy(out.values[8*(8+2):], []float32{0.5, 0.875, ln(2.5), ln(1.25), 0.9, 1, 0, 0})        // stride 8, cell 2, 1
	copy(out.values[8*(64+1):], []float32{0.3, 15.0 / 16, ln(1.25), ln(0.625), 0.8, 1, 0, 0}) // stride 16, cell 1, 0
	copy(out.values[8*80:], []float32{0.625, 15.0 / 32, ln(0.625), ln(0.3125), 0.6, 0, 1, 0})
	copy(out.values[8*83:], []float32{0, 0, 0, 0, 0.1, 0, 0, 0.1})
	return returning(out)
}

func labelled() *onnx.Model {
	model := returning(
		constant{"boxes", shape(3, 4), []float32{10, 20, 30, 40, 10, 20, 30, 40, 0, 0, 5, 5}},
		constant{"scores", shape(3), []float32{0.9, 0.6, 0.01}})
	model.Graph.Output("labels", model.Graph.Int64s(1, 2, 3), onnx.Int64, 3)
	return model
}

func ultralytics(model *onnx.Model, pairs ...string) *onnx.Model {
	with(model, map[string]string{"names": threeNames, "stride": "32", "task": "detect", "imgsz": "[64, 64]"})
	for pair := range slices.Chunk(pairs, 2) {
		model.Metadata[pair[0]] = pair[1]
	}
	return model
}

func TestEveryLayoutOfBoxesDecodes(t *testing.T) {
	crack := []float32{20.0 / 64, 10.0 / 64, 40.0 / 64, 30.0 / 64}
	perClass := returning(rows("b", 4, crack, crack, crack),
		rows("s", 4, []float32{0.8, 0, 0}, []float32{0.9, 0.2, 0}, []float32{0, 0.6, 0}, []float32{0, 0, 0.01}))
	for name, c := range map[string]struct {
		model *onnx.Model
		card  string
	}{
		"v5":              {ultralytics(v5(), "task", ""), ""},
		"v5 by its card":  {v5(), threeDefects + "output: yolov5"},
		"v8":              {ultralytics(returning(v8(0))), ""},
		"11 by its card":  {returning(v8(0)), threeDefects + "output: YOLO11"},
		"v8 segmentation": {ultralytics(returning(v8(2), constant{"masks", shape(1, 2, 1, 1), []float32{0, 0}}), "task", "segment"), ""},
		"v8 pose":         {ultralytics(returning(v8(6)), "task", "pose", "kpt_shape", "[2, 3]"), ""},
		"v10":             {ultralytics(v10()), ""},
		"26":              {ultralytics(v10(), "end2end", "True"), ""},
		"X":               {yolox(), threeDefects + "output: yolox"},
		"labelled boxes": {labelled(),
			"classes: [background, crack, dent, stain]\noutput: boxes\nboxes: {order: xyxy, units: pixels}\n" + plainInput},
		"a score for each class": {perClass,
			threeDefects + "output: boxes\nboxes: {order: yxyx, units: fractions}\ntensors: {boxes: b, scores: s}\n" + plainInput},
	} {
		t.Run(name, func(t *testing.T) {
			model := loaded(t, save(t, c.model, c.card))
			assert.True(t, model.Detects() && model.Bounded())
			assert.Equal(t, []string{"crack", "dent", "stain"}, model.Classes())
			evidence, err := model.Score(black(t, 128, 64))
			require.NoError(t, err)
			assertClasses(t, []core.ClassScore{is("crack", 0.9), is("dent", 0.6), is("stain", 0.01)}, evidence.Classes)
			assertDetections(t, []core.Detection{at("crack", 0.9, 20, 20, 60, 40), at("dent", 0.6, 20, 20, 60, 40)}, evidence.Detections)
		})
	}
}

func TestADetectorThatFindsNothingScoresZero(t *testing.T) {
	empty := returning(constant{"boxes", shape(0, 4), nil}, constant{"scores", shape(0), nil}, constant{"labels", shape(0), nil})
	evidence := scored(t, empty, "classes: [crack]\noutput: boxes\nboxes: {order: xywh, units: pixels}\n"+plainInput, black(t, 9, 9))
	assert.Equal(t, core.Evidence{Classes: []core.ClassScore{is("crack", 0)}}, evidence)
}

func TestADetectorsGoodClassDoesNotCount(t *testing.T) {
	evidence := scored(t, ultralytics(v10()), "good: [crack]", black(t, 128, 64))
	assertClasses(t, []core.ClassScore{is("dent", 0.6), is("stain", 0.01)}, evidence.Classes)
	assertDetections(t, []core.Detection{at("dent", 0.6, 20, 20, 60, 40)}, evidence.Detections)
}

func TestDetectionsAreCapped(t *testing.T) {
	var crowd [][]float32
	for i := range 400 {
		crowd = append(crowd, []float32{float32(i % 20 * 3), float32(i / 20 * 3), 2, 2, 0.5 + float32(i)/1000, 1})
	}
	found := scored(t, returning(rows("out", 400, crowd...)), "classes: [pill]\noutput: yolov5", black(t, 64, 64)).Detections
	require.Len(t, found, 300)
	assert.InDelta(t, 0.6, float64(found[299].Score), 1e-6)
}

func TestSixNumbersForOneClassNeedEvidenceOrACard(t *testing.T) {
	oneClass := func(count int, pairs ...string) *onnx.Model {
		return ultralytics(returning(rows("out", count, []float32{10, 10, 20, 20, 0.9, 0})), append(pairs, "names", "{0: 'crack'}")...)
	}
	assert.Contains(t, refusal(t, save(t, oneClass(300), "")), "output: ?")
	assert.Contains(t, refusal(t, save(t, oneClass(300, "task", ""), "")), "output: ?")
	assert.InDelta(t, 0.9, float64(scored(t, oneClass(300), "output: yolov10", black(t, 9, 9)).Top().Score), 1e-6)
	assert.InDelta(t, 0.9, float64(scored(t, oneClass(300, "end2end", "True"), "", black(t, 9, 9)).Top().Score), 1e-6)
	assert.Zero(t, scored(t, oneClass(6300, "task", ""), "", black(t, 9, 9)).Top().Score, "read as YOLOv5, the last number is the score")
}

func TestADetectorThatContradictsItsCardIsRefused(t *testing.T) {
	const boxes = "output: boxes\nboxes: {order: xyxy, units: pixels}\n" + plainInput
	inPixels := returning(rows("out", 84, []float32{60, 60, 8, 8, 0.01, 0.01}))
	for message, c := range map[string]struct {
		model *onnx.Model
		card  string
	}{
		"yolov8 with 2 classes has 6 values": {returning(v8(0)), "classes: [a, b]\noutput: yolov8"},
		"no YOLOX grid":                      {v5(), threeDefects + "output: yolox"},
		"in pixels already":                  {inPixels, "classes: [a]\noutput: yolox"},
		"`output: yolox`":                    {yolox(), threeDefects + "output: yolov5"},
		"returned the class 3":               {labelled(), threeDefects + boxes},
		"`boxes: {order: xyxy":               {labelled(), threeDefects + "output: boxes\n" + plainInput},
		"promises a score from 0 to 1":       {returning(rows("boxes", 1, make([]float32, 4)), rows("scores", 1, []float32{-5})), "classes: [a]\n" + boxes},
		"rotated boxes":                      {ultralytics(returning(v8(1)), "task", "obb"), ""},
	} {
		assert.Contains(t, refusal(t, save(t, c.model, c.card)), message)
	}
}
