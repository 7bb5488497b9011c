package drift

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"andon/internal/core"
)

const (
	side  = core.SurveyCells
	cells = side * side
)

// A grid has a value for each cell of a thumbnail, row by row.
type grid []float64

// average is the mean of some part of each picture, and how much that differs between them.
func average(pictures []*core.Survey, part func(*core.Survey) []byte) (mean, deviation grid) {
	size := len(part(pictures[0]))
	mean, deviation = make(grid, size), make(grid, size)
	for _, p := range pictures {
		for i, value := range part(p) {
			mean[i] += float64(value)
			deviation[i] += float64(int(value) * int(value))
		}
	}
	n := float64(len(pictures))
	for i := range mean {
		mean[i] /= n
		deviation[i] = math.Sqrt(max(0, deviation[i]/n-mean[i]*mean[i]))
	}
	return mean, deviation
}

func levelsOf(p *core.Survey) []byte { return p.Levels }
func detailOf(p *core.Survey) []byte { return p.Detail }

func gridOf(values []byte) grid {
	g := make(grid, len(values))
	for i, value := range values {
		g[i] = float64(value)
	}
	return g
}

// coarser is the cell, in a grid of half the side, that holds a cell.
func coarser(cell int) int { return cell/side/2*(side/2) + cell%side/2 }

// neighbours gives the cell itself for those beyond the edge.
func neighbours(cell int) [4]int {
	x, y := cell%side, cell/side
	return [4]int{y*side + max(x-1, 0), y*side + min(x+1, side-1), max(y-1, 0)*side + x, min(y+1, side-1)*side + x}
}

// largestPatch returns the most marked cells that hang together.
func largestPatch(marked []bool) (largest []int) {
	left := slices.Clone(marked)
	for start := range left {
		if !left[start] {
			continue
		}
		left[start] = false
		patch := []int{start}
		for i := 0; i < len(patch); i++ {
			for _, next := range neighbours(patch[i]) {
				if left[next] {
					left[next], patch = false, append(patch, next)
				}
			}
		}
		if len(patch) > len(largest) {
			largest = patch
		}
	}
	return largest
}

// quantile sorts values. It is 0 if there are none.
func quantile(share float64, values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return stat.Quantile(share, stat.Empirical, values, nil)
}

func each[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

func median[T any](items []T, value func(T) float64) float64 {
	return quantile(0.5, each(items, value))
}

// spread is the standard deviation without the outermost fiftieth on each side, so that one odd
// picture does not blunt a baseline.
func spread(values []float64) float64 {
	slices.Sort(values)
	odd := (len(values) + 30) / 50
	return stat.PopStdDev(values[odd:len(values)-odd], nil)
}
