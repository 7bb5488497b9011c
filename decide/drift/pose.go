package drift

import (
	"fmt"
	"math"
	"strings"
)

// A pose is how a picture lies against the baseline's: a shift to the right and down as shares of
// its sides, a turn in radians, and the logarithm of a zoom.
type pose [4]float64

// leastMove is the least that counts, along each axis of a pose.
var leastMove = pose{0.015, 0.015, 0.03, 0.04}

// likeness gathers the correlation of pairs of levels.
type likeness struct{ n, x, y, xx, yy, xy float64 }

func (l *likeness) add(x, y float64) {
	l.n, l.x, l.y, l.xx, l.yy, l.xy = l.n+1, l.x+x, l.y+y, l.xx+x*x, l.yy+y*y, l.xy+x*y
}

// misfit is 0 for the same pattern in any light, and 1 for an unrelated or a flat one.
func (l *likeness) misfit() float64 {
	xx, yy := l.xx-l.x*l.x/l.n, l.yy-l.y*l.y/l.n
	if !(min(xx, yy) > l.n/4) {
		return 1
	}
	return 1 - (l.xy-l.x*l.y/l.n)/math.Sqrt(xx*yy)
}

// alike is true if the two patterns are about as strong, for their brightness.
func (l *likeness) alike() bool {
	ratio := (l.yy*l.n/(l.y*l.y) - 1) / (l.xx*l.n/(l.x*l.x) - 1)
	return ratio > 0.3 && ratio < 3
}

func (b *Baseline) misfit(now grid, p pose) float64 {
	l := b.overlay(now, p, nil)
	return l.misfit()
}

// overlay compares now with the baseline put in a pose. unmoved, if given, gathers the same cells
// against the baseline as it is.
func (b *Baseline) overlay(now grid, p pose, unmoved *likeness) (moved likeness) {
	const middle = (side - 1) / 2.0
	sin, cos := math.Sincos(p[2])
	sin, cos = sin/math.Exp(p[3]), cos/math.Exp(p[3])
	for row := range side {
		x, y := -middle-p[0]*side, float64(row)-middle-p[1]*side
		u, v := middle+cos*x+sin*y/b.Aspect, middle-sin*x*b.Aspect+cos*y
		for cell := row * side; cell < (row+1)*side; cell, u, v = cell+1, u+cos, v-sin*b.Aspect {
			if u < 0 || v < 0 || u > side-1 || v > side-1 || b.Sight.hides(cell) {
				continue
			}
			left, top := min(int(u), side-2), min(int(v), side-2)
			if b.Sight.hides(top*side + left) {
				continue
			}
			near, across, down := b.Levels[top*side+left:][:side+2], u-float64(left), v-float64(top)
			upper, lower := near[0]+across*(near[1]-near[0]), near[side]+across*(near[side+1]-near[side])
			if moved.add(upper+down*(lower-upper), now[cell]); unmoved != nil {
				unmoved.add(b.Levels[cell], now[cell])
			}
		}
	}
	if moved.n < cells/8 {
		return likeness{}
	}
	return moved
}

// roughShift tries every shift by an even number of cells, up to a third of the picture.
func (b *Baseline) roughShift(now grid) (best pose) {
	const reach = 10
	least := math.Inf(1)
	for down := -reach; down <= reach; down += 2 {
		for right := -reach; right <= reach; right += 2 {
			var l likeness
			for y := max(down, 0); y < side+min(down, 0); y += 2 {
				for x := max(right, 0) + y/2%2; x < side+min(right, 0); x += 2 {
					if to, from := y*side+x, (y-down)*side+x-right; !b.Sight.hides(to) && !b.Sight.hides(from) {
						l.add(b.Levels[from], now[to])
					}
				}
			}
			if p := (pose{float64(right) / side, float64(down) / side}); p.cost(l.misfit()) < least {
				best, least = p, p.cost(l.misfit())
			}
		}
	}
	return best
}

// cost favours the smaller of two moves that fit alike, as they do along a stripe.
func (p pose) cost(misfit float64) float64 {
	return (misfit + 0.002) * (1 + 2*(math.Abs(p[0])+math.Abs(p[1])+math.Abs(p[2])+math.Abs(p[3])))
}

// A fit is a pose that was tried.
type fit struct {
	pose
	misfit float64
}

func (f fit) beats(other fit) bool { return f.cost(f.misfit) < other.cost(other.misfit) }

// poorFit is a misfit that is worth a wider search.
const poorFit = 0.05

// alignNearby finds a shift of any size, with a slight turn or zoom.
func (b *Baseline) alignNearby(now grid) fit {
	start := fit{misfit: b.misfit(now, pose{})}
	if start.misfit > poorFit {
		p := b.roughShift(now)
		if shifted := (fit{p, b.misfit(now, p)}); shifted.beats(start) {
			start = shifted
		}
	}
	return b.refine(now, start)
}

// align finds the pose in which the baseline fits best.
func (b *Baseline) align(now grid) fit {
	best := b.alignNearby(now)
	if best.misfit <= poorFit {
		return best
	}
	start := fit{misfit: math.Inf(1)}
	for _, size := range []float64{-0.25, -0.16, -0.08, 0.08, 0.16, 0.25} {
		for _, p := range []pose{{2: size}, {3: size}} {
			if twisted := (fit{p, b.misfit(now, p)}); twisted.beats(start) {
				start = twisted
			}
		}
	}
	if start.misfit < b.misfit(now, pose{}) {
		if twisted := b.refine(now, start); twisted.beats(best) {
			return twisted
		}
	}
	return best
}

// refine steps along each axis for as long as that helps.
func (b *Baseline) refine(now grid, best fit) fit {
	try := func(p pose) bool {
		next := fit{p, b.misfit(now, p)}
		better := next.beats(best)
		if better {
			best = next
		}
		return better
	}
	const mostRounds = 24
	for step, round := 1.0, 0; step > 0.2 && round < mostRounds; round++ {
		improved := false
		for axis := range best.pose {
			ahead, back := best.pose, best.pose
			ahead[axis] += step * leastMove[axis]
			back[axis] -= step * leastMove[axis]
			improved = try(ahead) || try(back) || improved
		}
		if !improved && best.pose == (pose{}) {
			break // the usual case, and too small a move to count
		} else if !improved {
			step /= 2
		}
	}
	return best
}

// movement needs the scene to be found again elsewhere, and to fit much better there.
func (c *comparison) movement() Sign {
	sign := Sign{Cause: CameraMoved}
	if c.Sight.Relief < flat || c.misfit(c.levels, pose{}) < 0.003 {
		return sign
	}
	// Things move in a scene. The camera has moved only if what always stood still has.
	if c.scene && count(c.changedCells(func(cell int) float64 { return c.Levels[cell] })) < cells/100 {
		return sign
	}
	found := c.align(c.levels).pose
	var unmoved likeness
	moved := c.overlay(c.levels, found, &unmoved)
	if moved.misfit() > min(0.3, 0.55*unmoved.misfit()) || !moved.alike() {
		return sign
	}
	if unmoved.misfit()-moved.misfit() < 0.02 {
		found[2] = 0 // round parts fit a little better at some angle by chance
	}
	var ways []string
	for axis, words := range [4][2]string{
		{"%.0f %% of the width to the right", "%.0f %% of the width to the left"}, {"%.0f %% of the height down", "%.0f %% of the height up"},
		{"%.0f° clockwise", "%.0f° anticlockwise"}, {"%.0f %% closer", "%.0f %% further away"},
	} {
		sign.Strength = max(sign.Strength, c.strength(found[axis], leastMove[axis], c.Wobble[axis]))
		size, text := math.Abs(found[axis])*[4]float64{100, 100, 180 / math.Pi, 100}[axis], words[0]
		if found[axis] < 0 {
			text = words[1]
		}
		if math.Abs(found[axis]) >= 0.7*leastMove[axis] {
			ways = append(ways, fmt.Sprintf(text, size))
		}
	}
	if len(ways) == 0 {
		return Sign{Cause: CameraMoved}
	}
	sign.Detail = "the scene has moved " + strings.Join(ways, " and ")
	tidy := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	sign.Moved = &Movement{Right: tidy(found[0]), Down: tidy(found[1]), Degrees: tidy(found[2] * 180 / math.Pi), Zoom: tidy(math.Expm1(found[3]))}
	return sign
}
