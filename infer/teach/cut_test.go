package teach

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/onnx"
)

// classifier describes a small network with random weights and a fixed input of 64 x 64 pixels.
type classifier struct {
	opset int64
	// stages halve the picture, and each has this many residual blocks.
	stages, blocks int
	// channelsLast takes its pictures as TensorFlow does; rigid has its size built into a Reshape.
	channelsLast, rigid bool
	// wide gives the last stage more channels than a level keeps.
	wide bool
}

const tailName = "the classifier's tail"

func (c classifier) write(t *testing.T, card string) (path string, blockEnds []string) {
	model, random := onnx.New(), rand.New(rand.NewPCG(1, 1))
	model.Opsets[""], model.Metadata["names"] = c.opset, "{0: 'tench'}"
	g, shape, channels := graphOf(model), []int64{1, 3, 64, 64}, 3
	if c.channelsLast {
		shape = []int64{onnx.Dynamic, 64, 64, 3}
	}
	x := g.Input("x", onnx.Float32, shape...)
	if c.channelsLast {
		x = g.Op("Transpose", []string{x}, onnx.Ints("perm", 0, 3, 1, 2))
	}
	if c.rigid {
		x = g.reshape(x, 1, 3, 64, 64)
	}
	conv := func(x string, out int, stride int64) string {
		filters := affine{newMatrix(out, 9*channels), make([]float32, out)}
		for i := range filters.weights.Data {
			filters.weights.Data[i] = float32(random.NormFloat64() / math.Sqrt(float64(filters.weights.Cols)))
		}
		channels = out
		return g.conv(x, filters, 3, stride, 1)
	}
	for stage := range c.stages {
		width := 12
		if c.wide && stage == c.stages-1 {
			width = mostChannels + 8
		}
		x = g.Op("Relu", []string{conv(x, width, 2)})
		for range c.blocks {
			x = g.Op("Relu", []string{g.Op("Add", []string{x, conv(x, width, 1)})})
			blockEnds = append(blockEnds, x)
		}
	}
	g.Output(tailName, g.Op("Softmax", []string{g.reshape(g.Op("GlobalAveragePool", []string{x}), 1, -1)}), onnx.Float32, 1, int64(channels))
	path = filepath.Join(t.TempDir(), "net.onnx")
	require.NoError(t, os.WriteFile(path, model.Marshal(), 0o600))
	if card != "" {
		require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "net.yaml"), []byte(card), 0o600))
	}
	return path, blockEnds
}

const backboneCard = "input: {color: rgb, mean: [0.45], std: [0.22]}"

func TestTeachesOnAnyConvolutionalNetwork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]classifier{
		"residual":        {opset: 17, stages: 5, blocks: 2},
		"old and shallow": {opset: 7, stages: 4},
		"new and wide":    {opset: 21, stages: 5, wide: true, channelsLast: true},
		"rigid":           {opset: 13, stages: 5, blocks: 1, rigid: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, _ := c.write(t, backboneCard)
			backbone, err := OpenBackbone(path)
			require.NoError(t, err)
			input := backbone.inputFor(5)
			assert.Equal(t, c.rigid, input.Width == 64 && input.Height == 64)

			result := fit(t, strips(core.Good, 0, MinGood, nil), tiny(backbone, 96))
			assert.False(t, bytes.Contains(result.ONNX, []byte(tailName)) || bytes.Contains(result.ONNX, []byte("tench")))
			unseen := slices.Concat(strips(core.Good, 20, 5, nil), strips(core.Defect, 30, 5, func(img *gocv.Mat) error {
				return gocv.Circle(img, image.Pt(300, 60), 30, color.RGBA{}, -1)
			}))
			assert.InDelta(t, 1, auroc(scoresOf(t, open(t, result, infer.ONNXRuntime), unseen)), 1e-9)
		})
	}
}

func TestCutsAfterTheLastBlocksOfEachStride(t *testing.T) {
	path, ends := classifier{opset: 17, stages: 5, blocks: 3}.write(t, backboneCard)
	source, err := infer.Read(path)
	require.NoError(t, err)
	layers, err := network{source.ONNX, source.ONNX.Graph.Feeds()[0], 2}.layers(infer.Input{Color: infer.RGB, Resize: infer.Stretch, Filter: infer.Area, Width: 64, Height: 64})
	require.NoError(t, err)
	// A detector's neck comes back up.
	got, err := chooseCuts(append(layers, layer{"neck", 16, true, ""}, layer{"later neck", 32, true, ""}))
	require.NoError(t, err)
	assert.Equal(t, cuts{tensors: [3][]string{ends[7:9], ends[10:12], ends[14:]}}, got)
}

func TestRefusesWhatIsNoBackbone(t *testing.T) {
	withoutCard, _ := classifier{opset: 17, stages: 5}.write(t, "")
	tooShallow, _ := classifier{opset: 17, stages: 3}.write(t, backboneCard)
	for says, path := range map[string]string{
		"net.yaml:\n\ninput: {color: rgb": withoutCard,
		"no layer at 1/16":                tooShallow,
		"not an ONNX model":               "cut_test.go",
		"no such file":                    "absent.onnx",
	} {
		_, err := OpenBackbone(path)
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
}
