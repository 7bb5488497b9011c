//go:build reference

package reference

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
)

// scoresByFile reads the first two columns of a score table, whose files lie below a folder.
func scoresByFile(t *testing.T, table, folder string) map[string]float64 {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	require.NoError(t, err)
	scores := map[string]float64{}
	for _, row := range rows[1:] {
		scores[filepath.Join(folder, row[0])], err = strconv.ParseFloat(row[1], 64)
		require.NoError(t, err)
	}
	return scores
}

func TestModelsScoreAsWhereTheyWereTrained(t *testing.T) {
	for _, c := range []struct{ model, set, runtime string }{
		{"ballscrew-classifier.onnx", "ballscrew", "onnxruntime"},
		{"ballscrew-classifier.onnx", "ballscrew", "opencv"},
		{"ballscrew-classifier.onnx", "ballscrew", "openvino"},
		{"anomalib-patchcore-figures.onnx", "figures", "onnxruntime"},
	} {
		t.Run(c.model+"/"+c.runtime, func(t *testing.T) {
			table, err := os.ReadFile(data("scores/" + c.set + ".csv"))
			require.NoError(t, err)
			result := rig.Andon(t, "score", "--runtime", c.runtime, "--model", data("models/"+c.model), data("parts/"+c.set+"/test"))
			require.Zero(t, result.Status, result.Stderr)
			assert.Empty(t, result.Stderr)
			// Far tighter than the 0.02 that users need, since a slightly wrong filter hides within that.
			assert.InDeltaMapValues(t, scoresByFile(t, string(table), data("")), scoresByFile(t, result.Stdout, ""), 0.001)
		})
	}
}

func TestModelsDetectAsTheirMakersDo(t *testing.T) {
	text, err := os.ReadFile(data("models/detections.json"))
	require.NoError(t, err)
	var references map[string]map[string][]core.Detection
	require.NoError(t, json.Unmarshal(text, &references))

	for _, c := range []struct {
		model, runtime string
		tolerance      float64
	}{
		{"yolo11n-320.onnx", "onnxruntime", 0.02},
		{"yolo11n-320.onnx", "opencv", 0.02},
		{"yolo11n-320.onnx", "openvino", 0.02},
		{"yolox-nano.onnx", "onnxruntime", 0.02},
		{"yolox-nano.onnx", "openvino", 0.02},
		{"yolo26n-int8.onnx", "onnxruntime", 0.05},
		{"yolov8n-seg-int8.onnx", "onnxruntime", 0.05},
		{"yolov5n-fp16.onnx", "onnxruntime", 0.05},
		{"yolov5n-fp16.onnx", "opencv", 0.05},
	} {
		t.Run(c.model+"/"+c.runtime, func(t *testing.T) {
			model := data("models/" + c.model)
			if c.model == "yolox-nano.onnx" {
				model = yoloxWithCard(t)
			}
			result := rig.Andon(t, "score", "--json", "--min-score", "0.4", "--runtime", c.runtime, "--model", model, data("stills"))
			require.Zero(t, result.Status, result.Stderr)
			require.Equal(t, len(references[c.model]), strings.Count(result.Stdout, "\n"))
			for line := range strings.Lines(result.Stdout) {
				var row struct {
					File       string
					Score      float64
					Detections []core.Detection
				}
				require.NoError(t, json.Unmarshal([]byte(line), &row))
				wanted := references[c.model][filepath.Base(row.File)]
				assert.InDelta(t, float64(wanted[0].Score), row.Score, c.tolerance)
				assert.Len(t, row.Detections, len(wanted), row.File)
				for _, want := range wanted {
					assert.True(t, slices.ContainsFunc(row.Detections, func(got core.Detection) bool {
						return got.Class == want.Class && math.Abs(float64(got.Score-want.Score)) <= c.tolerance &&
							slices.EqualFunc(got.Box[:], want.Box[:], func(a, b float64) bool { return math.Abs(a-b) <= 3 })
					}), "%s: %v is not among %v", row.File, want, row.Detections)
				}
			}
		})
	}
}

func yoloxWithCard(t *testing.T) string {
	folder := t.TempDir()
	names, err := os.ReadFile(data("models/coco.txt"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "coco.txt"), names, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "x.yaml"), []byte("output: yolox\nclasses_file: coco.txt\n"), 0o644))
	require.NoError(t, os.Symlink(data("models/yolox-nano.onnx"), filepath.Join(folder, "x.onnx")))
	return filepath.Join(folder, "x.onnx")
}

func TestModelsThatCannotRunSayWhy(t *testing.T) {
	for _, c := range []struct{ model, runtime, message string }{
		{"unsupported-opset1.onnx", "onnxruntime", "LegacyPadding"},
		{"yolox-nano.onnx", "onnxruntime", "yolox-nano.yaml, with each ? filled in"},
		{"yolo26n-int8.onnx", "opencv", "use onnxruntime"},
	} {
		result := rig.Andon(t, "score", "--runtime", c.runtime, "--model", data("models/"+c.model), data("stills"))
		assert.Equal(t, 2, result.Status)
		assert.Empty(t, result.Stdout)
		assert.Regexp(t, "^andon: model .*"+c.model, result.Stderr)
		assert.Contains(t, result.Stderr, c.message)
	}
}

func TestModelWithWeightsInASecondFileRuns(t *testing.T) {
	source, err := infer.Read(data("models/backbones/mobilenetv3_embed_batch.onnx"))
	require.NoError(t, err)
	input := source.Card.Input
	input.Resize, input.Filter, input.Width, input.Height = infer.Stretch, infer.PILBilinear, 224, 224
	network, err := infer.Open(source.ONNX, input, infer.Options{})
	require.NoError(t, err)
	defer network.Close()
	features := func(name string) []float32 {
		img, err := picture.Load(data("stills/" + name))
		require.NoError(t, err)
		defer img.Close()
		outputs, err := network.Run(img)
		require.NoError(t, err)
		return outputs[0].Data
	}
	assert.Len(t, features("aisle.png"), 576)
	assert.NotEqual(t, features("aisle.png"), features("bottles.png"))
}

// The detector finds nobody in a mosaic shrunk to 320 pixels. In tiles it must find each person once.
func TestModelInTilesCountsEachPersonOnce(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Symlink(data("models/yolo11n-320.onnx"), filepath.Join(folder, "x.onnx")))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "x.yaml"), []byte("tiles: {width: 640, height: 640}"), 0o644))
	still, err := picture.Load(data("stills/aisle.png"))
	require.NoError(t, err)
	defer still.Close()
	mosaic := gocv.NewMat()
	defer mosaic.Close()
	require.NoError(t, gocv.Repeat(still, 5, 5, &mosaic))
	people := func(path string) (count int) {
		model, err := infer.Load(path, infer.Options{})
		require.NoError(t, err)
		defer model.Close()
		evidence, err := model.Score(mosaic)
		require.NoError(t, err)
		for _, found := range evidence.Detections {
			if found.Class == "person" && found.Score >= 0.4 {
				count++
			}
		}
		return count
	}
	assert.Zero(t, people(data("models/yolo11n-320.onnx")))
	assert.Equal(t, 2*5*5, people(filepath.Join(folder, "x.onnx")))
}

// BenchmarkModels times decoding and scoring one image, on one thread.
func BenchmarkModels(b *testing.B) {
	images, _ := filepath.Glob(data("parts/ballscrew/test/good/*"))
	for _, name := range []string{"ballscrew-classifier", "yolo11n-320"} {
		for _, runtime := range []infer.Runtime{infer.ONNXRuntime, infer.OpenCV, infer.OpenVINO} {
			b.Run(name+"/"+string(runtime), func(b *testing.B) {
				model, err := infer.Load(data("models/"+name+".onnx"), infer.Options{Runtime: runtime})
				require.NoError(b, err)
				defer model.Close()
				for i := 0; b.Loop(); i++ {
					img, err := picture.Load(images[i%len(images)])
					require.NoError(b, err)
					_, err = model.Score(img)
					require.NoError(b, err)
					img.Close()
				}
			})
		}
	}
}
