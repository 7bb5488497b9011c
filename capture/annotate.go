package capture

import (
	"errors"
	"image"
	"image/color"
	"maps"
	"slices"

	"gocv.io/x/gocv"

	"andon/capture/internal/region"
	"andon/internal/core"
	"andon/internal/picture"
)

var (
	zoneColours = []color.RGBA{{R: 60, G: 220, B: 90}, {R: 70, G: 190, B: 255}, {R: 255, G: 210, B: 50}, {R: 230, G: 140, B: 255}}
	maskColour  = color.RGBA{R: 255, G: 60, B: 60}
)

// Annotate returns a JPEG of the frame with the zones outlined and named, and the masks outlined.
func (f *Frame) Annotate(zones map[string]core.Zone, masks []core.Zone) ([]byte, error) {
	img := f.img.Clone()
	defer img.Close()
	size := f.Size()
	pen := max(1, max(size.X, size.Y)/640)
	var errs []error
	var taken []image.Rectangle
	for _, mask := range masks {
		taken = append(taken, region.Bounds(mask, size))
	}
	for i, name := range slices.Sorted(maps.Keys(zones)) {
		colour := zoneColours[i%len(zoneColours)]
		corner := region.Bounds(zones[name], size).Min
		scale := 0.45 * float64(pen)
		text, descent := gocv.GetTextSizeWithBaseline(name, gocv.FontHersheySimplex, scale, pen)
		label := image.Rectangle{Max: text.Add(image.Pt(6*pen, 4*pen+descent))}.Add(corner)
		for slices.ContainsFunc(taken, label.Overlaps) && label.Max.Y+label.Dy() < size.Y {
			label = label.Add(image.Pt(0, label.Dy()))
		}
		taken = append(taken, label)
		errs = append(errs,
			region.Outline(&img, zones[name], colour, pen+1),
			gocv.Rectangle(&img, label, colour, -1),
			gocv.PutTextWithParams(&img, name, label.Min.Add(image.Pt(3*pen, 3*pen+text.Y)),
				gocv.FontHersheySimplex, scale, color.RGBA{}, pen, gocv.LineAA, false))
	}
	for _, mask := range masks {
		errs = append(errs, region.Outline(&img, mask, maskColour, 2*pen+4))
	}
	// Last of all, so that a mask is black to its very edge and only the outer half of its line stays.
	if err := errors.Join(append(errs, region.Blacken(&img, masks))...); err != nil {
		return nil, err
	}
	return picture.EncodeJPEG(img)
}
