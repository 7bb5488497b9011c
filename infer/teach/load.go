package teach

import (
	"context"
	"errors"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
)

// maxShift is how far a picture to learn from is moved, in pixels of the model's input. If every
// taught part lay in the same place, edges would always meet the grid of patches in the same way,
// and a good part one pixel off would look new.
const maxShift = 2

// load shrinks every example to the backbone's input, which takes its shape from the first, and
// shifts those whose indices are in learn. The caller closes the pictures, also after an error.
func load(ctx context.Context, examples []Example, learn []int, backbone Backbone) (pictures []gocv.Mat, input infer.Input, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	for i, example := range examples {
		if err := ctx.Err(); err != nil {
			return pictures, input, err
		}
		whole, err := example.Load()
		if err != nil {
			return pictures, input, err
		}
		if i == 0 {
			input = backbone.input(image.Pt(whole.Cols(), whole.Rows()))
		}
		if _, learned := slices.BinarySearch(learn, i); learned && !whole.Empty() {
			offset := func(from, to int) int {
				return int(math.Round((2*random.Float64() - 1) * maxShift * float64(from) / float64(to)))
			}
			whole, err = shifted(whole, image.Pt(offset(whole.Cols(), input.Width), offset(whole.Rows(), input.Height)))
		}
		if err == nil {
			var small gocv.Mat
			if small, err = infer.Resize(whole, image.Pt(input.Width, input.Height), input.Filter); err == nil {
				pictures = append(pictures, small)
			}
		}
		whole.Close()
		if err != nil {
			return pictures, input, core.Invalidf("example %d: %w", i+1, err)
		}
	}
	return pictures, input, nil
}

// shifted closes img and returns it moved by whole pixels, which blurs nothing. The caller closes
// the result, also after an error.
func shifted(img gocv.Mat, by image.Point) (gocv.Mat, error) {
	padded := gocv.NewMat()
	defer padded.Close()
	window := image.Rect(0, 0, img.Cols(), img.Rows()).Add(image.Pt(max(-by.X, 0), max(-by.Y, 0)))
	err := gocv.CopyMakeBorder(img, &padded, max(by.Y, 0), max(-by.Y, 0), max(by.X, 0), max(-by.X, 0), gocv.BorderReflect101|gocv.BorderIsolated, color.RGBA{})
	if err = errors.Join(err, img.Close()); err != nil {
		return gocv.NewMat(), err
	}
	return padded.Region(window), nil
}
