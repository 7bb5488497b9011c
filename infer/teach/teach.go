// Package teach fits a model to pictures of good parts, and of whatever defects there are.
//
// A Backbone describes the patches of a picture at three levels. Two banks remember what good
// patches are like, and a head learns what bad ones are like, from real defects and painted flaws.
// Cross-validation blends their signals into a score. The result is one ordinary ONNX file.
package teach

import (
	"context"
	"math/rand/v2"
	"slices"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// The limits on what Fit learns from.
const (
	MinGood     = 12
	MaxExamples = 20_000
)

// Example is one labelled picture.
type Example struct {
	Label core.Label
	// Load returns an 8-bit BGR Mat, which Fit closes. It may be called up to four times, and while
	// other examples load.
	Load func() (gocv.Mat, error)
	// Name stands for the example in messages.
	Name string
	// Examples that share a Lot, or a Part, are never used to judge one another. Both may be empty.
	Lot, Part string
}

// Options changes how a model is taught. The zero value is what Fit does.
type Options struct {
	// LearnAll holds no examples out, for a caller who has others to choose thresholds on.
	LearnAll bool
	// Progress is called after every step, from one goroutine at a time.
	Progress func(Progress)
}

// Result is a taught model. Its scores are in the order of the examples.
type Result struct {
	// ONNX is the file. Its card is inside; its outputs are a score and a heat map, from 0 to 1.
	ONNX []byte
	// HeldOut has the file's own scores for the quarter of the examples that it did not learn from.
	// Thresholds can be chosen on them.
	HeldOut []Scored
	// OutOfFold scores every example by a model that had not seen it. That shows how well teaching
	// works on these parts, but most of those models are not the file, so choose no thresholds here.
	OutOfFold []Scored
	// Suspects look mislabelled, the likeliest first. They were learned from as labelled.
	Suspects []Scored
	// Warnings are sentences about the examples, for the person who chose them.
	Warnings []string
}

type teacher struct {
	Options
	backbone Backbone
}

// Fit teaches a model. The same examples give the same bytes, in whatever order they come.
// It stops soon after ctx ends, with ctx's error.
func Fit(ctx context.Context, examples []Example, backbone Backbone, options Options) (Result, error) {
	t := &teacher{options, backbone}
	if err := check(examples); err != nil {
		return Result{}, err
	}
	photos, err := t.survey(ctx, examples)
	if err != nil {
		return Result{}, err
	}
	wholeLots, err := split(photos, !t.LearnAll)
	if err != nil {
		return Result{}, err
	}
	drafts, err := t.learn(ctx, those(photos, func(p *photo) bool { return p.fold != heldOut }))
	if err != nil {
		return Result{}, err
	}
	result, err := t.judge(ctx, drafts, photos)
	if err != nil {
		return Result{}, err
	}
	result.Suspects, result.Warnings = suspects(result.OutOfFold), cautions(photos)
	if !wholeLots {
		result.Warnings = append(result.Warnings, "The good pictures come from too few lots to keep each lot whole, "+
			"so the figures may flatter the model: add pictures from more lots.")
	}
	return result, nil
}

func check(examples []Example) error {
	if len(examples) > MaxExamples {
		return core.Invalidf("%d pictures are more than the limit of %d: keep the defects, and a sample of the good parts", len(examples), MaxExamples)
	}
	for _, example := range examples {
		if err := example.Label.Validate(); err != nil {
			return core.Invalid(err)
		}
	}
	if good := len(those(examples, func(e Example) bool { return e.Label == core.Good })); good < MinGood {
		return core.Invalidf("%d pictures of good parts are too few to learn from: give at least %d", good, MinGood)
	}
	return nil
}

// learn returns for each fold a draft that has not seen it. The one for heldOut becomes the model:
// its banks learn from all the other folds, and its head and overall signal are the means of theirs.
func (t *teacher) learn(ctx context.Context, photos []*photo) ([]draft, error) {
	e, err := newEye(t.backbone, those(photos, (*photo).good))
	if err != nil {
		return nil, err
	}
	views, err := t.look(ctx, e, photos)
	if err != nil {
		return nil, err
	}
	drafts, heads, overalls := slices.Repeat([]draft{{eye: e}}, folds+1), make([]head, folds), make([]overall, folds)
	err = t.each(ctx, Learning, len(drafts), func(fold int) (err error) {
		from, random := lessonsWithout(fold, views), rand.New(rand.NewPCG(uint64(fold), 1))
		if err = drafts[fold].learnBanks(from, random); err != nil || fold == heldOut {
			return err
		}
		if heads[fold], err = learnHead(ctx, from, random); err == nil {
			overalls[fold], err = learnOverall(from, e.fine.channels+e.middle.channels)
		}
		drafts[fold].head, drafts[fold].overall = heads[fold], overalls[fold]
		return err
	})
	if err != nil {
		return nil, err
	}
	drafts[heldOut].head, drafts[heldOut].overall = meanOf(heads), meanOverall(overalls)
	return drafts, nil
}

// judge scores each fold with the draft that has not seen it, and finishes the model.
func (t *teacher) judge(ctx context.Context, drafts []draft, photos []*photo) (r Result, err error) {
	const referenceImages = 1
	done := t.begin(Checking, len(photos)+referenceImages)
	inFold := func(fold int) []*photo { return those(photos, func(p *photo) bool { return p.fold == fold }) }
	unseen := make([][]measured, folds)
	for fold := range folds {
		if unseen[fold], err = drafts[fold].measure(ctx, inFold(fold), done); err != nil {
			return r, err
		}
	}
	all := slices.Concat(unseen...)
	if r.ONNX, r.HeldOut, err = drafts[heldOut].finish(ctx, learnBlend(all, t.backbone.shares), inFold(heldOut), done); err != nil {
		return r, err
	}
	r.OutOfFold = slices.Clone(r.HeldOut)
	for fold := range folds {
		// A fold's own defects have no say in the blend that they are judged by.
		others := those(all, func(m measured) bool { return m.good() || m.fold != fold })
		r.OutOfFold = append(r.OutOfFold, learnBlend(others, t.backbone.shares).scored(unseen[fold])...)
	}
	for _, scores := range [][]Scored{r.HeldOut, r.OutOfFold} {
		slices.SortFunc(scores, func(a, b Scored) int { return a.Index - b.Index })
	}
	return r, nil
}
