// Package spoil does to a picture what goes wrong with cameras, for demonstrations and tests.
package spoil

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"

	"gocv.io/x/gocv"

	"andon/decide/drift"
	"andon/internal/core"
)

// Kind is a sort of fault.
type Kind string

// The kinds, each with what its amount means.
const (
	Dim      Kind = "dim"      // the share of the light that is lost
	Brighten Kind = "brighten" // the share that is added
	Blur     Kind = "blur"     // a Gaussian's deviation, as a share of the longer side
	Move     Kind = "move"     // to the right as a share of the width, and half that share down
	Obstruct Kind = "obstruct" // the share of the picture that a dark blot covers
	Tint     Kind = "tint"     // the share that red gains and blue loses
	Noise    Kind = "noise"    // its deviation, in levels of 255
)

// Kinds lists them all.
var Kinds = []Kind{Dim, Brighten, Blur, Move, Obstruct, Tint, Noise}

// Fault is a kind at a strength. An amount of 0 does nothing.
type Fault struct {
	Kind   Kind
	Amount float64
}

var amounts = map[Kind]struct{ mild, strong float64 }{
	Dim: {0.25, 0.6}, Brighten: {0.25, 0.7}, Blur: {0.002, 0.008}, Move: {0.05, 0.15},
	Obstruct: {0.08, 0.35}, Tint: {0.08, 0.25}, Noise: {6, 20},
}

// Cause is what the diagnosis should blame.
func (k Kind) Cause() drift.Cause {
	return map[Kind]drift.Cause{
		Dim: drift.TooDark, Brighten: drift.TooBright, Blur: drift.OutOfFocus, Move: drift.CameraMoved,
		Obstruct: drift.Obstructed, Tint: drift.ColourShift, Noise: drift.Noisy,
	}[k]
}

// Mild is a fault that one notices beside a sound picture.
func (k Kind) Mild() Fault { return Fault{k, amounts[k].mild} }

// Strong is one that nobody could miss.
func (k Kind) Strong() Fault { return Fault{k, amounts[k].strong} }

// Apply changes a continuous 8-bit BGR picture in place. Only Noise uses the seed.
func (f Fault) Apply(img *gocv.Mat, seed uint64) error {
	if _, known := amounts[f.Kind]; !known {
		return core.Invalidf("there is no fault %.40q; the faults are %v", f.Kind, Kinds)
	}
	if f.Amount <= 0 {
		return nil
	}
	width, height := float64(img.Cols()), float64(img.Rows())
	switch f.Kind {
	case Dim:
		return img.ConvertToWithParams(img, img.Type(), float32(1-f.Amount), 0)
	case Brighten:
		return img.ConvertToWithParams(img, img.Type(), float32(1+f.Amount), 0)
	case Blur:
		sigma := f.Amount * max(width, height)
		return gocv.GaussianBlur(*img, img, image.Point{}, sigma, sigma, gocv.BorderReplicate)
	case Move:
		return shift(img, math.Round(f.Amount*width), math.Round(f.Amount*height/2))
	case Obstruct:
		radius := math.Sqrt(f.Amount / math.Pi)
		centre, axes := image.Pt(int(0.4*width), int(0.45*height)), image.Pt(int(radius*width), int(radius*height))
		return gocv.Ellipse(img, centre, axes, 0, 0, 360, color.RGBA{R: 44, G: 40, B: 38}, -1)
	case Tint:
		gains := [3]float64{1 - f.Amount, 1, 1 + f.Amount}
		return eachLevel(img, func(at int, level float64) float64 { return level * gains[at%3] })
	default:
		random := rand.New(rand.NewPCG(seed, 0))
		return eachLevel(img, func(_ int, level float64) float64 { return level + f.Amount*random.NormFloat64() })
	}
}

func shift(img *gocv.Mat, right, down float64) error {
	transform := gocv.Eye(2, 3, gocv.MatTypeCV64F)
	defer transform.Close()
	transform.SetDoubleAt(0, 2, right)
	transform.SetDoubleAt(1, 2, down)
	return gocv.WarpAffineWithParams(*img, img, transform, image.Pt(img.Cols(), img.Rows()), gocv.InterpolationNearestNeighbor, gocv.BorderReplicate, color.RGBA{})
}

func eachLevel(img *gocv.Mat, change func(at int, level float64) float64) error {
	levels, err := img.DataPtrUint8()
	for at, level := range levels {
		levels[at] = byte(min(max(int(change(at, float64(level))+0.5), 0), 255))
	}
	return err
}
