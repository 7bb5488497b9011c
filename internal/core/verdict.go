// Package core holds the few types that the pipeline's stages hand each other.
// It is pure Go and imports nothing else of Andon.
package core

import "fmt"

// Verdict is the station's answer about one part, or one look at a scene.
type Verdict string

// The verdicts. Error means "could not inspect" and never counts as a pass.
const (
	Pass   Verdict = "pass"
	Review Verdict = "review"
	Reject Verdict = "reject"
	Error  Verdict = "error"
)

// Verdicts lists every verdict, from the best to the worst.
var Verdicts = []Verdict{Pass, Review, Reject, Error}

// WorseThan orders verdicts as Verdicts does. An unknown verdict is worse than all of them.
func (v Verdict) WorseThan(other Verdict) bool { return v.rank() > other.rank() }

func (v Verdict) rank() int {
	for rank, known := range Verdicts {
		if v == known {
			return rank
		}
	}
	return len(Verdicts)
}

// Label is a person's word on an inspection.
type Label string

// The labels. Good is also the one class of a model that does not count toward its score.
const (
	Good   Label = "good"
	Defect Label = "defect"
)

// Validate refuses anything but Good and Defect.
func (l Label) Validate() error {
	if l != Good && l != Defect {
		return fmt.Errorf("label %.40q is neither %q nor %q", l, Good, Defect)
	}
	return nil
}

// Overrides reports whether the label contradicts the verdict.
func (l Label) Overrides(v Verdict) bool {
	return l == Good && v == Reject || l == Defect && v == Pass
}
