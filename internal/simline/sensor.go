package simline

import "math/rand/v2"

// sensor darkens the corners, as a lens does, and adds noise.
type sensor struct {
	columns []int32 // the gain of each byte of a row, in 256ths
	rows    []float64
	noise   []int8
}

const noiseChoices = 1 << 16

func newSensor(random *rand.Rand, width, height int) sensor {
	falloff := func(index, length int) float64 {
		offset := float64(2*index-length) / float64(max(width, height))
		return 1 - 0.2*offset*offset
	}
	s := sensor{make([]int32, 3*width), make([]float64, height), make([]int8, 3*(noiseChoices+width))}
	for i := range s.columns {
		s.columns[i] = int32(256 * falloff(i/3, width))
	}
	for y := range s.rows {
		s.rows[y] = falloff(y, height)
	}
	for i := 0; i < len(s.noise); i += 3 {
		grey := 1.8 * random.NormFloat64()
		for channel := range 3 {
			s.noise[i+channel] = int8(grey + 0.8*random.NormFloat64())
		}
	}
	return s
}

// expose works on the stretch of row y that begins at column x. Choice picks that row's noise.
func (s sensor) expose(row []uint8, x, y int, light float64, choice int) {
	gain := int32(256 * light * s.rows[y])
	columns, noise := s.columns[3*x:][:len(row)], s.noise[3*(choice+x):][:len(row)]
	for i, value := range row {
		row[i] = uint8(min(max(int32(value)*columns[i]*gain>>16+int32(noise[i]), 0), 255))
	}
}
