// Package teach fits a model to pictures of good parts. A Backbone describes each patch of a
// picture, a bank remembers what good patches are like, and a part scores by its few patches that
// are least like any of them. The result is one ordinary ONNX file.
package teach

import (
	"context"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// MinGood is the fewest good pictures that Fit learns from.
const MinGood = 12

// Example is one labelled picture. Fit calls Load once, closes the 8-bit BGR Mat that it returns,
// and keeps only a small copy.
type Example struct {
	Label core.Label
	Load  func() (gocv.Mat, error)
}

// Result is a taught model.
type Result struct {
	// ONNX is the file. Its card is inside; its outputs are a score and a heat map, from 0 to 1.
	ONNX []byte
	// HeldOut has the scores of the examples that neither backbone nor bank learned from: the last
	// quarter of the good ones, which set the scale, and all defects. Thresholds can be chosen on them.
	HeldOut []Scored
}

// Scored is the taught model's score for the example at an index.
type Scored struct {
	Index int
	Label core.Label
	Score core.Score
}

// Fit teaches a model. Give the examples in the order in which they were taken, so that those held
// out are no twins of the rest. The same examples give the same bytes.
func Fit(ctx context.Context, examples []Example, backbone Backbone) (Result, error) {
	learn, heldOut, err := split(examples)
	if err != nil {
		return Result{}, err
	}
	pictures, input, err := load(ctx, examples, learn, backbone)
	defer func() {
		for _, picture := range pictures {
			picture.Close()
		}
	}()
	if err != nil {
		return Result{}, err
	}
	var good []gocv.Mat
	for i, example := range examples {
		if example.Label == core.Good {
			good = append(good, pictures[i])
		}
	}
	good, unseen := good[:len(learn)], good[len(learn):]
	features, err := backbone.learn(good)
	if err != nil {
		return Result{}, err
	}
	d := draft{input: input, features: features}
	if d.bank, err = learnBank(ctx, d, good); err != nil {
		return Result{}, err
	}
	if d.scale, err = learnScale(ctx, d, unseen); err != nil {
		return Result{}, err
	}
	return d.finish(ctx, pictures, heldOut)
}

func split(examples []Example) (learn []int, heldOut []Scored, err error) {
	good := 0
	for _, example := range examples {
		if err := example.Label.Validate(); err != nil {
			return nil, nil, core.Invalid(err)
		}
		if example.Label == core.Good {
			good++
		}
	}
	if good < MinGood {
		return nil, nil, core.Invalidf("%d pictures of good parts are too few to learn from: give at least %d", good, MinGood)
	}
	for i, example := range examples {
		if example.Label == core.Good && len(learn) < good-good/4 {
			learn = append(learn, i)
		} else {
			heldOut = append(heldOut, Scored{Index: i, Label: example.Label})
		}
	}
	return learn, heldOut, nil
}
