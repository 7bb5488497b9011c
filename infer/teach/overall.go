package teach

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// overall is a linear discriminant on the mean of a picture's patches. It sees what is too faint to
// show in any one patch and lies all over the part, such as chatter marks or a wrong finish.
type overall struct{ affine }

// Each photo gives this many whole views, in different light, and at most mostViews photos of a label do.
const wholeViewsPerPhoto = 2

// learnOverall gives standard deviations from the mean good picture, toward the mean defect.
// With nothing to learn from it gives 0.
func learnOverall(from lessons, features int) (overall, error) {
	nothing := overall{affine{newMatrix(1, features), []float32{0}}}
	if len(from.wholeGood) == 0 || len(from.wholeDefects) == 0 {
		return nothing, nil
	}
	var means []float32
	for _, v := range slices.Concat(from.wholeGood, from.wholeDefects) {
		means = append(means, v.patches.Data...)
	}
	all := matrixOf(means, features)
	good, defects := all.rows(0, len(from.wholeGood)), all.rows(len(from.wholeGood), all.Rows)
	whiten, err := principalAxes(all, math.MaxInt, 0.5)
	if err != nil {
		return nothing, err
	}
	centre, toward := whiten.apply(good).meanRow(), whiten.apply(defects).meanRow()
	addScaled(toward, -1, centre)
	line := around(centre, matrixOf(toward, len(toward))).after(whiten)
	var values []float64
	for _, value := range line.apply(good).Data {
		values = append(values, float64(value))
	}
	spread := stat.StdDev(values, nil)
	if !(spread > 1e-6) {
		return nothing, nil
	}
	multiply(line.weights.Data, float32(1/spread))
	multiply(line.biases, float32(1/spread))
	return overall{line}, nil
}

func meanOverall(of []overall) overall {
	mean := affine{newMatrix(1, of[0].weights.Cols), []float32{0}}
	for _, o := range of {
		addScaled(mean.weights.Data, 1/float32(len(of)), o.weights.Data)
		addScaled(mean.biases, 1/float32(len(of)), o.biases)
	}
	return overall{mean}
}

// build gives [1, 1].
func (o overall) build(g graph, patches string) string {
	return o.affine.build(g.Graph, g.reshape(g.reduce("ReduceMean", patches, 0), 1, -1))
}

// needsOverall reports whether some defects stand out by that signal, and are missed by a blend
// without it. Otherwise it is left out, since it also notices slight changes of focus or compression.
func needsOverall(all []measured, without blend) bool {
	const leastDefects = 3
	return len(those(all, func(m measured) bool {
		beyondGood := m.signals[overallSignal]*without.scales[overallSignal] + without.offsets[overallSignal] + ordinary
		return !m.good() && beyondGood > halfwayAt && without.deviations(m) < halfwayAt
	})) >= leastDefects
}
