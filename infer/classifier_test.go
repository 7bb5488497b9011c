package infer

import (
	"image"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
	"andon/internal/onnx"
)

func TestClassifiers(t *testing.T) {
	ln := func(v float64) float32 { return float32(math.Log(v)) }
	for name, c := range map[string]struct {
		model *onnx.Model
		card  string
		want  []core.ClassScore
	}{
		"logits":       {vector(ln(3), ln(1)), twoClasses + "output: logits", []core.ClassScore{is("defect", 0.25)}},
		"large logits": {vector(5000, 9000), twoClasses + "output: logits", []core.ClassScore{is("defect", 1)}},
		"doubt between defects adds up": {vector(0.25, 0.4, 0.35), "classes: [dent, Good, crack]\noutput: probabilities",
			[]core.ClassScore{is("crack", 0.6), is("dent", 0.25)}},
		"multi-label": {vector(ln(1), ln(3)), "classes: [dent, crack]\noutput: logits\nmulti_label: true",
			[]core.ClassScore{is("crack", 0.75), is("dent", 0.5)}},
		"one logit":              {vector(ln(3)), "classes: [crack]\noutput: logits", []core.ClassScore{is("crack", 0.75)}},
		"one value, two classes": {vector(0.9), twoClasses + "output: probabilities", []core.ClassScore{is("defect", 0.9)}},
		"one value, for good":    {vector(0.9), "classes: [defect, good]\noutput: probabilities", []core.ClassScore{is("defect", 0.1)}},
		"OK is obviously good":   {vector(0.3, 0.7), "classes: [NG, OK]\noutput: probabilities", []core.ClassScore{is("NG", 0.3)}},
		"the card's good classes": {vector(0.2, 0.7, 0.1), "classes: [A, b, pass]\ngood: [a, B]\noutput: probabilities",
			[]core.ClassScore{is("pass", 0.1)}},
		"a scalar on any scale": {returning(constant{"out", []int64{}, []float32{37.5}}), "output: score", []core.ClassScore{is("defect", 37.5)}},
	} {
		t.Run(name, func(t *testing.T) {
			evidence := scored(t, c.model, plainInput+c.card, black(t, 9, 9))
			assertClasses(t, c.want, evidence.Classes)
			assert.Empty(t, evidence.Detections)
		})
	}
}

func TestAClassifierThatContradictsItsCardIsRefused(t *testing.T) {
	squashed := vector(1, 2)
	squashed.Graph.Outputs = nil
	squashed.Graph.Output("p", squashed.Graph.Op("Softmax", []string{"out"}), onnx.Float32, 1, 2)
	two := returning(constant{"a", shape(1, 1), []float32{0}}, constant{"b", shape(1, 1), []float32{0}})
	for message, c := range map[string]struct {
		model *onnx.Model
		card  string
	}{
		"add a line such as `good: [full]`": {vector(1, 2), "classes: [full, empty]\noutput: logits"},
		"`good` names \"fine\"":             {vector(1, 2), twoClasses + "good: [fine]\noutput: logits"},
		"nothing could ever fail":           {vector(1, 2), "classes: [good, ok]\noutput: logits"},
		"does not fit the card's 2 classes": {vector(1, 2, 3), twoClasses + "output: logits"},
		"promises a score from 0 to 1":      {vector(-2, 3), twoClasses + "output: probabilities"},
		"add `multi_label: true`":           {vector(0.9, 0.9), twoClasses + "output: probabilities"},
		"write `output: probabilities`":     {squashed, twoClasses + "output: logits"},
		"one number or one map":             {vector(1, 2), "output: score"},
		"`tensors: {scores: NAME}`":         {two, "output: score"},
		"no output \"c\", only a, b":        {two, "output: score\ntensors: {scores: c}"},
		"boxes.iou has no meaning":          {vector(1), "output: score\nboxes: {iou: 0.5}"},
	} {
		assert.Contains(t, refusal(t, save(t, c.model, plainInput+c.card)), message)
	}
}

func TestUltralyticsClassifierNeedsNoCard(t *testing.T) {
	metadata := map[string]string{"task": "classify", "imgsz": "[64, 64]", "stride": "1", "names": `{0: "it's", 1: 'a, b', 2: 'good'}`}
	evidence := scored(t, with(vector(0, 0.99, 0.01), metadata), "", black(t, 9, 9))
	assertClasses(t, []core.ClassScore{is("a, b", 0.99), is("it's", 0)}, evidence.Classes)

	// It sees the centre alone, as RGB from 0 to 1.
	metadata["names"] = "{0: 'good', 1: 'bad'}"
	img := flat(t, 192, 64, 51, 0, 0)
	edge := img.Region(image.Rect(0, 0, 64, 64))
	defer edge.Close()
	edge.AddUChar(200)
	assert.InDelta(t, 0.2, float64(scored(t, with(redness(), metadata), "", img).Top().Score), 1e-4)
}

func TestPythonNames(t *testing.T) {
	for text, want := range map[string][]string{
		`{0: "it's", 1: 'a, b'}`:              {"it's", "a, b"},
		`{1: 'b}', 0: 'it\'s "x"'}`:           {`it's "x"`, "b}"},
		`['划痕', 'a\\b', 'no\xa0break']`:       {"划痕", `a\b`, "no\u00a0break"},
		`{"0": "gr\u00fcn", "1": "1: 'two'"}`: {"grün", "1: 'two'"},
		`{0: 'a', 2: 'c'}`:                    nil,
		`{0: 'a', 0: 'b'}`:                    nil,
		`{0: 'a', 1: 'b`:                      nil,
		``:                                    nil,
	} {
		assert.Equal(t, want, pythonNames(text), text)
	}
}

func FuzzPythonNames(f *testing.F) {
	f.Add(`{0: "it's", 1: 'a, \'b'}`)
	f.Fuzz(func(t *testing.T, text string) { require.NotContains(t, pythonNames(text), "") })
}
