package infer

import (
	"fmt"
	"math"
	"slices"

	"andon/internal/core"
)

// classifier reads a value for each class: once for the picture, or once for each cell of a map.
type classifier struct {
	classes
	output Output
}

func (c classifier) decode(outputs []Tensor, at placement) (finding, error) {
	values := outputs[0]
	if c.output == RawScore {
		return c.rawScore(values, at)
	}
	if !c.fits(len(values.Data)) {
		return c.segment(values, at)
	}
	probabilities := make([]float64, len(c.names))
	if err := c.probabilities(values.Data, len(values.Data), 1, probabilities); err != nil {
		return finding{}, err
	}
	return finding{Classes: c.ranked(probabilities)}, nil
}

// fits is true if a model with this many values can have these classes.
// A lone value is the evidence for the second of two classes, as in Keras and scikit-learn.
func (c classifier) fits(values int) bool {
	return values == len(c.names) || values == 1 && len(c.names) == 2
}

// probabilities reads `count` values that lie `step` apart.
func (c classifier) probabilities(values []float32, count, step int, into []float64) (err error) {
	own := into[len(into)-count:]
	for i := range own {
		own[i] = float64(values[i*step])
	}
	softmax, peak, sum := c.output == Logits && c.exclusive && count > 1, slices.Max(own), 0.0
	for i, value := range own {
		switch {
		case softmax:
			own[i] = math.Exp(value - peak)
		case c.output == Logits:
			own[i] = 1 / (1 + math.Exp(-value))
		default:
			if own[i], err = probability(value); err != nil {
				return err
			}
		}
		sum += own[i]
	}
	switch {
	case softmax:
		for i := range own {
			own[i] /= sum
		}
	case count < len(into):
		into[0] = 1 - into[1]
	case c.exclusive && math.Abs(sum-1) > 0.05:
		return fmt.Errorf("its probabilities add up to %.3g, not 1: correct `output` in the card, or add `multi_label: true`", sum)
	}
	return nil
}

// rawScore takes a single number as it is, and a map by its highest.
func (c classifier) rawScore(values Tensor, at placement) (finding, error) {
	if len(c.defects) != 1 {
		return finding{}, fmt.Errorf("`output: score` gives one number, but the card lists %d defect classes", len(c.defects))
	}
	found := finding{Classes: []core.ClassScore{{Class: c.names[c.defects[0]]}}}
	if len(values.Data) == 1 {
		found.Classes[0].Score = core.Score(values.Data[0])
		return found, nil
	}
	heat, err := heatMapOf(values, at)
	if err != nil {
		return finding{}, fmt.Errorf("`output: score` takes one number or one map: %w", err)
	}
	found.Classes[0].Score = core.Score(slices.Max(heat.values))
	return found.withHeat(heat), nil
}

// segment scores a picture by its worst cell. Cells on a letterbox's bars do not count.
func (c classifier) segment(values Tensor, at placement) (finding, error) {
	shape := values.Shape
	if len(shape) == 3 && shape[0] == 1 {
		shape = []int{1, 1, shape[1], shape[2]}
	}
	if len(shape) != 4 || shape[0] != 1 || c.fits(shape[1]) == c.fits(shape[3]) || len(values.Data) == 0 {
		return finding{}, fmt.Errorf("its output has the shape %v, which does not fit the card's %d classes %s: correct `classes` or `output`",
			values.Shape, len(c.names), sample(c.names))
	}
	count, height, width := shape[1], shape[2], shape[3]
	classStep, cellStep := height*width, 1
	if c.fits(shape[3]) {
		height, width, count = shape[1], shape[2], shape[3]
		classStep, cellStep = 1, count
	}
	heat, cells := newHeatMap(width, height, at)
	cell, best := make([]float64, len(c.names)), make([]float64, len(c.names))
	worstCell, worst := make([]float64, len(c.names)), -1.0
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for x := cells.Min.X; x < cells.Max.X; x++ {
			if err := c.probabilities(values.Data[(y*width+x)*cellStep:], count, classStep, cell); err != nil {
				return finding{}, err
			}
			score := c.badness(cell)
			if heat.values = append(heat.values, float32(score)); score > worst {
				worst = score
				copy(worstCell, cell)
			}
			for i := range best {
				best[i] = max(best[i], cell[i])
			}
		}
	}
	// The worst cell names the first class. Each other class has its own best cell.
	ranking := c.ranked(worstCell)[:1]
	for _, index := range c.defects {
		ranking = append(ranking, core.ClassScore{Class: c.names[index], Score: core.Score(best[index])})
	}
	return finding{Classes: bestOfEach(ranking)}.withHeat(heat), nil
}
