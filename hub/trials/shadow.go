package trials

import (
	"fmt"

	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

// Shadow counts the parts that a shadow judged.
type Shadow struct {
	Parts         int64          `json:"parts"`
	Disagreements []Disagreement `json:"disagreements"`
}

// Disagreement counts the parts to which the rule gave one verdict and the candidate another.
type Disagreement struct {
	Rule      core.Verdict `json:"rule"`
	Candidate core.Verdict `json:"candidate"`
	Parts     int64        `json:"parts"`
	// Good and Defects count the labels that are a fair sample of them.
	Good    int64 `json:"good"`
	Defects int64 `json:"defects"`
}

// shadowResult is paired: where the verdicts agree the costs do, whatever the part is. The labels of
// each kind of disagreement speak for those of that kind which have none.
func shadowResult(costs tune.Costs, counts, contested []store.TrialCell) (r Result) {
	r.Shadow = &Shadow{Disagreements: []Disagreement{}}
	for _, c := range counts {
		r.Shadow.Parts += c.N
	}
	// A shadow's records name no lot, so the lots count as equal in size, which errs toward a wider interval.
	kinds, lots := map[[2]core.Verdict][]store.TrialCell{}, map[string]float64{}
	for _, c := range contested {
		kinds[[2]core.Verdict{c.Verdict, c.Shadow}], lots[c.Lot] = append(kinds[[2]core.Verdict{c.Verdict, c.Shadow}], c), 1
	}
	delete(lots, "")
	var pairs []estimate.Pair
	for _, before := range core.Verdicts {
		// A disagreement of a kind that has not come yet would be seen, and so stand for itself alone.
		pairs = append(pairs, estimate.Pair{Before: before, After: before, Weight: 1})
		for _, after := range core.Verdicts {
			cells := kinds[[2]core.Verdict{before, after}]
			if cells == nil {
				continue
			}
			var plain []estimate.Cell
			for _, c := range cells {
				plain = append(plain, c.Cell)
			}
			d, weights := Disagreement{Rule: before, Candidate: after}, estimate.Weigh(plain)
			for _, c := range cells {
				if d.Parts += c.N; weights.Of(c.Cell) > 0 {
					*map[core.Label]*int64{core.Good: &d.Good, core.Defect: &d.Defects}[c.Label] += c.N
					pairs = append(pairs, estimate.Pair{Lot: c.Lot, Label: c.Label, Before: before, After: after, Weight: weights.Of(c.Cell), N: c.N})
				}
			}
			if r.Shadow.Disagreements = append(r.Shadow.Disagreements, d); d.Good+d.Defects == 0 {
				r.Lack = fmt.Sprintf("Where the rule said %s and the candidate said %s, no part has a label yet. Label the frames in the review queue.", before, after)
			}
		}
	}
	if r.Shadow.Parts == 0 {
		r.Lack = "The candidate has not judged any part yet."
	} else if r.Lack == "" {
		r.Saving = new(estimate.Saving(costs, pairs, float64(r.Shadow.Parts), lots))
	}
	return r
}
