package teach

import (
	"context"
	"errors"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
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
		examples = append(examples, Example{part.Label, func() (gocv.Mat, error) { return belt.Still(part.ID), nil }})
	}
	return examples
}

func fit(t testing.TB, examples []Example) Result {
	t.Helper()
	result, err := Fit(t.Context(), examples, Builtin())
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

func scoreAndClose(t *testing.T, model *infer.Model, img gocv.Mat) float64 {
	t.Helper()
	defer img.Close()
	evidence, err := model.Score(img)
	require.NoError(t, err)
	return float64(evidence.Top().Score)
}

// auroc is the chance that a defect scores above a good part.
func auroc(good, defects []float64) float64 {
	scores := slices.Concat(good, defects)
	defective := slices.Concat(make([]bool, len(good)), slices.Repeat([]bool{true}, len(defects)))
	stat.SortWeightedLabeled(scores, defective, nil)
	caught, alarms, _ := stat.ROC(nil, scores, defective, nil)
	return integrate.Trapezoidal(alarms, caught)
}

// TestRanksUnseenPartsBySeverity logs the figures of docs/simulator.md.
func TestRanksUnseenPartsBySeverity(t *testing.T) {
	t.Parallel()
	model := open(t, fit(t, examplesOf(newBelt(t, 11, 64, 0))), infer.ONNXRuntime)
	belt, video := newBelt(t, 12, 240, 0.6), filepath.Join(t.TempDir(), "belt.mp4")
	require.NoError(t, belt.WriteVideo(t.Context(), video))
	reader, err := gocv.VideoCaptureFile(video)
	require.NoError(t, err)
	defer reader.Close()

	random, scores := rand.New(rand.NewPCG(1, 2)), map[string][]float64{}
	decoded, next := gocv.NewMat(), 0
	defer decoded.Close()
	for _, part := range belt.Truth() {
		for ; next <= part.Frame; next++ {
			require.True(t, reader.Read(&decoded))
		}
		frame := belt.Frame(part.Frame)
		data, err := picture.EncodeJPEG(frame)
		require.NoError(t, errors.Join(err, frame.Close()))
		jpeg, err := picture.Decode(data)
		require.NoError(t, err)
		offCentre := image.Rect(52, 52, 308, 308).Add(image.Pt(random.IntN(17)-8, random.IntN(17)-8))
		scores["still"] = append(scores["still"], scoreAndClose(t, model, belt.Still(part.ID)))
		scores["JPEG"] = append(scores["JPEG"], scoreAndClose(t, model, jpeg.Region(offCentre)))
		scores["H.264"] = append(scores["H.264"], scoreAndClose(t, model, decoded.Region(offCentre)))
		jpeg.Close()
	}

	for way, scores := range scores {
		var bands [5][]float64 // the good parts, then four bands of severity
		for i, part := range belt.Truth() {
			band := int(part.Severity*4 + 0.999)
			bands[band] = append(bands[band], scores[i])
		}
		var areas, medians []float64
		for _, band := range bands {
			areas = append(areas, auroc(bands[0], band))
			medians = append(medians, slices.Sorted(slices.Values(band))[len(band)/2])
		}
		t.Logf("%s: AUROC by severity %.3f, median scores %.2f", way, areas[1:], medians)
		assert.Less(t, areas[1], 0.9, "%s: the faintest defects overlap with good parts", way)
		assert.Greater(t, areas[2], 0.85, way)
		assert.Greater(t, areas[3], 0.98, way)
		assert.Greater(t, areas[4], 0.99, way)
		assert.Less(t, medians[0], 0.35, way)
		assert.Greater(t, medians[4], 0.8, way)
	}
}

func TestFileIsReproducibleAndScoresAsReported(t *testing.T) {
	t.Parallel()
	belt := newBelt(t, 3, 24, 0.3)
	result := fit(t, examplesOf(belt))
	assert.True(t, slices.Equal(result.ONNX, fit(t, examplesOf(belt)).ONNX))

	good := len(slices.DeleteFunc(belt.Truth(), func(p simline.Part) bool { return p.Label == core.Defect }))
	require.Len(t, result.HeldOut, 24-good+good/4)
	for _, runtime := range []infer.Runtime{infer.ONNXRuntime, infer.OpenCV} {
		model := open(t, result, runtime)
		assert.True(t, model.Bounded())
		for _, held := range result.HeldOut {
			assert.Equal(t, belt.Part(held.Index+1).Label, held.Label)
			assert.InDelta(t, float64(held.Score), scoreAndClose(t, model, belt.Still(held.Index+1)), 0.002, runtime)
		}
	}
}

// plain is an example of one grey level, with a spot on it if that is not empty.
func plain(label core.Label, spot image.Rectangle) Example {
	return Example{label, func() (gocv.Mat, error) {
		img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(90, 90, 90, 0), 100, 900, gocv.MatTypeCV8UC3)
		if spot.Empty() {
			return img, nil
		}
		return img, gocv.Rectangle(&img, spot, color.RGBA{R: 200, G: 200, B: 200}, -1)
	}}
}

func TestLearnsFromIdenticalLongPictures(t *testing.T) {
	t.Parallel()
	examples := slices.Repeat([]Example{plain(core.Good, image.Rectangle{})}, MinGood)
	held := fit(t, append(examples, plain(core.Defect, image.Rect(700, 20, 710, 30)))).HeldOut
	assert.Less(t, held[0].Score, core.Score(0.3))
	assert.Greater(t, held[len(held)-1].Score, core.Score(0.8))
}

func TestHeatMapPointsAtTheDefect(t *testing.T) {
	t.Parallel()
	model := open(t, fit(t, examplesOf(newBelt(t, 4, MinGood, 0))), infer.ONNXRuntime)
	img := newBelt(t, 5, 1, 0).Still(1)
	defer img.Close()
	require.NoError(t, gocv.Circle(&img, image.Pt(160, 110), 3, color.RGBA{R: 200}, -1))
	_, heat, err := model.HeatMap(img)
	require.NoError(t, err)
	defer heat.Close()
	low, high, _, hottest := gocv.MinMaxLoc(heat)
	assert.True(t, 0 < low && low < 0.2 && 0.5 < high && high < 1, "from %g to %g", low, high)
	assert.True(t, hottest.In(image.Rect(154, 104, 167, 117)), hottest)
}

func TestRefusesWhatItCannotLearnFrom(t *testing.T) {
	t.Parallel()
	good := slices.Repeat([]Example{plain(core.Good, image.Rectangle{})}, MinGood)
	broken := func() (gocv.Mat, error) { return picture.Decode(nil) }
	empty := func() (gocv.Mat, error) { return gocv.NewMat(), nil }
	for says, examples := range map[string][]Example{
		"11 pictures of good parts are too few": good[1:],
		`label "bad"`:                           slices.Concat(good, []Example{{Label: "bad"}}),
		"cut short":                             slices.Concat(good, []Example{{core.Good, broken}}),
		"example 1: the picture is empty":       slices.Concat([]Example{{core.Good, empty}}, good),
	} {
		_, err := Fit(t.Context(), examples, Builtin())
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Fit(ctx, good, Builtin())
	assert.ErrorIs(t, err, context.Canceled)
}

// BenchmarkFit includes the rendering of the parts, as the demo's start does.
func BenchmarkFit(b *testing.B) {
	for name, parts := range map[string]int{"64": 64, "640": 640} {
		b.Run(name, func(b *testing.B) {
			for examples := examplesOf(newBelt(b, 1, parts, 0)); b.Loop(); {
				fit(b, examples)
			}
		})
	}
}
