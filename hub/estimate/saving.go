package estimate

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"andon/decide/tune"
	"andon/decide/tune/interval"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// Pair is N labelled parts that two policies have both judged. Each stands for Weight parts.
type Pair struct {
	Lot           string
	Label         core.Label
	Before, After core.Verdict
	Weight        float64
	N             int64
}

// Saving is what After saves against Before, per 1,000 of the parts that the pairs speak for. Only
// pairs that differ add uncertainty. The interval allows for gains and losses, on good parts and on
// defects, that the sample happened to miss. It is at least as wide as the spread between the lots
// implies, since defects come in bursts; lots has their sizes, in any unit.
func Saving(costs tune.Costs, pairs []Pair, parts float64, lots map[string]float64) interval.Estimate {
	var total float64
	var terms []interval.Term
	for _, label := range []core.Label{core.Good, core.Defect} {
		for _, sign := range []float64{1, -1} {
			term := interval.Term{Price: sign}
			for _, p := range pairs {
				amount := func(after core.Verdict) float64 {
					return p.Weight * max(sign*(costs.Price(label, p.Before)-costs.Price(label, after)), 0)
				}
				term.Count.Unseen = max(term.Count.Unseen, amount(core.Pass), amount(core.Review), amount(core.Reject))
				if each := amount(p.After); p.Label == label {
					term.Count.Sum += float64(p.N) * each
					term.Count.Variance += float64(p.N) * each * each
				}
			}
			total, terms = total+sign*term.Count.Sum, append(terms, term)
		}
	}
	below, above := interval.Margins(terms)
	spread := betweenLots(costs, pairs, lots)
	return interval.Estimate{Value: total, Low: total - max(below, spread), High: total + max(above, spread)}.Times(1000 / parts)
}

// betweenLots is the margin of the total saving, with each lot as one observation.
func betweenLots(costs tune.Costs, pairs []Pair, sizes map[string]float64) float64 {
	if len(sizes) < 2 {
		return 0
	}
	var total, size, squares float64
	saved, lots := map[string]float64{}, slices.Sorted(maps.Keys(sizes))
	for _, p := range pairs {
		saved[p.Lot] += float64(p.N) * p.Weight * (costs.Price(p.Label, p.Before) - costs.Price(p.Label, p.After))
	}
	for _, lot := range lots {
		total, size = total+saved[lot], size+sizes[lot]
	}
	for _, lot := range lots {
		off := saved[lot] - total*sizes[lot]/size
		squares += off * off
	}
	return distuv.UnitNormal.Quantile(0.975) * math.Sqrt(squares*float64(len(lots))/float64(len(lots)-1))
}

// Finding is what a comparison says of a candidate.
type Finding string

// The findings.
const (
	Better    Finding = "better"
	NotBetter Finding = "not_better"
	TooLittle Finding = "too_little" // to tell
)

// Judge goes by the whole interval of a saving.
func Judge(saving interval.Estimate) Finding {
	switch {
	case saving.Low > 0:
		return Better
	case saving.High <= 0:
		return NotBetter
	default:
		return TooLittle
	}
}

// Words says what a candidate does, as in "saves 120 EUR per 1,000 parts (80 to 150)".
func Words(saving interval.Estimate, currency string) string {
	verb := "saves"
	if saving.Value < 0 {
		verb, saving = "costs an extra", interval.Estimate{Value: -saving.Value, Low: -saving.High, High: -saving.Low}
	}
	amount := strings.TrimSpace(pagekit.Figure(saving.Value) + " " + currency)
	return fmt.Sprintf("%s %s per 1,000 parts (%s to %s)", verb, amount, pagekit.Figure(saving.Low), pagekit.Figure(saving.High))
}
