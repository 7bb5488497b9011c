package infer

// #cgo CFLAGS: -O3
// #cgo nocallback andon_resample
// #include "resample.h"
import "C"

import (
	"fmt"
	"math"

	"gocv.io/x/gocv"
)

// kernel weighs a source pixel by its distance, up to a radius.
type kernel struct {
	radius float64
	weight func(distance float64) float64
}

var pillowKernels = map[Filter]kernel{
	PILNearest:  {},
	PILBilinear: {1, func(d float64) float64 { return 1 - d }},
	PILBicubic: {2, func(d float64) float64 { // Catmull-Rom
		if d < 1 {
			return (1.5*d-2.5)*d*d + 1
		}
		return -0.5 * (((d-5)*d+8)*d - 4)
	}},
	PILLanczos: {3, func(d float64) float64 { return sinc(d) * sinc(d/3) }},
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// resizeLikePillow gives the bytes that Pillow's Image.resize gives: the same fixed-point weights,
// first along the rows and then down the columns, with a rounding to 8 bits in between.
func resizeLikePillow(img, resized gocv.Mat, filter Filter) error {
	k, known := pillowKernels[filter]
	if !known {
		return fmt.Errorf("there is no filter %q", filter)
	}
	from, err := pixelsOf(img)
	if err != nil {
		return err
	}
	to, err := pixelsOf(resized)
	if err != nil {
		return err
	}
	across, down := k.plan(from.size.X, to.size.X), k.plan(from.size.Y, to.size.Y)
	if !C.andon_resample(
		(*C.uint8_t)(&from.data[0]), C.int(from.size.X), C.int(from.size.Y), C.size_t(from.step),
		(*C.uint8_t)(&to.data[0]), C.int(to.size.X), C.int(to.size.Y),
		(*C.int32_t)(&across[0]), (*C.int32_t)(&down[0]),
	) {
		return fmt.Errorf("no memory to resize %d x %d pixels", from.size.X, from.size.Y)
	}
	return nil
}

// plan lists, for each new pixel along one axis: its first source pixel, how many, and their weights.
func (k kernel) plan(from, to int) []int32 {
	const one = 1 << C.ANDON_WEIGHT_BITS
	scale := float64(from) / float64(to)
	widening := max(scale, 1)
	reach := k.radius * widening
	plan := make([]int32, 0, to*(2*int(reach)+4))
	if k.weight == nil {
		// Adding up the steps, not multiplying, rounds as Pillow does.
		for at := scale / 2; len(plan) < 3*to; at += scale {
			plan = append(plan, int32(min(int(at), from-1)), 1, one)
		}
		return plan
	}
	var weights []float64
	for i := range to {
		centre := (float64(i) + 0.5) * scale
		first, end := max(int(centre-reach+0.5), 0), min(int(centre+reach+0.5), from)
		sum := 0.0
		weights = weights[:0]
		for source := first; source < end; source++ {
			weight := 0.0
			if distance := math.Abs((float64(source) - centre + 0.5) * (1 / widening)); distance < k.radius {
				weight = k.weight(distance)
			}
			weights, sum = append(weights, weight), sum+weight
		}
		plan = append(plan, int32(first), int32(len(weights)))
		for _, weight := range weights {
			plan = append(plan, int32(math.Round(weight/sum*one)))
		}
	}
	return plan
}
