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
	// Without the blur, a fine pattern such as a thread would change the thumbnail at the least shift.
	const side, finer, sigma = split.ThumbnailSide, 4, 1.5
	if err := cmp.Or(
		gocv.CvtColor(whole, &grey, gocv.ColorBGRToGray),
		gocv.Resize(grey, &small, image.Pt(finer*side, finer*side), 0, 0, gocv.InterpolationArea),
		gocv.GaussianBlur(small, &grey, image.Point{}, sigma, sigma, gocv.BorderReplicate),
		gocv.Resize(grey, &small, image.Pt(side, side), 0, 0, gocv.InterpolationArea),
	); err != nil {
		return nil, image.Point{}, err
	}
	var thumbnail split.Thumbnail
	copy(thumbnail[:], small.ToBytes())
	return &thumbnail, image.Pt(whole.Cols(), whole.Rows()), nil
}
