package teach

import (
	"context"
	"errors"
	"image"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
)

// TestRanksUnseenPartsBySeverity logs the figures of docs/simulator.md.
func TestRanksUnseenPartsBySeverity(t *testing.T) {
	t.Parallel()
	model := open(t, fit(t, examplesOf(newBelt(t, 11, 64, 0)), Builtin()), infer.ONNXRuntime)
	belt, video := newBelt(t, 12, 240, 0.6), filepath.Join(t.TempDir(), "belt.mp4")
	require.NoError(t, belt.WriteVideo(t.Context(), video))
	reader, err := gocv.VideoCaptureFile(video)
	require.NoError(t, err)
	defer reader.Close()

	random, scores := rand.New(rand.NewPCG(1, 2)), map[string][]core.Score{}
	decoded, next := gocv.NewMat(), 0
	defer decoded.Close()
	for i, part := range belt.Truth() {
		for ; next <= part.Frame; next++ {
			require.True(t, reader.Read(&decoded))
		}
		frame := belt.Frame(part.Frame)
		data, err := picture.EncodeJPEG(frame)
		require.NoError(t, err)
		jpeg, err := picture.Decode(data)
		require.NoError(t, err)
		frame.MultiplyFloat([]float32{0.9, 1.1}[i%2])
		offCentre := image.Rect(52, 52, 308, 308).Add(image.Pt(random.IntN(17)-8, random.IntN(17)-8))
		for way, img := range map[string]gocv.Mat{"JPEG": jpeg, "H.264": decoded, "light": frame} {
			scores[way] = append(scores[way], scoreAndClose(t, model, img.Region(offCentre)))
		}
		require.NoError(t, errors.Join(jpeg.Close(), frame.Close()))
	}

	for way, scores := range scores {
		var bands [5][]Scored // the good parts, then four bands of severity
		for i, part := range belt.Truth() {
			band := int(part.Severity*4 + 0.999)
			bands[band] = append(bands[band], Scored{i, part.Label, scores[i]})
		}
		good, _ := byLabel(bands[0])
		areas, medians := []float64{}, []float64{quantile(0.5, good)}
		for _, band := range bands[1:] {
			_, defects := byLabel(band)
			areas, medians = append(areas, auroc(slices.Concat(bands[0], band))), append(medians, quantile(0.5, defects))
		}
		t.Logf("%s: AUROC by severity %.3f, median scores %.2f", way, areas, medians)
		assert.Less(t, areas[0], 0.9, "%s: the faintest defects overlap with good parts", way)
		assert.Greater(t, areas[1], 0.85, way)
		assert.Greater(t, areas[2], 0.98, way)
		assert.Greater(t, areas[3], 0.99, way)
		assert.Less(t, medians[0], 0.35, way)
		assert.Greater(t, medians[4], 0.8, way)
	}
}

func TestAModelOfLongGreyPictures(t *testing.T) {
	t.Parallel()
	const mislabelled = 24
	examples := slices.Concat(strips(core.Good, 0, 24, nil), strips(core.Good, 24, 1, hairline), strips(core.Defect, 25, 7, hairline))
	var stages []Progress
	result, err := Fit(t.Context(), examples, tiny(Builtin(), 96), Options{Progress: func(p Progress) {
		if p.Done == p.Total {
			stages = append(stages, p)
		}
	}})
	require.NoError(t, err)

	t.Run("reports each stage to its end", func(t *testing.T) {
		learned := len(examples) - len(result.HeldOut)
		assert.Equal(t, []Progress{{Reading, 32, 32}, {Looking, learned, learned}, {Learning, 4, 4}, {Checking, 33, 33}}, stages)
	})
	t.Run("finds the hairlines, and the one that is labelled good", func(t *testing.T) {
		figures := Judge(result.OutOfFold)
		assert.Equal(t, []int{25, 7, 7}, []int{figures.Good, figures.Defects, figures.Caught})
		require.Len(t, result.Suspects, 1)
		assert.Equal(t, mislabelled, result.Suspects[0].Index)
		assert.Empty(t, result.Warnings)
	})
	t.Run("scores as reported in every runtime", func(t *testing.T) {
		assert.InDelta(t, len(examples)/4, len(result.HeldOut), 1)
		for _, runtime := range []infer.Runtime{infer.ONNXRuntime, infer.OpenCV, infer.OpenVINO} {
			model := open(t, result, runtime)
			assert.True(t, model.Bounded())
			scores := scoresOf(t, model, examples)
			for _, held := range result.HeldOut {
				assert.Equal(t, examples[held.Index].Label, held.Label)
				assert.InDelta(t, float64(held.Score), float64(scores[held.Index].Score), 0.002, runtime)
			}
		}
	})
	t.Run("points at the defect", func(t *testing.T) {
		img, err := strip(core.Defect, 99, hairline).Load()
		require.NoError(t, err)
		defer img.Close()
		_, heat, err := open(t, result, infer.ONNXRuntime).HeatMap(img)
		require.NoError(t, err)
		defer heat.Close()
		low, high, _, hottest := gocv.MinMaxLoc(heat)
		assert.True(t, 0 < low && low < 0.2 && 0.5 < high && high < 1, "from %g to %g", low, high)
		assert.True(t, hottest.In(image.Rect(390, 10, 430, 110)), hottest)
	})
	t.Run("does not depend on order or names", func(t *testing.T) {
		reversed := slices.Clone(examples)
		slices.Reverse(reversed)
		reversed[0].Name = "another name"
		assert.True(t, slices.Equal(result.ONNX, fit(t, reversed, tiny(Builtin(), 96)).ONNX))
	})
}

func TestASuspectStandsApartFromTheGoodAndAmongTheDefects(t *testing.T) {
	among := func(doubtful, mildestDefect core.Score) []Scored {
		scores := []Scored{{0, core.Good, doubtful}, {1, core.Defect, mildestDefect}, {2, core.Defect, 0.7}}
		for i := range 20 {
			scores = append(scores, Scored{3 + i, core.Good, 0.17 + 0.002*core.Score(i)})
		}
		return suspects(scores)
	}
	assert.Equal(t, []Scored{{0, core.Good, 0.35}}, among(0.35, 0.28))
	assert.Empty(t, among(0.35, 0.6), "below every defect")
	assert.Empty(t, among(0.22, 0.21), "like the other good parts")
}

func TestLearnsNothingFromWhatItHoldsOut(t *testing.T) {
	t.Parallel()
	// Four lots of different sizes go to the same folds whatever they show, the smallest to heldOut.
	var learned []Example
	for lot, count := range map[string]int{"a": 8, "b": 7, "c": 6} {
		for _, example := range strips(core.Good, 10*count, count, nil) {
			example.Lot = lot
			learned = append(learned, example)
		}
	}
	var files [][]byte
	for _, last := range [][]Example{strips(core.Good, 0, 4, nil), append(strips(core.Good, 4, 3, hairline), strip(core.Defect, 9, nil))} {
		for i := range last {
			last[i].Lot = "d"
		}
		result := fit(t, slices.Concat(last, learned), tiny(Builtin(), 48))
		require.Len(t, result.HeldOut, len(last))
		require.Equal(t, len(last)-1, result.HeldOut[len(last)-1].Index)
		files = append(files, result.ONNX)
	}
	assert.True(t, slices.Equal(files[0], files[1]))
}

func TestTheHeadFindsTheDefectInPicturesThatAreOnlyLabelled(t *testing.T) {
	t.Parallel()
	// One patch of each bad view stands out: painted flaws in one feature, real defects in another.
	const flawFeature, defectFeature, oddPatch = 0, 1, 7
	random := rand.New(rand.NewPCG(1, 1))
	views := func(kind viewKind, feature int, by float32) (views []view) {
		for range 80 {
			v := view{kind: kind, patches: newMatrix(50, 8)}
			for i := range v.patches.Data {
				v.patches.Data[i] = float32(random.NormFloat64())
			}
			v.patches.row(oddPatch)[feature] += by
			views = append(views, v)
		}
		return views
	}
	found := func(from lessons) int {
		h, err := learnHead(t.Context(), from, random)
		require.NoError(t, err)
		return len(those(views(defectView, defectFeature, 6), func(v view) bool { return largest(h.logits(v.patches), 1)[0] == oddPatch }))
	}
	from := lessons{good: views(goodView, 0, 0), flawed: views(flawedView, flawFeature, 6)}
	assert.Less(t, found(from), 40)
	from.defects = views(defectView, defectFeature, 6)
	assert.Greater(t, found(from), 70)
}

func TestLearnAllHoldsNothingOutAndCopesWithPlainPictures(t *testing.T) {
	t.Parallel()
	var examples []Example
	for level := range MinGood {
		examples = append(examples, strip(core.Good, 0, func(img *gocv.Mat) error {
			img.SetTo(gocv.NewScalar(float64(110+level), float64(110+level), float64(110+level), 0))
			return nil
		}))
	}
	result, err := Fit(t.Context(), examples, tiny(Builtin(), 48), Options{LearnAll: true})
	require.NoError(t, err)
	assert.Empty(t, result.HeldOut)
	assert.Equal(t, Figures{Good: MinGood}, Judge(result.OutOfFold))
	black := strip(core.Defect, 0, func(img *gocv.Mat) error { img.SetTo(gocv.Scalar{}); return nil })
	scores := scoresOf(t, open(t, result, infer.ONNXRuntime), []Example{examples[5], strip(core.Defect, 0, hairline), black})
	assert.Less(t, scores[0].Score, core.Score(0.3))
	assert.Greater(t, scores[1].Score, core.Score(0.7))
	assert.Greater(t, scores[2].Score, squash(3), "a lamp that has failed, even on a part without features")
}

func TestRefusesWhatItCannotLearnFrom(t *testing.T) {
	t.Parallel()
	good := strips(core.Good, 0, MinGood, nil)
	broken := Example{Label: core.Good, Load: func() (gocv.Mat, error) { return picture.Decode(nil) }}
	empty := Example{Label: core.Good, Load: func() (gocv.Mat, error) { return gocv.NewMat(), nil }}
	for says, examples := range map[string][]Example{
		"11 pictures of good parts are too few": good[1:],
		"more than the limit of 20000":          slices.Repeat(good, MaxExamples),
		"mostly copies":                         slices.Repeat(good[:3], MinGood),
		`label "bad"`:                           slices.Concat(good, []Example{{Label: "bad"}}),
		"2 of 14 pictures cannot be read":       slices.Concat(good, []Example{broken, broken}),
		"example 1: the picture is empty":       slices.Concat([]Example{empty}, good),
	} {
		_, err := Fit(t.Context(), examples, Builtin(), Options{})
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
}

func TestStopsInTheStageInWhichItIsCancelled(t *testing.T) {
	t.Parallel()
	for _, stage := range []Stage{Reading, Looking, Learning, Checking} {
		ctx, cancel := context.WithCancel(t.Context())
		var last Progress
		_, err := Fit(ctx, strips(core.Good, 0, MinGood, nil), tiny(Builtin(), 32), Options{Progress: func(p Progress) {
			if last = p; p.Stage == stage {
				cancel()
			}
		}})
		cancel()
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, []any{stage, 0}, []any{last.Stage, last.Done})
	}
}

// BenchmarkFit includes the rendering of the parts, as the demo's start does.
func BenchmarkFit(b *testing.B) {
	for name, parts := range map[string]int{"64": 64, "640": 640} {
		b.Run(name, func(b *testing.B) {
			for examples := examplesOf(newBelt(b, 1, parts, 0)); b.Loop(); {
				fit(b, examples, Builtin())
			}
		})
	}
}
