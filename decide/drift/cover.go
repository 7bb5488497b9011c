package drift

import (
	"fmt"
	"math"
	"slices"
)

const (
	leastCover = 0.025 // of the picture
	leastLevel = 18    // by which a covered cell differs
	someDetail = 4
)

// cover looks for one patch of the picture that has changed while the rest has not. lit is the
// factor by which the light has changed in that rest.
func (c *comparison) cover() (sign Sign, lit float64) {
	changed, lit := c.changedCells(func(cell int) float64 { return c.Levels[cell] }), 1.0
	if count(changed) > leastCover*cells/4 {
		ratios := make([]float64, cells)
		for cell, level := range c.levels {
			ratios[cell] = (level + 1) / (c.Levels[cell] + 1)
		}
		gain := quantile(0.5, ratios)
		if relit := c.changedCells(func(cell int) float64 { return min(gain*c.Levels[cell], 255) }); gain > 0.25 && count(relit) < count(changed)/2 {
			changed, lit = relit, gain
		}
		if c.changedThroughout() && len(largestPatch(c.changedCells(c.rankedTones()))) < len(largestPatch(changed))/5 {
			changed, lit = make([]bool, cells), math.Exp(c.gains.mean())
		}
	}
	c.markBlanks(changed, lit)
	patch := largestPatch(changed)
	if len(patch) == 0 || c.lively(patch, lit) {
		return Sign{Cause: Obstructed}, lit
	}
	share := float64(len(patch)) / cells
	return Sign{Cause: Obstructed, Strength: share / leastCover, Detail: fmt.Sprintf("about %.0f %% of the picture is covered, %s", 100*share, place(patch))}, lit
}

// changedCells allows for how much each cell has always differed, and for an edge that has crept into it.
func (c *comparison) changedCells(expected func(cell int) float64) []bool {
	changed := make([]bool, cells)
	for cell, level := range c.levels {
		off := math.Abs(level - expected(cell))
		if off < leastLevel {
			continue
		}
		var edge float64
		for _, next := range neighbours(cell) {
			edge = max(edge, math.Abs(c.Levels[next]-c.Levels[cell]))
		}
		changed[cell] = off > leastLevel+edge/4 && off > c.spreads*c.Deviation[cell]
	}
	return changed
}

// changedThroughout is true if most of the cells that can follow the light have changed a little.
func (c *comparison) changedThroughout() bool {
	var changes []float64
	for cell, then := range c.Levels {
		if then > black && then < white {
			changes = append(changes, math.Abs(c.levels[cell]-then))
		}
	}
	return quantile(0.25, changes) > leastLevel/4
}

// rankedTones expects the nth darkest cell to be the nth darkest still, as it is under any change
// of exposure, gamma or glare.
func (c *comparison) rankedTones() func(cell int) float64 {
	then, now := slices.Clone(c.Levels), slices.Clone(c.levels)
	slices.Sort(then)
	slices.Sort(now)
	return func(cell int) float64 {
		first, _ := slices.BinarySearch(then, c.Levels[cell]-0.5)
		last, _ := slices.BinarySearch(then, c.Levels[cell]+0.5)
		return now[(first+last-1)/2]
	}
}

// keptDetail is the share of their detail that the least harmed cells still have.
func (c *comparison) keptDetail() float64 {
	var ratios []float64
	for cell, then := range c.Detail {
		if then >= someDetail {
			ratios = append(ratios, c.detail[cell]/then)
		}
	}
	return quantile(0.8, ratios)
}

// markBlanks marks the cells that have lost their detail while others have kept theirs. That finds
// a smear, and a cover as bright as what it hides.
func (c *comparison) markBlanks(changed []bool, lit float64) {
	const blank = 0.3
	anyBlank := false
	for cell, then := range c.Detail {
		anyBlank = anyBlank || then >= someDetail && c.detail[cell] < blank*then
	}
	if !anyBlank {
		return
	}
	kept := c.keptDetail()
	if c.still || kept < 0.7*min(lit, 1) {
		return
	}
	for cell := range changed {
		then, washedOut := c.Detail[coarser(cell)], c.gains.shared() > leastLight && c.levels[cell] > 200
		if then >= someDetail && c.detail[coarser(cell)] < blank*min(kept, 1)*then && !washedOut {
			changed[cell] = true
		}
	}
}

// lively is true of a patch in which detailed things still come and go: those are other parts, and no cover.
func (c *comparison) lively(patch []int, lit float64) bool {
	var detailThen, detailNow, variedThen, variedNow float64
	for _, cell := range patch {
		detailThen, detailNow = detailThen+c.Detail[coarser(cell)], detailNow+c.detail[coarser(cell)]
		variedThen, variedNow = variedThen+c.Deviation[cell], variedNow+c.deviation[cell]
	}
	return variedNow > 3*float64(len(patch)) && variedNow > 0.8*lit*variedThen && detailNow > 0.8*lit*detailThen
}

func count(marked []bool) (n float64) {
	for _, is := range marked {
		if is {
			n++
		}
	}
	return n
}

func place(patch []int) string {
	var x, y int
	for _, cell := range patch {
		x, y = x+cell%side, y+cell/side
	}
	return [3][3]string{
		{"at the top left", "at the top", "at the top right"},
		{"on the left", "in the middle", "on the right"},
		{"at the bottom left", "at the bottom", "at the bottom right"},
	}[3*y/len(patch)/side][3*x/len(patch)/side]
}
