package infer

import (
	"image"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/onnx"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

const (
	plainInput = "input: {color: rgb, resize: stretch, filter: linear}\n"
	twoClasses = "classes: [good, defect]\n"
)

type constant struct {
	name   string
	shape  []int64
	values []float32
}

func shape(lengths ...int64) []int64 { return lengths }

// returning is a model that takes 64 x 64 pixels, and returns these tensors whatever it is shown.
func returning(outputs ...constant) *onnx.Model {
	model := onnx.New()
	g := &model.Graph
	g.Input("picture", onnx.Float32, 1, 3, 64, 64)
	for _, output := range outputs {
		g.Output(output.name, g.Floats(output.values, output.shape...), onnx.Float32, output.shape...)
	}
	return model
}

func vector(values ...float32) *onnx.Model {
	return returning(constant{"out", shape(1, int64(len(values))), values})
}

// mirror is a model that returns its input.
func mirror(element onnx.DataType, lengths ...int64) *onnx.Model {
	model := onnx.New()
	model.Graph.Output("out", model.Graph.Input("picture", element, lengths...), element, lengths...)
	return model
}

// redness is a classifier whose one value is the picture's mean red level, from 0 to 1.
func redness() *onnx.Model {
	model := onnx.New()
	g := &model.Graph
	red := g.Op("Conv", []string{g.Input("picture", onnx.Float32, 1, 3, 64, 64), g.Floats([]float32{1, 0, 0}, 1, 3, 1, 1)}, onnx.Ints("kernel_shape", 1, 1))
	g.Output("out", g.Op("Flatten", []string{g.Op("GlobalAveragePool", []string{red})}), onnx.Float32, 1, 1)
	return model
}

const rednessCard = twoClasses + "output: probabilities\n" + plainInput

func with(model *onnx.Model, metadata map[string]string) *onnx.Model {
	maps.Copy(model.Metadata, metadata)
	return model
}

// save writes x.onnx into a new folder, and its card unless that is empty.
func save(t testing.TB, model *onnx.Model, card string) string {
	path := filepath.Join(t.TempDir(), "x.onnx")
	require.NoError(t, os.WriteFile(path, model.Marshal(), 0o644))
	if card != "" {
		beside(t, path, "x.yaml", card)
	}
	return path
}

func beside(t testing.TB, path, name, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte(content), 0o644))
}

func loaded(t testing.TB, path string) *Model {
	t.Helper()
	model, err := Load(path, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, model.Close()) })
	return model
}

func scored(t *testing.T, model *onnx.Model, card string, img gocv.Mat) core.Evidence {
	t.Helper()
	evidence, err := loaded(t, save(t, model, card)).Score(img)
	require.NoError(t, err)
	return evidence
}

// refusal is the message with which Load refuses a model as the user's fault.
func refusal(t *testing.T, path string) string {
	t.Helper()
	_, err := Load(path, Options{})
	require.ErrorIs(t, err, core.ErrInvalid)
	return strings.ReplaceAll(err.Error(), filepath.Dir(path)+"/", "")
}

func flat(t testing.TB, width, height int, red, green, blue float64) gocv.Mat {
	img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(blue, green, red, 0), height, width, gocv.MatTypeCV8UC3)
	t.Cleanup(func() { img.Close() })
	return img
}

func black(t testing.TB, width, height int) gocv.Mat { return flat(t, width, height, 0, 0, 0) }

// spotted is black with white rectangles.
func spotted(t testing.TB, width, height int, spots ...image.Rectangle) gocv.Mat {
	img := black(t, width, height)
	for _, spot := range spots {
		region := img.Region(spot)
		region.SetTo(gocv.NewScalar(255, 255, 255, 0))
		region.Close()
	}
	return img
}

func assertClasses(t *testing.T, want, got []core.ClassScore) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		assert.Equal(t, want[i].Class, got[i].Class)
		assert.InDelta(t, float64(want[i].Score), float64(got[i].Score), 1e-4)
	}
}

func assertDetections(t *testing.T, want, got []core.Detection) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		assertClasses(t, []core.ClassScore{is(want[i].Class, want[i].Score)}, []core.ClassScore{is(got[i].Class, got[i].Score)})
		assert.InDeltaSlice(t, want[i].Box[:], got[i].Box[:], 0.01)
	}
}

func is(class string, score core.Score) core.ClassScore {
	return core.ClassScore{Class: class, Score: score}
}

func at(class string, score core.Score, box ...float64) core.Detection {
	return core.Detection{Class: class, Score: score, Box: core.Box(box)}
}
