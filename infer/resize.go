package infer

import (
	"errors"
	"fmt"
	"image"
	"unsafe"

	"gocv.io/x/gocv"
)

// Filter is the interpolation that resizes a picture.
type Filter string

// Pillow's filters average over all the pixels that a smaller picture replaces. Of OpenCV's,
// only Area does, and differently, so a model scores as in training only with its own filter.
const (
	PILNearest  Filter = "pil-nearest"
	PILBilinear Filter = "pil-bilinear"
	PILBicubic  Filter = "pil-bicubic"
	PILLanczos  Filter = "pil-lanczos"
	Nearest     Filter = "nearest"
	Linear      Filter = "linear"
	Cubic       Filter = "cubic"
	Area        Filter = "area"
)

func (f *Filter) UnmarshalText(text []byte) error {
	return oneOf(f, "filter", text, PILBilinear, PILBicubic, PILLanczos, PILNearest, Linear, Cubic, Area, Nearest)
}

var openCVFilters = map[Filter]gocv.InterpolationFlags{
	Nearest: gocv.InterpolationNearestNeighbor,
	Linear:  gocv.InterpolationLinear,
	Cubic:   gocv.InterpolationCubic,
	Area:    gocv.InterpolationArea,
}

// Callers spread pictures over the cores themselves. OpenCV's own threads would only add spinning.
func init() { gocv.SetNumThreads(1) }

// Resize scales an 8-bit BGR picture exactly as Score does. The caller closes the result.
func Resize(img gocv.Mat, size image.Point, filter Filter) (gocv.Mat, error) {
	if err := checkPicture(img); err != nil {
		return gocv.Mat{}, err
	}
	if size.X < 1 || size.Y < 1 {
		return gocv.Mat{}, fmt.Errorf("cannot resize to %d x %d pixels", size.X, size.Y)
	}
	resized := gocv.NewMatWithSize(size.Y, size.X, gocv.MatTypeCV8UC3)
	var err error
	if interpolation, is := openCVFilters[filter]; is {
		err = gocv.Resize(img, &resized, size, 0, 0, interpolation)
	} else {
		err = resizeLikePillow(img, resized, filter)
	}
	if err != nil {
		resized.Close()
		return gocv.Mat{}, err
	}
	return resized, nil
}

func checkPicture(img gocv.Mat) error {
	if img.Closed() || img.Empty() || img.Type() != gocv.MatTypeCV8UC3 {
		return errors.New("the picture is empty, or not 8-bit BGR")
	}
	return nil
}

func sizeOf(img gocv.Mat) image.Point { return image.Pt(img.Cols(), img.Rows()) }

// pixels is a view of an 8-bit BGR Mat's memory, valid while that Mat is open.
type pixels struct {
	data []uint8
	size image.Point
	step int
}

// pixelsOf also serves a region of a larger Mat, which GoCV would copy first.
func pixelsOf(img gocv.Mat) (pixels, error) {
	p := pixels{size: sizeOf(img), step: img.Step()}
	top := img.RowRange(0, 1)
	defer top.Close()
	first, err := top.DataPtrUint8()
	if err != nil {
		return p, err
	}
	p.data = unsafe.Slice(&first[0], (p.size.Y-1)*p.step+3*p.size.X)
	return p, nil
}

func (p pixels) row(y int) []uint8 { return p.data[y*p.step:][:3*p.size.X] }
