package trials

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"andon/decide"
	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

var costs = tune.Costs{Escape: tune.Flat(60), FalseAlarm: tune.Flat(8)}

// gate rejects a share of the defects, and a share of the good parts.
type gate struct{ catches, falseAlarms float64 }

func (g gate) verdict(label core.Label, random *rand.Rand) core.Verdict {
	if draw := random.Float64(); label == core.Defect && draw < g.catches || label == core.Good && draw < g.falseAlarms {
		return core.Reject
	}
	return core.Pass
}

// The defect rate differs from lot to lot: it is exponential, with this mean.
const lots, lotSize, defectRate = 30, 300, 0.04

func (g gate) costPer1000() float64 {
	return 1000 * (defectRate*(1-g.catches)*60 + (1-defectRate)*g.falseAlarms*8)
}

func eachPart(random *rand.Rand, visit func(lot int, label core.Label)) {
	for lot := range lots {
		rate := defectRate * random.ExpFloat64()
		for range lotSize {
			if random.Float64() < rate {
				visit(lot, core.Defect)
			} else {
				visit(lot, core.Good)
			}
		}
	}
}

type counter map[store.TrialCell]int64

func (c counter) cells() (cells []store.TrialCell) {
	for cell, n := range c {
		cell.N = n
		cells = append(cells, cell)
	}
	return cells
}

// inShadow has half of the contested parts labelled.
func inShadow(own, candidate gate, random *rand.Rand) Result {
	contested := counter{}
	eachPart(random, func(lot int, label core.Label) {
		cell := store.TrialCell{Lot: fmt.Sprint(lot), Verdict: own.verdict(label, random), Probability: 1, Basis: estimate.Drawn, Shadow: candidate.verdict(label, random)}
		if cell.Verdict == cell.Shadow {
			return
		} else if random.IntN(2) == 0 {
			cell.Basis, cell.Label = estimate.InTurn, label
		}
		contested[cell]++
	})
	return shadowResult(costs, []store.TrialCell{{N: lots * lotSize}}, contested.cells())
}

// byLot has a fifth of the parts audited.
func byLot(own, candidate gate, random *rand.Rand) Result {
	all := counter{}
	eachPart(random, func(lot int, label core.Label) {
		cell := store.TrialCell{Station: "s", Lot: fmt.Sprint(lot), Candidate: lot%2 == 1,
			Cell: estimate.Cell{Verdict: []gate{own, candidate}[lot%2].verdict(label, random), Probability: 0.2, Basis: estimate.Undrawn}}
		if random.Float64() < cell.Probability {
			cell.Basis, cell.Label = estimate.InTurn, label
		}
		all[cell]++
	})
	return splitResult(costs, decide.ByLot, all.cells())
}

// TestTheIntervalsHoldTheTruth logs the figures of docs/retraining.md.
func TestTheIntervalsHoldTheTruth(t *testing.T) {
	const runs = 200
	own := gate{0.5, 0.02}
	for mode, try := range map[string]func(own, candidate gate, random *rand.Rand) Result{"shadow": inShadow, "lots": byLot} {
		for _, candidate := range []gate{own, {0.95, 0.01}} {
			random, truth, held, better := rand.New(rand.NewPCG(1, 2)), own.costPer1000()-candidate.costPer1000(), 0, 0
			for range runs {
				saving := try(own, candidate, random).Saving
				if saving == nil {
					continue
				}
				if saving.Low <= truth && truth <= saving.High {
					held++
				}
				if estimate.Judge(*saving) == estimate.Better {
					better++
				}
			}
			t.Logf("%s, true saving %.0f: held by %d of %d intervals, recommended %d times", mode, truth, held, runs, better)
			assert.GreaterOrEqual(t, held, runs*90/100, mode)
			if truth == 0 {
				assert.LessOrEqual(t, better, runs*4/100, mode)
			} else {
				assert.GreaterOrEqual(t, better, runs*2/3, mode)
			}
		}
	}
}

func TestAFewLotsAreNotEnoughHoweverLarge(t *testing.T) {
	var cells []store.TrialCell
	for lot := range 2*leastLots - 1 {
		label := []core.Label{core.Defect, core.Good}[lot%2]
		cells = append(cells, store.TrialCell{Station: "s", Lot: fmt.Sprint(lot), Candidate: lot%2 == 1,
			Verdict: core.Pass, Probability: 1, Basis: estimate.InTurn, Label: label, N: 1e6})
	}
	r := Report{Result: splitResult(costs, decide.ByLot, cells)}
	r.conclude()
	assert.Equal(t, estimate.TooLittle, r.Finding)
	assert.Contains(t, r.Summary, "The rule has had 5, and the candidate 4.")
}
