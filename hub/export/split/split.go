// Package split divides labelled pictures into sets for training, validation and testing, so that
// a model cannot know the later sets from the earlier. It does no I/O.
package split

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"andon/internal/core"
)

// Side is one of the sets.
type Side string

// The sides.
const (
	Train      Side = "train"
	Validation Side = "val"
	Test       Side = "test"
	// LeftOut is for an item that would give away one on an earlier side.
	LeftOut Side = "left_out"
)

// Sides are the three sets, the oldest first.
var Sides = [...]Side{Train, Validation, Test}

// Item is one labelled picture.
type Item struct {
	Time      time.Time
	Lot, Part string // empty if unknown
	// View is the same for pictures that look alike by nature: those of one camera and rule.
	View      string
	Defect    bool
	Thumbnail *Thumbnail
}

// Plan says how to split.
type Plan struct {
	// The shares of the whole to aim for. Training gets the rest.
	Validation float64 `json:"val"`
	Test       float64 `json:"test"`
	// KeepAlike counts only pictures with the same thumbnail as near duplicates. It is for a fixture in
	// which different parts look the same.
	KeepAlike bool `json:"keep_alike,omitempty"`
}

// Validate demands that something is left to train on.
func (s Plan) Validate() error {
	if s.Validation >= 0 && s.Test >= 0 && s.Validation+s.Test < 1 {
		return nil
	}
	return core.Invalidf("the shares for val and test must be fractions that add up to less than 1, such as 0.15 each")
}

// Tie is what an item has in common with one on an earlier side.
type Tie string

// The ties.
const (
	SamePart      Tie = "same_part"
	NearDuplicate Tie = "near_duplicate"
)

// Place is where an item goes. For one that is left out, Tie and Twin, an index, say why.
type Place struct {
	Side Side
	Tie  Tie
	Twin int
}

// Assign places each item. Whole lots go to the sides in the order of time. An item that is tied to
// an earlier side is then left out: moving its whole lot could chain all lots into one.
func Assign(items []Item, plan Plan) []Place {
	places := make([]Place, len(items))
	lots := inLots(items)
	first, second := cuts(weights(items, lots), plan)
	var members [len(Sides)][]int
	for side, span := range [][][]int{lots[:first], lots[first:second], lots[second:]} {
		members[side] = slices.Concat(span...)
	}

	alike := newTwins(items, plan.KeepAlike)
	var earlier []int
	earlierParts := map[string]int{}
	for side, indices := range members {
		for _, i := range indices {
			if twin, tied := earlierParts[key(items[i].Part)]; tied {
				places[i] = Place{LeftOut, SamePart, twin}
			} else if twin, tied := alike.find(i, earlier); tied {
				places[i] = Place{LeftOut, NearDuplicate, twin}
			} else {
				places[i] = Place{Side: Sides[side]}
			}
		}
		for _, i := range indices {
			if places[i].Side != LeftOut {
				earlier, earlierParts[key(items[i].Part)] = append(earlier, i), i
			}
		}
		delete(earlierParts, "")
	}
	return places
}

// key makes one of a name that was scanned and the same name typed.
func key(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// inLots groups the items' indices, and orders the groups by the time of their middle item. An item
// with no lot joins that of its part, or else stands with its part alone.
func inLots(items []Item) (lots [][]int) {
	order, lotOfPart := make([]int, len(items)), map[string]string{}
	for i, item := range items {
		if order[i] = i; key(item.Lot) != "" && key(item.Part) != "" {
			lotOfPart[key(item.Part)] = key(item.Lot)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return items[a].Time.Compare(items[b].Time) })
	type group struct{ lot, part string }
	known := map[group]int{}
	for _, i := range order {
		g := group{lot: cmp.Or(key(items[i].Lot), lotOfPart[key(items[i].Part)])}
		if g.lot == "" {
			g.part = key(items[i].Part)
		}
		if _, seen := known[g]; !seen || g == (group{}) {
			known[g], lots = len(lots), append(lots, nil)
		}
		lots[known[g]] = append(lots[known[g]], i)
	}
	slices.SortStableFunc(lots, func(a, b []int) int { return items[a[len(a)/2]].Time.Compare(items[b[len(b)/2]].Time) })
	return lots
}

// weights gives the weight of the first n lots, for each n. The defects together weigh as much as the
// good parts, since they are scarce and every side needs some.
func weights(items []Item, lots [][]int) []float64 {
	counts := map[bool]float64{}
	for _, item := range items {
		counts[item.Defect]++
	}
	upTo := make([]float64, len(lots)+1)
	for n, lot := range lots {
		upTo[n+1] = upTo[n]
		for _, i := range lot {
			upTo[n+1] += 1 / counts[items[i].Defect] / float64(len(counts))
		}
	}
	return upTo
}

// cuts returns how many lots go to training, and how many to training and validation. While lots
// last, training, then testing, then validation are sure of one.
func cuts(upTo []float64, plan Plan) (first, second int) {
	nearest := func(weight float64, from, to int) int {
		best := from
		for n := from; n <= to; n++ {
			if math.Abs(upTo[n]-weight) < math.Abs(upTo[best]-weight) {
				best = n
			}
		}
		return best
	}
	second = len(upTo) - 1
	if plan.Test > 0 && second > 1 {
		least := 1
		if plan.Validation > 0 {
			least = min(2, second-1)
		}
		second = nearest(1-plan.Test, least, second-1)
	}
	if first = second; plan.Validation > 0 && second > 1 {
		first = nearest(1-plan.Test-plan.Validation, 1, second-1)
	}
	return first, second
}
