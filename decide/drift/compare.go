package drift

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"andon/internal/core"
)

// A change counts if it is larger than its statistic's least, and than so many of the baseline's spreads.
const (
	spreads = 2.0
	// stillSpreads is for pictures that all show one moment, as on a belt that has stopped. They
	// are a single draw from the baseline, and their median is no surer than that.
	stillSpreads = 5.0
)

// The least changes that count, as logarithms of ratios.
const (
	leastGrain = 0.3
	leastEdges = 0.12
	leastNoise = 0.35
)

// comparison holds the present pictures, summed up as the baseline's are.
type comparison struct {
	*Baseline
	pictures                  []*core.Survey
	tones                     []float64
	gains                     gains
	levels, deviation, detail grid
	still, scene              bool
	spreads                   float64
}

func (c *comparison) strength(change, least, spread float64) float64 {
	return math.Abs(change) / max(least, c.spreads*spread)
}

// ratioStrength judges a rise as a share rather than as a logarithm, which would make little of a
// doubling where pictures differ much.
func (c *comparison) ratioStrength(change, least, spread float64) float64 {
	return min(math.Abs(change)/least, c.strength(max(-change, math.Expm1(change)), least, spread))
}

// Compare names what is wrong with one or more pictures, the likeliest cause first.
func (b *Baseline) Compare(pictures []*core.Survey) []Sign {
	blind := slices.DeleteFunc(slices.Clone(pictures), func(p *core.Survey) bool { return !b.blind(p, false) })
	if 2*len(blind) > len(pictures) {
		return []Sign{blindSign(MedianStats(blind).Brightness)}
	}
	var run standstill
	for _, p := range pictures {
		run.note(p, "", time.Time{})
	}
	if sign := run.judge([]*Reference{{Baseline: *b}}, Files, false, time.Time{}); sign != nil {
		return []Sign{*sign}
	}
	return slices.DeleteFunc(b.signs(pictures, false), func(s Sign) bool { return s.Strength < 1 })
}

// signs includes those too weak to count. It leaves out what another sign that counts explains.
func (b *Baseline) signs(pictures []*core.Survey, scene bool) []Sign {
	c := &comparison{Baseline: b, pictures: pictures, tones: medianTones(pictures), spreads: spreads, scene: scene}
	c.gains = gainsOf(b.Tones, c.tones)
	c.levels, c.deviation = average(pictures, levelsOf)
	c.detail, _ = average(pictures, detailOf)
	relit := min(1, math.Exp(c.gains.mean()))
	c.still = stat.Mean(c.deviation, nil) < 0.25*relit*stat.Mean(b.Deviation, nil)
	if c.still = c.still || scene && b.Repeats.Still < 0.75 && stillShare(pictures) > 0.3+b.Repeats.Still/2; c.still {
		c.spreads = stillSpreads
	}

	exposure, moved := c.exposure(), c.movement()
	cover, lit := Sign{Cause: Obstructed}, c.litAfter(moved)
	if moved.Strength < 1 {
		cover, lit = c.cover()
	}
	// Another view has other tones and edges. Only what is far beyond that is a fault of its own.
	otherView := max(moved.Strength, cover.Strength) >= 1
	if otherView && math.Abs(math.Log(lit)) < 2*leastLight {
		exposure.Strength = 0
	}
	colour, focus, noise := c.colour(exposure.Strength >= 1), c.focus(), c.noise()
	if cover.Strength >= 1 && c.keptDetail() >= 0.7*min(lit, 1) {
		focus.Strength = 0
	}
	for _, sign := range []*Sign{&colour, &focus, &noise} {
		if otherView && (sign.Strength < 2 || sign == &colour) || exposure.Strength >= 1 && sign.Strength < 1.5 {
			sign.Strength = 0
		}
	}
	return slices.DeleteFunc([]Sign{moved, cover, exposure, colour, focus, noise}, func(s Sign) bool { return s.Strength == 0 })
}

// litAfter is the change of light, less what the new part of a moved picture could account for.
func (c *comparison) litAfter(moved Sign) float64 {
	if moved.Moved == nil {
		return 1
	}
	return math.Exp(max(0, math.Abs(c.gains.mean())-2*(math.Abs(moved.Moved.Right)+math.Abs(moved.Moved.Down))))
}

// focus wants edges to have softened at least a little: grain alone also goes when noise does.
func (c *comparison) focus() Sign {
	grain, edges := max(0, c.Grain.Median-median(c.pictures, grainOf)), max(0, c.Edges.Median-median(c.pictures, edgesOf))
	return Sign{
		Cause:    OutOfFocus,
		Strength: max(c.strength(edges, leastEdges, c.Edges.Spread), min(c.strength(grain, leastGrain, c.Grain.Spread), 3*edges/leastEdges)),
		Detail:   fmt.Sprintf("%.0f %% of the fine detail is gone", -100*math.Expm1(-max(grain, edges))),
	}
}

// noise allows for more light, which magnifies the noise that there was.
func (c *comparison) noise() Sign {
	now := median(c.pictures, noiseOf)
	rise := max(0, now-c.Noise.Median-max(0, c.gains.mean()))
	return Sign{
		Cause: Noisy, Strength: c.ratioStrength(rise, leastNoise, c.Noise.Spread),
		Detail: fmt.Sprintf("the noise has risen from %.1f to %.1f levels", c.Stats.Noise, math.Expm1(now)),
	}
}
