package teach

import (
	"errors"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/rig/mats"
	"andon/internal/simline"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

// newBelt is fast and crowded, so that its video is short. Its even spacing puts every part in the
// same place in its still, which is the hard case for a model that then sees parts off centre.
func newBelt(t testing.TB, seed uint64, parts int, defectRate float64) *simline.Belt {
	options := simline.Default()
	options.Seed, options.Parts, options.DefectRate = seed, parts, defectRate
	options.Width, options.Speed, options.MinGap, options.MaxGap = 360, 12.5, 0.5, 0.5
	belt, err := simline.New(options)
	require.NoError(t, err)
	return belt
}

func examplesOf(belt *simline.Belt) (examples []Example) {
	for _, part := range belt.Truth() {
		examples = append(examples, Example{Label: part.Label, Load: func() (gocv.Mat, error) { return belt.Still(part.ID), nil }})
	}
	return examples
}

// strip is a long grey picture with a grain that depends on the seed, after `draw` if there is one.
func strip(label core.Label, seed int, draw func(img *gocv.Mat) error) Example {
	return Example{Label: label, Load: func() (gocv.Mat, error) {
		img := gocv.NewMatWithSize(40, 200, gocv.MatTypeCV8UC3)
		pixels, err := img.DataPtrUint8()
		random := rand.New(rand.NewPCG(uint64(seed), 7))
		for i := 0; i < len(pixels); i += 3 {
			level := byte(100 + random.IntN(24))
			pixels[i], pixels[i+1], pixels[i+2] = level, level, level
		}
		err = errors.Join(err, gocv.Resize(img, &img, image.Pt(600, 120), 0, 0, gocv.InterpolationCubic))
		if draw != nil {
			err = errors.Join(err, draw(&img))
		}
		return img, err
	}}
}

func strips(label core.Label, firstSeed, count int, draw func(img *gocv.Mat) error) (examples []Example) {
	for i := range count {
		examples = append(examples, strip(label, firstSeed+i, draw))
	}
	return examples
}

func hairline(img *gocv.Mat) error {
	return gocv.Line(img, image.Pt(400, 20), image.Pt(420, 100), color.RGBA{R: 40, G: 40, B: 40}, 1)
}

// tiny makes a backbone's input so small that a fit takes a moment.
func tiny(b Backbone, side int) Backbone {
	b.side, b.viewsPerPhoto = side, 1
	return b
}

func fit(t testing.TB, examples []Example, backbone Backbone) Result {
	t.Helper()
	result, err := Fit(t.Context(), examples, backbone, Options{})
	require.NoError(t, err)
	return result
}

func open(t *testing.T, result Result, runtime infer.Runtime) *infer.Model {
	t.Helper()
	path := filepath.Join(t.TempDir(), "taught.onnx")
	require.NoError(t, os.WriteFile(path, result.ONNX, 0o600))
	model, err := infer.Load(path, infer.Options{Runtime: runtime})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, model.Close()) })
	return model
}

func scoreAndClose(t *testing.T, model *infer.Model, img gocv.Mat) core.Score {
	t.Helper()
	defer img.Close()
	evidence, err := model.Score(img)
	require.NoError(t, err)
	return evidence.Top().Score
}

func scoresOf(t *testing.T, model *infer.Model, examples []Example) (scores []Scored) {
	t.Helper()
	for i, example := range examples {
		img, err := example.Load()
		require.NoError(t, err)
		scores = append(scores, Scored{i, example.Label, scoreAndClose(t, model, img)})
	}
	return scores
}
