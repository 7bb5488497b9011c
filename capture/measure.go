package capture

import (
	"math"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

const measuredPerSide = 96

// Measure takes an 8-bit BGR picture; any other, or one under 3 pixels a side, gives zeros.
// It reads a grid of pixels and their neighbours at full resolution, since shrinking the picture
// would hide a slight blur.
func Measure(img gocv.Mat) core.ImageStats {
	width, height := img.Cols(), img.Rows()
	if img.Type() != gocv.MatTypeCV8UC3 || width < 3 || height < 3 {
		return core.ImageStats{}
	}
	if !img.IsContinuous() {
		img = img.Clone()
		defer img.Close()
	}
	pixels, err := img.DataPtrUint8()
	if err != nil {
		return core.ImageStats{}
	}
	grey := func(at int) float64 {
		return float64(114*int(pixels[at])+587*int(pixels[at+1])+299*int(pixels[at+2])) / 1000
	}
	rows, columns, line := min(measuredPerSide, height-2), min(2*measuredPerSide, width-2), 3*width
	var level, laplacian moments
	var channels [3]float64
	for row := range rows {
		y := 1 + (2*row+1)*(height-2)/(2*rows)
		// Each row is shifted, so that the grid cannot fall in step with a pattern or with JPEG's blocks.
		shift := row * 37 % 64 * (width - 2) / 64
		for column := range columns {
			at := y*line + 3*(1+(column*(width-2)+shift)/columns)
			centre := grey(at)
			level.add(centre)
			laplacian.add(grey(at-3) + grey(at+3) + grey(at-line) + grey(at+line) - 4*centre)
			for c := range channels {
				channels[c] += float64(pixels[at+c])
			}
		}
	}
	n := float64(rows * columns)
	return core.ImageStats{
		Brightness: level.sum / n, Contrast: level.deviation(n), Sharpness: laplacian.deviation(n),
		Blue: channels[0] / n, Green: channels[1] / n, Red: channels[2] / n,
	}
}

type moments struct{ sum, squares float64 }

func (m *moments) add(x float64) { m.sum, m.squares = m.sum+x, m.squares+x*x }

func (m moments) deviation(n float64) float64 {
	return math.Sqrt(max(0, m.squares/n-m.sum/n*m.sum/n))
}
