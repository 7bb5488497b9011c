package export

import (
	"cmp"
	"image"

	"gocv.io/x/gocv"

	"andon/hub/export/split"
	"andon/internal/picture"
)

// Thumbnail decodes a picture for split.Assign, and returns its size too.
func Thumbnail(encoded []byte) (*split.Thumbnail, image.Point, error) {
	whole, err := picture.Decode(encoded)
	if err != nil {
		return nil, image.Point{}, err
	}
	defer whole.Close()
	grey, small := gocv.NewMat(), gocv.NewMat()
	defer grey.Close()
	defer small.Close()
	if err := cmp.Or(
		gocv.CvtColor(whole, &grey, gocv.ColorBGRToGray),
		gocv.Resize(grey, &small, image.Pt(split.ThumbnailSide, split.ThumbnailSide), 0, 0, gocv.InterpolationArea),
	); err != nil {
		return nil, image.Point{}, err
	}
	var thumbnail split.Thumbnail
	copy(thumbnail[:], small.ToBytes())
	return &thumbnail, image.Pt(whole.Cols(), whole.Rows()), nil
}
