package teach

import (
	"context"
	"image"
	"math"
	"math/rand/v2"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/onnx"
)

// draft is a model in the making. It is only ever judged by running its graph, so its figures have
// been through the same arithmetic as the parts that are scored later.
type draft struct {
	eye
	middleBank, coarseBank bank
	head                   head
	overall                overall
}

func (d *draft) learnBanks(from lessons, random *rand.Rand) (err error) {
	const middlePatches, coarsePatches = 36_000, 20_000
	if d.middleBank, err = learnBank(somePatches(from.good, view.middleFeatures, min(middlePatches, len(from.good)*d.middle.cells()), random), random); err != nil {
		return err
	}
	d.coarseBank, err = learnBank(somePatches(from.good, view.coarseFeatures, min(coarsePatches, len(from.good)*d.coarse.cells()/2), random), random)
	return err
}

// build names each signal for the whole picture, [1, 1], and for the cells of the middle grid, [1, cells].
// The overall signal is the same in every cell.
func (d *draft) build() (model *onnx.Model, whole, cells [signalCount]string) {
	model, p := d.start()
	g := graphOf(model)
	log := func(x string) string { return g.Op("Log", []string{g.with("Add", x, 1)}) }
	middle, coarse, logits := log(d.middleBank.build(g, p.middle)), log(d.coarseBank.build(g, p.coarse)), d.head.build(g, p.all)
	enlarged := enlarge(d.coarse.grid, d.middle.grid).build(g.Graph, coarse)
	// False alarms seldom strike all three in one place. The factors even out their usual spreads.
	agreed := g.Op("Sum", []string{g.with("Mul", middle, 3), g.with("Mul", enlarged, 2), logits})
	// Defects come in all sizes, so a picture is judged by its worst spot, patch and region.
	worst := func(values string, l level, shares ...float64) string {
		var counts []int
		for _, share := range shares {
			counts = append(counts, max(1, int(math.Round(share*float64(l.cells())))))
		}
		return g.meanOfTop(values, counts...)
	}
	whole = [...]string{
		middleSignal: worst(middle, d.middle, 0.003, 0.017, 0.1), coarseSignal: worst(coarse, d.coarse, 0.02, 0.06, 0.2),
		headSignal: g.meanOfTop(logits, worstPatches), agreedSignal: worst(agreed, d.middle, 0.003, 0.017, 0.1),
		overallSignal: d.overall.build(g, p.all),
	}
	cells = [...]string{middleSignal: middle, coarseSignal: enlarged, headSignal: logits, agreedSignal: agreed, overallSignal: whole[overallSignal]}
	return model, whole, cells
}

// enlarge interpolates between the cells of a grid. ONNX's own operator for that has changed too
// often to suit every backbone.
func enlarge(from, to image.Point) affine {
	share := func(target, targets, source, sources int) float32 {
		at := (float64(target)+0.5)*float64(sources)/float64(targets) - 0.5
		return float32(max(0, 1-math.Abs(min(max(at, 0), float64(sources-1))-float64(source))))
	}
	a := affine{newMatrix(to.X*to.Y, from.X*from.Y), make([]float32, to.X*to.Y)}
	for target := range a.weights.Rows {
		for source := range a.weights.Cols {
			a.weights.row(target)[source] = share(target%to.X, to.X, source%from.X, from.X) * share(target/to.X, to.Y, source/from.X, from.Y)
		}
	}
	return a
}

// measure gives the signals of some photos, and calls done after each.
func (d *draft) measure(ctx context.Context, photos []*photo, done func()) ([]measured, error) {
	model, whole, _ := d.build()
	g := graphOf(model)
	g.Output("andon/signals", g.join(whole[:]...), onnx.Float32)
	outputs, err := d.run(ctx, model, photos, done)
	if err != nil {
		return nil, err
	}
	all := make([]measured, len(photos))
	for i, p := range photos {
		all[i].photo = p
		for s, value := range outputs[i] {
			all[i].signals[s] = float64(value)
		}
	}
	return all, nil
}

// run returns a model's first output for each photo.
func (d *draft) run(ctx context.Context, model *onnx.Model, photos []*photo, done func()) ([][]float32, error) {
	model.Graph.Prune()
	network, err := infer.Open(model, d.input, infer.Options{})
	if err != nil {
		return nil, err
	}
	defer network.Close()
	first := make([][]float32, len(photos))
	return first, inParallel(ctx, len(photos), func(i int) error {
		defer done()
		return photos[i].with(d.input, func(img gocv.Mat) error {
			outputs, err := network.Run(img)
			if err == nil {
				first[i] = outputs[0].Data
			}
			return err
		})
	})
}
