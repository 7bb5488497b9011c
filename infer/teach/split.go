package teach

import (
	"cmp"
	"slices"

	"andon/internal/core"
)

const (
	// folds take turns at being unseen while the model is learned.
	folds = 3
	// heldOut is one more fold, which the finished model has not learned from either.
	heldOut = folds
)

// split gives each photo its fold, and keeps together what would otherwise vouch for itself:
// a lot, the pictures of one part, copies, and close look-alikes. Where the pictures come from too
// few lots it divides those, and says so.
func split(photos []*photo, holdOut bool) (wholeLots bool, err error) {
	count, links := folds, likenesses(photos)
	if holdOut {
		count++
	}
	for _, wholeLots := range []bool{true, false} {
		if deal(group(photos, links, wholeLots), count) {
			return wholeLots, nil
		}
	}
	return false, core.Invalidf("the good pictures are mostly copies, or show the same few parts: "+
		"give pictures of at least %d different good parts", MinGood)
}

func group(photos []*photo, links []likeness, wholeLots bool) (groups [][]*photo) {
	leader, size := make([]int, len(photos)), slices.Repeat([]int{1}, len(photos))
	for i := range leader {
		leader[i] = i
	}
	find := func(i int) int {
		for ; leader[i] != i; i = leader[i] {
			leader[i] = leader[leader[i]]
		}
		return i
	}
	join := func(a, b, limit int) {
		if a, b = find(a), find(b); a != b && size[a]+size[b] <= limit {
			a, b = min(a, b), max(a, b)
			leader[b], size[a] = a, size[a]+size[b]
		}
	}
	joinBy := func(key func(*photo) string) {
		first := map[string]int{}
		for i, p := range photos {
			if other, seen := first[key(p)]; seen && key(p) != "" {
				join(i, other, len(photos))
			} else {
				first[key(p)] = i
			}
		}
	}
	joinBy(func(p *photo) string { return string(p.digest[:]) })
	joinBy(func(p *photo) string { return p.Part })
	if wholeLots {
		joinBy(func(p *photo) string { return p.Lot })
	}
	// No likeness marks a twin on every kind of part, so the closest pairs are joined, into groups
	// too small to take a whole variant of the part out of a fold.
	const mostTwins, leastAlike = 8, 0.5
	for _, link := range links {
		if link.alike > leastAlike {
			join(link.a, link.b, min(mostTwins, len(photos)/20))
		}
	}
	members := make([][]*photo, len(photos))
	for i, p := range photos {
		members[find(i)] = append(members[find(i)], p)
	}
	return those(members, func(group []*photo) bool { return group != nil })
}

// tally counts photos by their label.
type tally struct{ good, defects int }

func tallyOf(photos []*photo) tally {
	good := len(those(photos, (*photo).good))
	return tally{good, len(photos) - good}
}

// deal hands the largest groups out first, each to the fold that has least of what it brings.
// The held-out fold comes last, so a lone defect is learned from. It reports whether every fold
// has a fair share of the good photos.
func deal(groups [][]*photo, count int) bool {
	slices.SortStableFunc(groups, func(a, b []*photo) int { return len(b) - len(a) })
	dealt, good := make([]tally, count), 0
	for _, group := range groups {
		brings, emptiest := tallyOf(group), 0
		crowding := func(fold int) int {
			const defectWorth = 4 // good photos; defects are the scarcer
			return brings.good*dealt[fold].good + defectWorth*defectWorth*brings.defects*dealt[fold].defects
		}
		for fold := range dealt {
			if crowding(fold) < crowding(emptiest) {
				emptiest = fold
			}
		}
		dealt[emptiest].good += brings.good
		dealt[emptiest].defects += brings.defects
		good += brings.good
		for _, p := range group {
			p.fold = emptiest
		}
	}
	fewest := slices.MinFunc(dealt, func(a, b tally) int { return cmp.Compare(a.good, b.good) }).good
	return fewest >= max(2, good/(4*count))
}
