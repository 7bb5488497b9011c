package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// telling is the share of pairs of a good part and a defect that something must sort
	// correctly to be said to predict the label. Chance sorts half.
	telling = 0.7
	// leakRows of each class are plenty to see that much.
	leakRows = 2000
)

// leaks looks for anything but the score that predicts the label by itself.
func leaks(rows Rows, s *sample) (messages []string) {
	var picked []int
	var seen [classes]int
	for row := range rows.Score {
		class := rows.class(row)
		if seen[class]++; seen[class]%(1+s.rows[class]/leakRows) == 0 {
			picked = append(picked, row)
		}
	}
	report := func(what, advice string, among []int, compare func(a, b int) int) {
		if share, sure := pairsSorted(rows, among, compare); sure && share >= telling {
			messages = append(messages, fmt.Sprintf("%s predicts the label by itself (it tells a defect from a good part %.0f times in 100). %s", what, 100*share, advice))
		}
	}
	if min(s.rows[good], s.rows[defect]) >= fewRows && s.quantile(good, 1) < s.quantile(defect, 0) {
		messages = append(messages, "The score separates the labels without one mistake. Make sure that the labels are people's and not the station's own verdicts, and that the model did not learn from these parts.")
	}
	const learned = "The model may have learned that in place of the defects."
	// Of course it does in a file sorted by score.
	if !slices.IsSorted(rows.Score) && !slices.IsSortedFunc(rows.Score, func(a, b float64) int { return cmp.Compare(b, a) }) {
		report("The row order", "That is harmless if the file was sorted by label, but not if good parts and defects were collected apart.", picked, cmp.Compare[int])
	}
	if len(rows.ID) > 0 {
		// Folders are named after the label on purpose. Shorter names come first, so that 9 precedes 10.
		name := func(row int) string { return rows.ID[row][strings.LastIndexAny(rows.ID[row], `/\`)+1:] }
		report("The id or file name", "Make sure that it never reached the model, and that good parts and defects were collected alike.", picked,
			func(a, b int) int { return cmp.Or(len(name(a))-len(name(b)), cmp.Compare(name(a), name(b))) })
	}
	byGroup := func(what string, group func(row int) int64) {
		// Rates are learned on every other row and tried on the rest; else small groups would always predict.
		var judged []int
		counts := map[int64][classes]float64{}
		var turn [classes]bool
		for _, row := range picked {
			class := rows.class(row)
			if turn[class] = !turn[class]; turn[class] {
				judged = append(judged, row)
				continue
			}
			count := counts[group(row)]
			count[class] += 1 / float64(min(s.rows[class], leakRows))
			counts[group(row)] = count
		}
		lean := func(row int) float64 {
			count := counts[group(row)]
			return ratio(count[defect]-count[good], count[defect]+count[good])
		}
		report(what, learned, judged, func(a, b int) int { return cmp.Compare(lean(a), lean(b)) })
	}
	for _, column := range rows.Columns {
		if column.Name != ClassColumn {
			byGroup("The "+column.Name, func(row int) int64 { return int64(column.Index[row]) })
		}
	}
	if len(rows.Time) > 0 {
		byGroup("The day", func(row int) int64 { return rows.Time[row] / day })
	}
	return messages
}

// pairsSorted is the share of pairs of a good part and a defect that an order, or its reverse,
// puts right, and whether that is beyond chance.
func pairsSorted(rows Rows, among []int, compare func(a, b int) int) (share float64, sure bool) {
	sorted := slices.SortedFunc(slices.Values(among), compare)
	var below, tied [classes]float64
	var wins float64
	for i, row := range sorted {
		tied[rows.class(row)]++
		if i == len(sorted)-1 || compare(row, sorted[i+1]) != 0 {
			wins += tied[defect] * (below[good] + tied[good]/2)
			below, tied = [classes]float64{below[good] + tied[good], below[defect] + tied[defect]}, [classes]float64{}
		}
	}
	if below[good] == 0 || below[defect] == 0 {
		return 0.5, false
	}
	lead := math.Abs(wins/below[good]/below[defect] - 0.5)
	return 0.5 + lead, lead > 3*chanceSpread(below[good], below[defect])
}
