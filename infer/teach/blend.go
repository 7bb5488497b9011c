package teach

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"

	"andon/internal/core"
)

// signals are a draft's opinions of a picture.
type signals [signalCount]float64

const (
	middleSignal = iota // the distance to the middle level's bank
	coarseSignal
	headSignal
	agreedSignal // the other three, added up place by place
	overallSignal
	signalCount
)

// measured is a photo's signals from a draft that has not seen it.
type measured struct {
	*photo
	signals signals
}

// blend weighs the signals into one number: how many standard deviations a picture is worse than
// the typical good one.
type blend struct {
	// A signal becomes x·scales + offsets, in standard deviations beyond `ordinary`.
	scales, offsets signals
	weights         signals
	offset          float64
}

// Up to `ordinary` standard deviations a signal counts only by `muted`, and from `deepest` below
// that not at all. So one that sees a defect is not outvoted by those that cannot, nor by a head
// that is absurdly sure of a picture unlike any it has seen.
const ordinary, muted, deepest = 1, 0.5, 4

// leastSpread keeps a few good parts that happen to be alike from making the scale steep.
var leastSpread = signals{middleSignal: 0.05, coarseSignal: 0.05, headSignal: 0.25, agreedSignal: 0.3, overallSignal: 1}

// learnBlend tries each signal at a third of its usual share and at three times it, and averages
// the trials by how well they rank the defects. So a few defects move the shares a little, many
// move them far, and no signal of the patches is ever dropped: the next defect may be of a new kind.
func learnBlend(all []measured, usualShares signals) blend {
	good := those(all, measured.good)
	var standard blend
	for s := range signalCount {
		middle, spread := typical(good, func(m measured) float64 { return m.signals[s] })
		standard.scales[s] = 1 / max(spread, leastSpread[s])
		standard.offsets[s] = -middle*standard.scales[s] - ordinary
	}
	withShares := func(shares signals) blend {
		b := standard
		b.weights = shares
		middle, spread := typical(good, b.deviations)
		// The spread is that of muted signals, but the scores that matter lie above those.
		spread = max(spread/muted, floats.Norm(shares[:], 2)) * (1 + muted) / 2
		floats.Scale(1/spread, b.weights[:])
		b.offset = -middle / spread
		return b
	}
	defects, ofPatches := len(all)-len(good), usualShares
	if ofPatches[overallSignal] = 0; !needsOverall(all, withShares(ofPatches)) {
		usualShares = ofPatches
	}
	if defects == 0 {
		return withShares(usualShares)
	}
	usualShares[headSignal] *= 3 // it has seen real defects now
	factors := []float64{1.0 / 3, 1, 3}
	var trials []signals
	var merits []float64
	choices := slices.Repeat([]int{len(factors)}, signalCount)
	if usualShares[overallSignal] == 0 {
		choices[overallSignal] = 1
	}
	for _, choice := range combin.Cartesian(choices) {
		var shares signals
		for s, factor := range choice {
			shares[s] = factors[factor] * usualShares[s]
		}
		floats.Scale(1/floats.Sum(shares[:]), shares[:])
		// An error that is halved counts the same whether it was large or small.
		misranked := 1 - auroc(withShares(shares).scored(all)) + 0.01
		trials, merits = append(trials, shares), append(merits, -0.5*float64(defects)*math.Log(misranked))
	}
	var shares signals
	total := floats.LogSumExp(merits)
	for i, trial := range trials {
		floats.AddScaled(shares[:], math.Exp(merits[i]-total), trial[:])
	}
	return withShares(shares)
}

// typical is the median and a standard deviation that a mislabelled photo does not blow up.
func typical(good []measured, value func(measured) float64) (middle, spread float64) {
	values := make([]float64, len(good))
	for i, m := range good {
		values[i] = value(m)
	}
	middle = quantile(0.5, values)
	reach := 1.5 * (quantile(0.85, values) - quantile(0.15, values))
	for i := range values {
		values[i] = min(max(values[i], middle-reach), middle+reach)
	}
	return middle, stat.StdDev(values, nil)
}

func (b blend) deviations(m measured) float64 {
	sum := b.offset
	for s, signal := range m.signals {
		x := signal*b.scales[s] + b.offsets[s]
		sum += b.weights[s] * (muted*max(x+deepest, 0) + (1-muted)*max(x, 0))
	}
	return sum
}

// A typical good part scores 0.2, and one that is three standard deviations worse, 0.5. Softsign,
// unlike a sigmoid, is slow to reach 1, so the worst parts keep their order.
const halfwayAt, squashWidth = 3, 2

func squash(deviations float64) core.Score {
	x := (deviations - halfwayAt) / squashWidth
	return core.Score(0.5 + 0.5*x/(1+math.Abs(x)))
}

func (b blend) scored(all []measured) []Scored {
	scores := make([]Scored, len(all))
	for i, m := range all {
		scores[i] = Scored{m.index, m.Label, squash(b.deviations(m))}
	}
	return scores
}

// build is `scored` as a graph.
func (b blend) build(g graph, tensors [signalCount]string) string {
	var terms []string
	for s, tensor := range tensors {
		if b.weights[s] == 0 {
			continue
		}
		x := g.linear(tensor, b.scales[s], b.offsets[s])
		terms = append(terms,
			g.with("Mul", g.Op("Relu", []string{g.with("Add", x, deepest)}), b.weights[s]*muted),
			g.with("Mul", g.Op("Relu", []string{x}), b.weights[s]*(1-muted)))
	}
	x := g.linear(g.Op("Sum", terms), 1.0/squashWidth, (b.offset-halfwayAt)/squashWidth)
	return g.linear(g.Op("Softsign", []string{x}), 0.5, 0.5)
}
