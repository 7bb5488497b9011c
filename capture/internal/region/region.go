// Package region lays zones and masks, which are given in fractions, on pictures.
package region

import (
	"errors"
	"image"
	"image/color"
	"math"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// Size is a picture's width and height.
func Size(img gocv.Mat) image.Point { return image.Pt(img.Cols(), img.Rows()) }

// Bounds is the zone's bounding box in a picture of this size.
func Bounds(zone core.Zone, size image.Point) image.Rectangle {
	points := corners(zone, size)
	box := image.Rectangle{points[0], points[0]}
	for _, p := range points {
		box = image.Rect(min(box.Min.X, p.X), min(box.Min.Y, p.Y), max(box.Max.X, p.X), max(box.Max.Y, p.Y))
	}
	return box.Intersect(image.Rectangle{Max: size})
}

// IsRectangle reports whether the zone fills its bounding box.
func IsRectangle(zone core.Zone) bool {
	for i, p := range zone {
		if next := zone[(i+1)%len(zone)]; p[0] != next[0] && p[1] != next[1] {
			return false
		}
	}
	return len(zone) == 0 || len(zone) == 4
}

// IsWhole reports whether the zone covers every pixel.
func IsWhole(zone core.Zone, size image.Point) bool {
	return IsRectangle(zone) && Bounds(zone, size).Size() == size
}

// Blacken paints the masks black, with a margin of a pixel, so that rounding uncovers nothing.
func Blacken(img *gocv.Mat, masks []core.Zone) error {
	for _, mask := range masks {
		// One at a time: where polygons of one call overlap, OpenCV leaves a hole.
		err := errors.Join(fill(img, corners(mask, Size(*img)), color.RGBA{}), Outline(img, mask, color.RGBA{}, 2))
		if err != nil {
			return err
		}
	}
	return nil
}

// Outline draws the zone's edge.
func Outline(img *gocv.Mat, zone core.Zone, colour color.RGBA, thickness int) error {
	polygon := gocv.NewPointsVectorFromPoints([][]image.Point{corners(zone, Size(*img))})
	defer polygon.Close()
	return gocv.Polylines(img, polygon, true, colour, thickness)
}

// Stencil pictures the zone's bounding box in a frame, scaled to size: not zero inside the zone,
// and zero outside it or under a mask. With an error there is no Mat to close.
func Stencil(zone core.Zone, masks []core.Zone, frame, size image.Point) (gocv.Mat, error) {
	box := Bounds(zone, frame)
	place := func(zone core.Zone) []image.Point {
		points := corners(zone, frame)
		for i, p := range points {
			p = p.Sub(box.Min)
			points[i] = image.Pt(p.X*size.X/box.Dx(), p.Y*size.Y/box.Dy())
		}
		return points
	}
	stencil := gocv.NewMatWithSizeFromScalar(gocv.Scalar{}, size.Y, size.X, gocv.MatTypeCV8UC1)
	err := fill(&stencil, place(zone), color.RGBA{R: 255, G: 255, B: 255})
	for _, mask := range masks {
		err = errors.Join(err, fill(&stencil, place(mask), color.RGBA{}))
	}
	if err != nil {
		stencil.Close()
		return gocv.Mat{}, err
	}
	return stencil, nil
}

func corners(zone core.Zone, size image.Point) []image.Point {
	if len(zone) == 0 {
		zone = core.Rectangle(0, 0, 1, 1)
	}
	points := make([]image.Point, len(zone))
	for i, p := range zone {
		points[i] = image.Pt(int(math.Round(p[0]*float64(size.X))), int(math.Round(p[1]*float64(size.Y))))
	}
	return points
}

func fill(img *gocv.Mat, points []image.Point, colour color.RGBA) error {
	polygon := gocv.NewPointsVectorFromPoints([][]image.Point{points})
	defer polygon.Close()
	return gocv.FillPoly(img, polygon, colour)
}
