package capture

import (
	"encoding/binary"
	"math"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

const (
	pointsPerCell = 3 // to a side
	pointsPerSide = pointsPerCell * core.SurveyCells
	points        = pointsPerSide * pointsPerSide
	// probes are those of the points, one in each row of each cell, whose colours and neighbours are read too.
	probes   = points / pointsPerCell
	longStep = 8 // pixels
)

// Measure takes an 8-bit BGR picture; any other, or one under 3 pixels a side, gives zeros.
// It reads a grid of pixels and their neighbours at full resolution, since shrinking the picture
// would hide a slight blur. So it costs much the same at any size.
func Measure(img gocv.Mat) core.Survey {
	width, height := img.Cols(), img.Rows()
	if img.Type() != gocv.MatTypeCV8UC3 || width < 3 || height < 3 {
		return core.Survey{}
	}
	if !img.IsContinuous() {
		img = img.Clone()
		defer img.Close()
	}
	pixels, err := img.DataPtrUint8()
	if err != nil {
		return core.Survey{}
	}
	var t tally
	for row := range pointsPerSide {
		t.readRow(pixels, width, height, row)
	}
	survey := t.survey()
	survey.Aspect = float64(width) / float64(height)
	return survey
}

// A tally counts grey in quarters of a level, as blue + 2 green + red.
type tally struct {
	channels         [3][256]uint16
	laplacians       [512]uint16
	levels           [core.SurveyCells * core.SurveyCells]uint16
	detail           [core.SurveyCells * core.SurveyCells / 4]uint16
	greySquares      int
	laplacianSquares int
	// These are sums of squares that leave out pure black, since a mask's edge is sharp whatever the lens does.
	grain, short, long int
	print              uint64
}

// colourAt reads four bytes at once, so it must not be given the picture's last pixel.
func colourAt(pixels []byte, at int) (blue, green, red int) {
	word := int(binary.LittleEndian.Uint32(pixels[at : at+4 : at+4]))
	return word & 0xff, word >> 8 & 0xff, word >> 16 & 0xff
}

func quarters(pixels []byte, at int) int {
	blue, green, red := colourAt(pixels, at)
	return blue + 2*green + red
}

func (t *tally) readRow(pixels []byte, width, height, row int) {
	const prime = 1099511628211 // FNV's
	y, line := 1+(2*row+1)*(height-2)/(2*pointsPerSide), 3*width
	below := line * min(longStep, height-1-y)
	// Each row is shifted, so that the grid cannot fall in step with a pattern or with JPEG's blocks.
	shift, probe := row*37%64, row%pointsPerCell
	levels := t.levels[row/pointsPerCell*core.SurveyCells:]
	detail := t.detail[row/(2*pointsPerCell)*core.SurveyCells/2:]
	spacing := (width - 2) << 16 / pointsPerSide // in 65,536ths of a pixel
	for cell := range core.SurveyCells {
		start := 1<<16 + cell*pointsPerCell*spacing + shift*spacing/64
		var sum, squares int
		for i := range pointsPerCell {
			blue, green, red := colourAt(pixels, y*line+3*((start+i*spacing)>>16))
			grey := (29*blue + 150*green + 77*red + 128) >> 8
			sum, squares = sum+grey, squares+grey*grey
		}
		levels[cell] += uint16(sum)
		t.greySquares += squares

		x := (start + probe*spacing) >> 16
		at := y*line + 3*x
		blue, green, red := colourAt(pixels, at)
		t.channels[0][blue]++
		t.channels[1][green]++
		t.channels[2][red]++
		centre := blue + 2*green + red
		left, right, up, down := quarters(pixels, at-3), quarters(pixels, at+3), quarters(pixels, at-line), quarters(pixels, at+line)
		laplacian := left + right + up + down - 4*centre
		size := max(laplacian, -laplacian)
		t.laplacianSquares += size * size
		t.laplacians[min(size, len(t.laplacians)-1)]++
		detail[cell/2] += uint16(size)
		t.print = (t.print ^ uint64(sum<<32+centre<<16+laplacian)) * prime

		farRight, farDown := quarters(pixels, at+3*min(longStep, width-1-x)), quarters(pixels, at+below)
		if centre*left*right != 0 && up*down*farRight*farDown != 0 {
			t.grain += size * size
			t.short += (right-left)*(right-left) + (down-up)*(down-up)
			t.long += (farRight-centre)*(farRight-centre) + (farDown-centre)*(farDown-centre)
		}
	}
}

func (t *tally) survey() core.Survey {
	const (
		slack = probes // so that a flat picture divides by something
		// Where noise is all there is, the Laplacian's median size is this many times its deviation.
		noiseToLaplacian = 0.6745 * 4.472
	)
	s := core.Survey{
		Grain: math.Sqrt(float64(t.grain+slack) / float64(t.long+slack)), Edges: math.Sqrt(float64(t.short+slack) / float64(t.long+slack)),
		Levels: make([]byte, len(t.levels)), Detail: make([]byte, len(t.detail)), Print: t.print,
	}
	var grey float64
	for i, sum := range t.levels {
		grey += float64(sum) / points
		s.Levels[i] = byte((sum + pointsPerCell*pointsPerCell/2) / (pointsPerCell * pointsPerCell))
	}
	for i, sum := range t.detail {
		s.Detail[i] = byte(min(sum/(2*4*pointsPerCell), 255))
	}
	var means [3]float64
	for c, histogram := range t.channels {
		for level, count := range histogram {
			means[c] += float64(level*int(count)) / probes
		}
		for _, tone := range quantiles(histogram[:], core.SurveyTones) {
			s.Tones = append(s.Tones, byte(tone))
		}
	}
	tidy := func(x float64) float64 { return math.Round(x*100) / 100 }
	s.ImageStats = core.ImageStats{
		Brightness: tidy(grey), Contrast: tidy(math.Sqrt(max(0, float64(t.greySquares)/points-grey*grey))),
		Sharpness: tidy(math.Sqrt(float64(t.laplacianSquares)/probes) / 4), Noise: tidy(float64(quantiles(t.laplacians[:], 1)[0]) / 4 / noiseToLaplacian),
		Blue: tidy(means[0]), Green: tidy(means[1]), Red: tidy(means[2]),
	}
	return s
}

// quantiles returns the middles of n equal shares of the probes.
func quantiles(histogram []uint16, n int) []int {
	found, seen := make([]int, 0, n), 0
	for value, count := range histogram {
		for seen += int(count); len(found) < n && 2*n*seen > (2*len(found)+1)*probes; {
			found = append(found, value)
		}
	}
	return found
}
