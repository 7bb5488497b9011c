package infer

import (
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"pgregory.net/rapid"

	"andon/internal/core"
	"andon/internal/onnx"
)

const anySize = onnx.Dynamic

// fed is what a model with this input receives.
func fed(t *testing.T, model *onnx.Model, input Input, img gocv.Mat) Tensor {
	t.Helper()
	network, err := Open(model, input, Options{})
	require.NoError(t, err)
	defer network.Close()
	outputs, err := network.Run(img)
	require.NoError(t, err)
	return outputs[0]
}

func TestEveryKindOfInputGetsItsValues(t *testing.T) {
	img := flat(t, 9, 9, 255, 102, 51)
	for name, c := range map[string]struct {
		model *onnx.Model
		input Input
		want  []float32
	}{
		"rgb":          {mirror(onnx.Float32, 1, 3, 1, 2), Input{Color: RGB}, []float32{1, 1, 0.4, 0.4, 0.2, 0.2}},
		"caffe":        {mirror(onnx.Float32, 1, 3, 1, 1), Input{Color: BGR, Range: 255, Mean: []float64{1, 2, 3}, Layout: NCHW}, []float32{50, 100, 252}},
		"mean and std": {mirror(onnx.Float32, 1, 3, 1, 1), Input{Color: RGB, Mean: []float64{0.5}, Std: []float64{0.5, 0.1, 1}}, []float32{1, -1, -0.3}},
		"nhwc":         {mirror(onnx.Float32, 1, 1, 2, 3), Input{Color: RGB}, []float32{1, 0.4, 0.2, 1, 0.4, 0.2}},
		"fp16":         {mirror(onnx.Float16, 1, 3, 1, 1), Input{Color: RGB}, []float32{1, 0.4, 0.2}},
		"uint8":        {mirror(onnx.Uint8, 1, 1, 1, 3), Input{Color: RGB}, []float32{255, 102, 51}},
		"one channel":  {mirror(onnx.Float32, 1, 1, 2, 2), Input{Color: Gray, Range: 255}, []float32{142, 142, 142, 142}},
		"no batch":     {mirror(onnx.Float32, 3, 1, 1), Input{Color: BGR}, []float32{0.2, 0.4, 1}},
		"dynamic axes": {mirror(onnx.Float32, anySize, 3, anySize, anySize), Input{Color: RGB, Width: 2, Height: 1}, []float32{1, 1, 0.4, 0.4, 0.2, 0.2}},
	} {
		c.input.Resize, c.input.Filter = Stretch, PILBilinear
		got := fed(t, c.model, c.input, img).Data
		require.Len(t, got, len(c.want), name)
		assert.InDeltaSlice(t, c.want, got, 0.001, name)
	}
}

func TestEveryLevelReachesAByteModelUnchanged(t *testing.T) {
	img := noise(t, image.Pt(40, 40))
	got := fed(t, mirror(onnx.Uint8, 1, anySize, anySize, 3), Input{Color: BGR, Resize: NoResize}, img)
	for i, level := range img.ToBytes() {
		require.Equal(t, float32(level), got.Data[i])
	}
}

func TestEachFitPutsThePictureInItsPlace(t *testing.T) {
	img := spotted(t, 8, 4, image.Rect(0, 0, 4, 4)) // the left half is white
	picture, bar := []float32{255, 255, 0, 0}, []float32{114, 114, 114, 114}
	for _, c := range []struct {
		input Input
		want  []float32
	}{
		{Input{Resize: Stretch}, slices.Repeat(picture, 4)},
		{Input{Resize: Letterbox}, slices.Concat(bar, picture, picture, bar)},
		{Input{Resize: Letterbox, Stride: 2}, slices.Concat(picture, picture)},
		{Input{Resize: LetterboxTopLeft, Pad: new(uint8(0))}, slices.Concat(picture, picture, make([]float32, 8))},
		{Input{Resize: CenterCrop}, slices.Repeat(picture, 4)},
	} {
		c.input.Color, c.input.Filter, c.input.Range, c.input.Width, c.input.Height = Gray, Area, 255, 4, 4
		assert.Equal(t, c.want, fed(t, mirror(onnx.Float32, 1, 1, anySize, anySize), c.input, img).Data, c.input.Resize)
	}
}

func TestCenterCropRoundsAsTorchvision(t *testing.T) {
	in := Input{Resize: CenterCrop, Width: 224, Height: 224, ShortSide: 256}
	assert.Equal(t, image.Rect(-58, -16, -58+341, -16+256), in.place(image.Pt(640, 480)).scaled)
}

func TestThePictureMapsBackToItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := image.Pt(rapid.IntRange(1, 5000).Draw(t, "width"), rapid.IntRange(1, 5000).Draw(t, "height"))
		in := Input{
			Resize: rapid.SampledFrom([]Fit{Stretch, Letterbox, LetterboxTopLeft, CenterCrop}).Draw(t, "fit"),
			Width:  32 * rapid.IntRange(1, 20).Draw(t, "w"), Height: 32 * rapid.IntRange(1, 20).Draw(t, "h"),
		}
		at := in.place(source)
		canvas := image.Rectangle{Max: at.canvas}
		require.True(t, at.scaled.In(canvas) || in.Resize == CenterCrop && canvas.In(at.scaled))
		box := at.toSource(boxOf(at.scaled))
		require.InDeltaSlice(t, []float64{0, 0, float64(source.X), float64(source.Y)}, box[:], 1.01/min(at.zoomX, at.zoomY))
	})
}

func TestAnInputThatContradictsItsCardIsRefused(t *testing.T) {
	usual := mirror(onnx.Float32, 1, 3, 8, 8)
	for message, c := range map[string]struct {
		model *onnx.Model
		input Input
	}{
		"correct input.color":        {usual, Input{Color: Gray}},
		"takes 8 x 8 pixels":         {usual, Input{Color: RGB, Width: 9}},
		"add `range: 255`":           {usual, Input{Color: RGB, Mean: []float64{123.7, 116.3, 103.5}}},
		"must be above 0":            {usual, Input{Color: RGB, Std: []float64{0}}},
		"[0.1 0.2] has 2":            {usual, Input{Color: RGB, Mean: []float64{0.1, 0.2}}},
		"short_side needs":           {usual, Input{Color: RGB, ShortSide: 256}},
		"set input.layout":           {mirror(onnx.Float32, 1, 3, 3, 3), Input{Color: RGB}},
		"set input.width":            {mirror(onnx.Float32, 1, 3, anySize, anySize), Input{Color: RGB}},
		"between 1 and 16384":        {mirror(onnx.Float32, 1, 3, 99999, 8), Input{Color: RGB}},
		"with a batch size of 1":     {mirror(onnx.Float32, 8, 3, 8, 8), Input{Color: RGB}},
		"not that of a picture":      {mirror(onnx.Float32, 1, 431), Input{Color: RGB}},
		"takes bytes from 0 to 255:": {mirror(onnx.Uint8, 1, 3, 8, 8), Input{Color: RGB, Std: []float64{0.5}}},
	} {
		c.input.Resize, c.input.Filter = Stretch, Linear
		_, err := Open(c.model, c.input, Options{})
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, message)
	}
}
