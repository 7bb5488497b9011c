package split

import (
	"math"
	"slices"
)

// No fixed distance tells a copy from another part: one that suits a shelf takes all the parts in a
// fixture for copies. So a near duplicate is one that stands out, in either of two ways.
const (
	alwaysNear = 0.02
	neverNear  = 0.25

	// It is much closer than the next nearest pictures, however many there are to choose from.
	runnerUp        = 3
	shareOfRunnerUp = 0.33

	// Or, as each of the many pictures of a stopped belt, far closer than is usual for its camera.
	// Usual is a low quantile of the distances to a sample, since a camera may see several products.
	shareOfUsual  = 0.1
	usualQuantile = 0.1
	usualAmong    = 100
)

type twins struct {
	items []Item
	looks []likeness
	views map[string][]int
	exact bool
}

func newTwins(items []Item, exact bool) twins {
	t := twins{items, make([]likeness, len(items)), map[string][]int{}, exact}
	for i, item := range items {
		t.looks[i], t.views[item.View] = newLikeness(item.Thumbnail), append(t.views[item.View], i)
	}
	return t
}

func root(square float32) float32 { return float32(math.Sqrt(float64(square))) }

// find returns one of among that is a near duplicate of item i.
func (t twins) find(i int, among []int) (twin int, found bool) {
	const far = neverNear / shareOfRunnerUp
	type neighbour struct {
		index  int
		square float32
	}
	nearest := slices.Repeat([]neighbour{{-1, far * far}}, runnerUp)
	for _, j := range among {
		if square := t.looks[i].squaredDistance(&t.looks[j], nearest[runnerUp-1].square); square < nearest[runnerUp-1].square {
			at := slices.IndexFunc(nearest, func(n neighbour) bool { return square < n.square })
			nearest = slices.Insert(nearest[:runnerUp-1], at, neighbour{j, square})
		}
	}
	if nearest[0].index < 0 || t.exact {
		return nearest[0].index, nearest[0].square == 0
	}
	closest, furthest := float32(far), float32(0)
	for _, n := range nearest {
		distance := float32(far)
		if n.index >= 0 {
			distance = t.looks[i].alignedDistance(&t.looks[n.index])
		}
		if furthest = max(furthest, distance); distance < closest {
			twin, closest = n.index, distance
		}
	}
	return twin, closest <= alwaysNear || len(among) >= runnerUp && closest <= shareOfRunnerUp*furthest || closest <= shareOfUsual*t.usual(i)
}

func (t twins) usual(i int) float32 {
	view := t.views[t.items[i].View]
	squares := make([]float32, 0, min(len(view), usualAmong))
	for k := range cap(squares) {
		// Copies say nothing of what is usual.
		if square := t.looks[i].squaredDistance(&t.looks[view[k*len(view)/cap(squares)]], math.MaxFloat32); square > alwaysNear*alwaysNear {
			squares = append(squares, square)
		}
	}
	if len(squares) == 0 {
		return 0
	}
	slices.Sort(squares)
	return root(squares[int(math.Ceil(usualQuantile*float64(len(squares)-1)))])
}
