package capture

import (
	"fmt"
	"image"
	"net/http"

	"gocv.io/x/gocv"

	"andon/capture/internal/region"
	"andon/internal/core"
	"andon/internal/picture"
)

const maxOriginalBytes = 8 << 20

// Frame is one masked picture, in 8-bit BGR. It is valid until its Look is released, and its methods
// may be called from several goroutines at once.
type Frame struct {
	img  gocv.Mat
	file []byte // what it was decoded from; nil where a mask applies
}

func decodeFile(data []byte, masks []core.Zone) ([]*Frame, error) {
	img, err := picture.Decode(data)
	if err != nil {
		return nil, err
	}
	if err := region.Blacken(&img, masks); err != nil {
		img.Close()
		return nil, err
	}
	if len(masks) > 0 || len(data) > maxOriginalBytes {
		data = nil
	}
	return []*Frame{{img, data}}, nil
}

// Size is the width and height in pixels.
func (f *Frame) Size() image.Point { return region.Size(f.img) }

// Crop returns the zone's bounding box, black outside a polygon, and its place in the frame. The Mat
// is continuous. The caller closes it, and must not draw on it: it may share the frame's pixels.
// With an error there is none to close.
func (f *Frame) Crop(zone core.Zone) (gocv.Mat, image.Rectangle, error) {
	size := f.Size()
	box := region.Bounds(zone, size)
	if box.Empty() {
		return gocv.Mat{}, box, fmt.Errorf("the zone covers no pixel of this %dx%d picture: make it larger", size.X, size.Y)
	}
	view := f.img.Region(box)
	if region.IsWhole(zone, size) {
		return view, box, nil
	}
	defer view.Close()
	if region.IsRectangle(zone) {
		return view.Clone(), box, nil
	}
	stencil, err := region.Stencil(zone, nil, size, box.Size())
	if err != nil {
		return gocv.Mat{}, box, err
	}
	defer stencil.Close()
	crop := gocv.NewMat() // which the copy allocates, filled with black
	if err := view.CopyToWithMask(&crop, stencil); err != nil {
		crop.Close()
		return gocv.Mat{}, box, err
	}
	return crop, box, nil
}

// Original returns the file's own bytes if they show just what Crop does, and are a JPEG or PNG of at
// most 8 MB. Otherwise it returns nil. Encoding a picture again would move its score.
func (f *Frame) Original(zone core.Zone) (data []byte, mediaType string) {
	mediaType = http.DetectContentType(f.file)
	if mediaType != "image/jpeg" && mediaType != "image/png" || !region.IsWhole(zone, f.Size()) {
		return nil, ""
	}
	return f.file, mediaType
}
