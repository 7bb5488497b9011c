package teach

import (
	"context"
	"math/rand/v2"
	"slices"

	"gocv.io/x/gocv"

	"andon/infer"
)

// view is what the backbone made of one variation of a photo. Each matrix has a patch in each row.
type view struct {
	kind viewKind
	fold int
	// patches has the fine level's features, and from the column `middle` on the middle level's.
	patches matrix
	middle  int
	coarse  matrix
}

type viewKind int

const (
	goodView     viewKind = iota
	mirroredView          // of a good photo; without these the head would take any mirrored picture for a defect
	flawedView            // of a good photo with a flaw painted on; it has only the flaw's patches
	defectView
	// These two are neither moved nor mirrored, and have one row: the mean of all their patches.
	wholeGoodView
	wholeDefectView
)

func (k viewKind) whole() bool { return k == wholeGoodView || k == wholeDefectView }

// The limits keep time and memory level, however many examples there are.
const (
	leastViews, mostViews = 96, 480
	// MaxDefects is the most defects that a model learns from. It is judged on all.
	MaxDefects                      = 400
	viewsPerDefect, mostDefectViews = 8, 200
	flawsPerView                    = 3
	mostPatchesPerView              = 400
	mostGoodPatches                 = 180_000
)

// features picks one patch of a level, at random.
type features func(v view, random *rand.Rand) []float32

func (v view) allFeatures(random *rand.Rand) []float32 {
	return v.patches.row(random.IntN(v.patches.Rows))
}

func (v view) middleFeatures(random *rand.Rand) []float32 { return v.allFeatures(random)[v.middle:] }

func (v view) coarseFeatures(random *rand.Rand) []float32 {
	return v.coarse.row(random.IntN(v.coarse.Rows))
}

func somePatches(views []view, level features, count int, random *rand.Rand) matrix {
	patches := newMatrix(count, len(level(views[0], random)))
	for i := range count {
		copy(patches.row(i), level(views[i*len(views)/count], random))
	}
	return patches
}

// lessons is the views to learn from, by kind.
type lessons struct{ good, mirrored, flawed, defects, wholeGood, wholeDefects []view }

func lessonsWithout(fold int, views []view) lessons {
	ofKind := func(kind viewKind) []view {
		return those(views, func(v view) bool { return v.kind == kind && v.fold != fold })
	}
	return lessons{ofKind(goodView), ofKind(mirroredView), ofKind(flawedView), ofKind(defectView), ofKind(wholeGoodView), ofKind(wholeDefectView)}
}

// batch is half good. Real defects are up to half of the rest, and painted flaws stand in for the
// kinds of defect that nobody has shown yet.
func (l lessons) batch(random *rand.Rand) (batch []view) {
	for i := range halfBatch {
		good, bad := l.good, l.flawed
		if i < halfBatch/2 && len(l.defects) > i*viewsPerDefect/2 {
			bad = l.defects
			if len(l.mirrored) > 0 {
				good = l.mirrored
			}
		}
		batch = append(batch, good[random.IntN(len(good))], bad[random.IntN(len(bad))])
	}
	return batch
}

// look runs variations of the photos through the backbone.
func (t *teacher) look(ctx context.Context, e eye, photos []*photo) ([]view, error) {
	good := those(photos, (*photo).good)
	defects := spread(those(photos, func(p *photo) bool { return !p.good() }), MaxDefects)
	// Photos of one fold stand together, so that what is shared out among them reaches every fold.
	slices.SortStableFunc(good, func(a, b *photo) int { return a.fold - b.fold })
	effort := min(max(t.backbone.viewsPerPhoto*len(good), leastViews), mostViews)
	plans := make([][]viewKind, len(good)+len(defects))
	share := func(plans [][]viewKind, kind viewKind, count int) {
		for i := range count {
			plans[i*len(plans)/count] = append(plans[i*len(plans)/count], kind)
		}
	}
	harmless := harmlessMirrors(good)
	goodViews := max(effort, len(good))
	share(plans[:len(good)], goodView, goodViews)
	share(plans[:len(good)], flawedView, effort*3/4)
	if len(defects) > 0 && len(harmless) < len(allMirrors) {
		share(plans[:len(good)], mirroredView, effort/2)
	}
	share(plans[len(good):], defectView, max(len(defects), min(viewsPerDefect*len(defects), mostDefectViews)))
	if len(defects) > 0 && t.backbone.shares[overallSignal] > 0 {
		share(plans[:len(good)], wholeGoodView, wholeViewsPerPhoto*min(len(good), mostViews))
		share(plans[len(good):], wholeDefectView, wholeViewsPerPhoto*min(len(defects), mostViews))
	}

	network, err := e.open()
	if err != nil {
		return nil, err
	}
	defer network.Close()
	looker := looker{e, network, harmless, min(mostPatchesPerView, mostGoodPatches/goodViews)}
	photos, views := slices.Concat(good, defects), make([][]view, len(plans))
	err = t.each(ctx, Looking, len(photos), func(i int) error {
		random := rand.New(rand.NewPCG(uint64(i), 1))
		return photos[i].with(e.input, func(img gocv.Mat) error {
			for _, kind := range plans[i] {
				seen, err := looker.views(img, view{kind: kind, fold: photos[i].fold, middle: e.fine.channels}, random)
				if err != nil {
					return err
				}
				views[i] = append(views[i], seen...)
			}
			return nil
		})
	})
	return slices.Concat(views...), err
}

type looker struct {
	eye
	network *infer.Network
	// harmless is the mirrors that a bank may learn from.
	harmless []mirror
	// goodPatches is how many a good view keeps.
	goodPatches int
}

// views fills in v from a variation of img. A flawed one gives a view for each of its flaws.
func (l looker) views(img gocv.Mat, v view, random *rand.Rand) ([]view, error) {
	varied := gocv.NewMat()
	defer varied.Close()
	mirrors := allMirrors
	if v.kind == goodView || v.kind == flawedView {
		mirrors = l.harmless
	} else if v.kind.whole() {
		mirrors = []mirror{{}}
	}
	if err := vary(img, &varied, v.kind, mirrors[random.IntN(len(mirrors))], l.backbone.cast, random); err != nil {
		return nil, err
	}
	var flaws [][]int
	for v.kind == flawedView && len(flaws) < flawsPerView {
		cells, err := paintFlaw(varied, l.middle.grid, random)
		if err != nil {
			return nil, err
		}
		flaws = append(flaws, cells)
	}
	outputs, err := l.network.Run(varied)
	if err != nil {
		return nil, err
	}
	v.patches = matrixOf(outputs[0].Data, outputs[0].Shape[1])
	switch v.kind {
	case flawedView:
		views := slices.Repeat([]view{v}, len(flaws))
		for i, cells := range flaws {
			views[i].patches = v.patches.pick(cells)
		}
		return views, nil
	case wholeGoodView, wholeDefectView:
		v.patches = matrixOf(v.patches.meanRow(), v.patches.Cols)
	case goodView:
		v.coarse = matrixOf(outputs[1].Data, outputs[1].Shape[1]).atMost(l.goodPatches/4+1, random)
		fallthrough
	case mirroredView:
		v.patches = v.patches.atMost(l.goodPatches, random)
	}
	return []view{v}, nil
}
