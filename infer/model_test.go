package infer

import (
	"image"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/onnx"
	"andon/internal/rig"
	"andon/internal/rig/tinymodel"
)

var runtimes = []Runtime{ONNXRuntime, OpenCV, OpenVINO}

func TestEachRuntimeScoresManyPicturesAtOnce(t *testing.T) {
	for _, runtime := range runtimes {
		t.Run(string(runtime), func(t *testing.T) {
			model, err := Load(save(t, redness(), rednessCard), Options{Runtime: runtime})
			require.NoError(t, err)
			var group sync.WaitGroup
			for level := 1.0; level < 255; level += 31 {
				whole := flat(t, 100, 100, level, 9, 9)
				group.Go(func() {
					region := whole.Region(image.Rect(5, 5, 69, 69))
					defer region.Close()
					for range 20 {
						if evidence, err := model.Score(region); assert.NoError(t, err) {
							assert.InEpsilon(t, level/255, float64(evidence.Top().Score), 1e-4, "bfloat16 is not that exact")
						}
					}
				})
			}
			group.Wait()
			require.NoError(t, model.Close())
			require.NoError(t, model.Close())
			_, err = model.Score(black(t, 9, 9))
			assert.ErrorContains(t, err, "closed")
		})
	}
}

func TestAJunkModelIsAnErrorInEachRuntime(t *testing.T) {
	unknown := redness()
	unknown.Graph.Nodes[1].Op = "NoSuchOperator"
	junk := save(t, redness(), rednessCard)
	beside(t, junk, "x.onnx", "<html>Sign in to download</html>")
	for _, runtime := range runtimes {
		for path, message := range map[string]string{
			save(t, unknown, rednessCard):        "NoSuchOperator",
			junk:                                 "not an ONNX model",
			filepath.Join(t.TempDir(), "x.onnx"): "x.onnx: no such file",
			t.TempDir():                          "not an ordinary file",
		} {
			_, err := Load(path, Options{Runtime: runtime})
			assert.ErrorIs(t, err, core.ErrInvalid)
			assert.ErrorContains(t, err, message)
		}
	}
	assert.NoError(t, gocv.LastExceptionError(), "it would turn up as the error of an unrelated call")
	_, err := Load(save(t, redness(), rednessCard), Options{Runtime: "cuda"})
	assert.ErrorContains(t, err, "none of onnxruntime, opencv, openvino")
}

func TestNaNAndInfinityAreErrors(t *testing.T) {
	for _, op := range []string{"Sqrt", "Reciprocal"} {
		model := redness()
		g := &model.Graph
		g.Outputs = nil
		// Black gives the root of -1, or 1/0. The grey of the trial run is as bad for the root.
		shifted := g.Op("Sub", []string{"out", g.Floats([]float32{map[string]float32{"Sqrt": 0.75}[op]})})
		g.Output("result", g.Op(op, []string{shifted}), onnx.Float32, 1, 1)
		for _, card := range []string{"output: score\n", twoClasses + "output: logits\n"} {
			loadedModel := loaded(t, save(t, model, card+plainInput))
			_, err := loadedModel.Score(black(t, 9, 9))
			assert.ErrorIs(t, err, errNotFinite)
			_, err = loadedModel.Score(flat(t, 9, 9, 255, 0, 0))
			assert.NoError(t, err)
		}
	}
}

func TestWhatIsNoPictureIsAnError(t *testing.T) {
	empty, grey := gocv.NewMat(), gocv.NewMatWithSize(9, 9, gocv.MatTypeCV8U)
	defer empty.Close()
	defer grey.Close()
	for _, card := range []string{rednessCard, rednessCard + "tiles: {}"} {
		for _, img := range []gocv.Mat{{}, empty, grey} {
			_, err := loaded(t, save(t, redness(), card)).Score(img)
			assert.ErrorContains(t, err, "not 8-bit BGR")
		}
	}
	_, err := loaded(t, save(t, redness(), twoClasses+"output: logits\ninput: {color: rgb, resize: none}")).Score(black(t, 9, 9))
	assert.ErrorContains(t, err, "the model takes 64 x 64")
}

func TestThreadsRestBetweenPictures(t *testing.T) {
	model := redness()
	g := &model.Graph
	g.Outputs = nil
	square := g.Op("Expand", []string{"out", g.Int64s(256, 256)}) // large enough to be shared out
	g.Output("result", g.Op("ReduceMax", []string{g.Op("MatMul", []string{square, square})}), onnx.Float32, 1, 1)
	threaded, err := Load(save(t, model, "output: score\n"+plainInput), Options{Threads: 4})
	require.NoError(t, err)
	defer threaded.Close()
	// Spinning shows in every pause; a garbage collection only in some.
	const pause = 100 * time.Millisecond
	quietest := time.Hour
	for range 5 {
		_, err := threaded.Score(black(t, 9, 9))
		require.NoError(t, err)
		before := rig.ProcessorTime()
		time.Sleep(pause)
		quietest = min(quietest, rig.ProcessorTime()-before)
	}
	assert.Less(t, quietest, pause*2/100)
}

func TestTinyModelsScoreBrightness(t *testing.T) {
	half, slow := filepath.Join(t.TempDir(), "half.onnx"), filepath.Join(t.TempDir(), "slow.onnx")
	tinymodel.Brightness(t, half, 0.5)
	tinymodel.Slow(t, slow)
	for path, want := range map[string]float64{half: 0.2, slow: 0.4} {
		evidence, err := loaded(t, path).Score(flat(t, 50, 30, 51, 102, 153))
		require.NoError(t, err)
		assertClasses(t, []core.ClassScore{is("defect", core.Score(want))}, evidence.Classes)
	}
}

func TestTwoCardsAreOneTooMany(t *testing.T) {
	path := save(t, redness(), "")
	beside(t, path, "x.yml", rednessCard)
	loaded(t, path)
	require.NoError(t, os.Link(filepath.Join(filepath.Dir(path), "x.yml"), filepath.Join(filepath.Dir(path), "x.yaml")))
	assert.Contains(t, refusal(t, path), "two cards")
}
