package teach

import (
	"errors"
	"image"
	"image/color"
	"math"
	"math/rand/v2"

	"gocv.io/x/gocv"
)

// How much a view differs from its photo, at most. A model takes such changes in its stride.
const (
	maxGain  = 0.2  // the logarithm of the change in brightness
	maxShift = 0.03 // as a share of the picture's mean side
	maxTurn  = 8    // degrees
	maxZoom  = 0.08
)

func within(limit float64, random *rand.Rand) float64 { return (2*random.Float64() - 1) * limit }

// vary shows the part as the camera might have. Most views move by whole pixels or not at all, and
// so stay as sharp as the photo. A defect's hardly moves, since it might leave the picture.
func vary(img gocv.Mat, into *gocv.Mat, kind viewKind, flip mirror, cast float64, random *rand.Rand) error {
	size := image.Pt(img.Cols(), img.Rows())
	shift, turn, zoom := maxShift*math.Sqrt(float64(size.X*size.Y)), 0.0, 1.0
	const stay, turning = 0.4, 0.3 // of all views, and of the rest
	if random.Float64() < stay || kind.whole() {
		shift = 0
	} else if kind == defectView {
		shift /= 3
	} else if random.Float64() < turning {
		// A long picture turns less: its ends would swing out of view.
		squareness := float64(min(size.X, size.Y)) / float64(max(size.X, size.Y))
		turn, zoom = within(maxTurn*squareness, random), 1+within(maxZoom, random)
	}
	motion := gocv.GetRotationMatrix2D(size.Div(2), turn, zoom)
	defer motion.Close()
	for axis, mirrored := range flip {
		motion.SetDoubleAt(axis, 2, motion.GetDoubleAt(axis, 2)+math.Round(within(shift, random)))
		if mirrored {
			for column, offset := range []int{0, 0, []int{size.X, size.Y}[axis] - 1} {
				motion.SetDoubleAt(axis, column, float64(offset)-motion.GetDoubleAt(axis, column))
			}
		}
	}
	light, gain := gocv.NewMatWithSizeFromScalar(gocv.Scalar{}, 3, 4, gocv.MatTypeCV64F), math.Exp(within(maxGain, random))
	defer light.Close()
	cast *= float64(random.IntN(2)) // half stay true, or a grey picture would be the odd one out
	for channel := range 3 {
		light.SetDoubleAt(channel, channel, gain)
		light.SetDoubleAt(channel, 3, within(cast, random))
	}
	return errors.Join(
		gocv.WarpAffineWithParams(img, into, motion, size, gocv.InterpolationLinear, gocv.BorderReplicate, color.RGBA{}),
		gocv.Transform(*into, into, light),
	)
}
