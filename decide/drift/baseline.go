package drift

import (
	"math"

	"andon/internal/core"
)

// Baseline is what sound pictures are like, and how much they differ from one another.
type Baseline struct {
	Pictures int             `json:"pictures"`
	Stats    core.ImageStats `json:"stats"` // medians
	Aspect   float64         `json:"aspect"`

	Tones     []float64 `json:"tones"`
	Levels    grid      `json:"levels"`
	Deviation grid      `json:"deviation"` // of the levels
	Detail    grid      `json:"detail"`

	Light  norm    `json:"light"`
	Tint   [3]norm `json:"tint"`
	Grain  norm    `json:"grain"`
	Edges  norm    `json:"edges"`
	Noise  norm    `json:"noise"`
	Wobble pose    `json:"wobble"` // the spread of each picture's own pose

	Sight   sight   `json:"sight"`
	Repeats repeats `json:"repeats"`
}

// A norm is the centre and the spread of one statistic.
type norm struct {
	Median float64 `json:"median"`
	Spread float64 `json:"spread"`
}

func normOf[T any](items []T, value func(T) float64) norm {
	values := each(items, value)
	return norm{quantile(0.5, values), spread(values)}
}

func grainOf(p *core.Survey) float64 { return math.Log(p.Grain) }
func edgesOf(p *core.Survey) float64 { return math.Log(p.Edges) }

// noiseOf adds a little, since a ratio of next to nothing means nothing.
func noiseOf(p *core.Survey) float64 { return math.Log(p.Noise + 1) }

// Measured is false for a picture that was too small to survey. No other may be given to this package.
func Measured(p *core.Survey) bool { return p != nil && len(p.Levels) == cells }

// Learn takes at least one picture, in the order in which they were taken.
func Learn(pictures []*core.Survey) *Baseline {
	b := &Baseline{
		Pictures: len(pictures), Stats: MedianStats(pictures), Aspect: median(pictures, func(p *core.Survey) float64 { return p.Aspect }),
		Tones: medianTones(pictures), Grain: normOf(pictures, grainOf), Edges: normOf(pictures, edgesOf), Noise: normOf(pictures, noiseOf),
		Repeats: repeatsOf(pictures),
	}
	b.Levels, b.Deviation = average(pictures, levelsOf)
	b.Detail, _ = average(pictures, detailOf)
	b.Sight = sightOf(pictures, b.Levels)

	lights := make([]gains, len(pictures))
	for i, p := range pictures {
		lights[i] = gainsOf(b.Tones, gridOf(p.Tones))
	}
	b.Light = normOf(lights, gains.mean)
	for c := range b.Tint {
		b.Tint[c] = normOf(lights, func(g gains) float64 { return g.tint(c) })
	}

	const mostPoses = 32 // each costs a search
	var poses []pose
	for i := range min(len(pictures), mostPoses) {
		poses = append(poses, b.alignNearby(gridOf(pictures[i*len(pictures)/min(len(pictures), mostPoses)].Levels)).pose)
	}
	for axis := range b.Wobble {
		b.Wobble[axis] = spread(each(poses, func(p pose) float64 { return p[axis] }))
	}
	return b
}

// MedianStats takes the median of each statistic on its own.
func MedianStats(pictures []*core.Survey) core.ImageStats {
	of := func(value func(*core.Survey) float64) float64 { return median(pictures, value) }
	return core.ImageStats{
		Brightness: of(func(p *core.Survey) float64 { return p.Brightness }), Contrast: of(func(p *core.Survey) float64 { return p.Contrast }),
		Sharpness: of(func(p *core.Survey) float64 { return p.Sharpness }), Noise: of(func(p *core.Survey) float64 { return p.Noise }),
		Red: of(func(p *core.Survey) float64 { return p.Red }), Green: of(func(p *core.Survey) float64 { return p.Green }),
		Blue: of(func(p *core.Survey) float64 { return p.Blue }),
	}
}

// Typical returns the place of the picture that is most like the rest.
func Typical(pictures []*core.Survey) (typical int) {
	mean, _ := average(pictures, levelsOf)
	nearest := math.Inf(1)
	for i, p := range pictures {
		var distance float64
		for cell, level := range p.Levels {
			distance += math.Abs(float64(level) - mean[cell])
		}
		if distance < nearest {
			typical, nearest = i, distance
		}
	}
	return typical
}
