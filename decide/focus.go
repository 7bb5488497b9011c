package decide

import (
	"cmp"
	"fmt"
	"slices"

	"andon/internal/core"
)

// Focus says which of a model's classes a rule is about. The zero Focus takes them all.
type Focus struct {
	Classes []string      `json:"classes,omitempty"` // those whose presence is a defect
	Expect  []Expectation `json:"expect,omitempty"`
}

// Expectation makes an absence a defect: "no helmet", "fewer than 6 bottles".
type Expectation struct {
	Class   string `json:"class"`
	AtLeast int    `json:"at_least,omitempty"`
	With    string `json:"with,omitempty"` // if set, the absence counts only while this class is in view
}

// Name is the class under which records and thresholds know the absence.
func (e Expectation) Name() string { return "missing " + e.Class }

// score is the doubt about the last object needed: one less the score of the AtLeast-th best.
// That makes an absence a score like any other, to be tuned and reviewed in the same way.
func (e Expectation) score(evidence core.Evidence) core.Score {
	absence := 1 - nthBest(evidence, e.Class, e.AtLeast)
	if e.With != "" {
		return min(absence, nthBest(evidence, e.With, 1))
	}
	return absence
}

func nthBest(evidence core.Evidence, class string, n int) core.Score {
	if n <= 1 {
		for _, c := range evidence.Classes {
			if c.Class == class {
				return c.Score
			}
		}
		return 0
	}
	for _, detection := range evidence.Detections {
		if detection.Class == class {
			if n--; n == 0 {
				return detection.Score
			}
		}
	}
	return 0
}

func (f Focus) takesAll() bool { return len(f.Classes) == 0 && len(f.Expect) == 0 }

// scores lists what the thresholds judge.
func (f Focus) scores(evidence core.Evidence) []core.ClassScore {
	if f.takesAll() {
		return evidence.Classes
	}
	scores := make([]core.ClassScore, 0, len(f.Classes)+len(f.Expect))
	for _, class := range f.Classes {
		scores = append(scores, core.ClassScore{Class: class, Score: nthBest(evidence, class, 1)})
	}
	for _, expectation := range f.Expect {
		scores = append(scores, core.ClassScore{Class: expectation.Name(), Score: expectation.score(evidence)})
	}
	return scores
}

// Score is the highest of those, which is an inspection's where one pair of thresholds holds for all classes.
func (f Focus) Score(evidence core.Evidence) core.Score {
	return slices.MaxFunc(f.scores(evidence), func(a, b core.ClassScore) int { return cmp.Compare(a.Score, b.Score) }).Score
}

// Concerns reports whether objects of a class have a part in the rule's verdicts.
func (f Focus) Concerns(class string) bool {
	return f.takesAll() || slices.Contains(f.Classes, class) ||
		slices.ContainsFunc(f.Expect, func(e Expectation) bool { return e.Class == class || e.With == class })
}

// names lists the classes that scores can return for a model.
func (f Focus) names(model Model) []string {
	if f.takesAll() {
		return model.Classes
	}
	names := slices.Clone(f.Classes)
	for _, expectation := range f.Expect {
		names = append(names, expectation.Name())
	}
	return names
}

// Fits refuses a class that the model does not know: its score would be 0 for ever.
func (f Focus) Fits(model Model) error {
	if model.Classes == nil {
		return nil
	}
	needed := slices.Clone(f.Classes)
	for _, e := range f.Expect {
		if !model.Bounded || e.AtLeast > 1 && !model.Detects {
			return fmt.Errorf("expect: this model cannot count %q; that takes a detector", e.Class)
		}
		needed = append(needed, e.Class)
		if e.With != "" {
			needed = append(needed, e.With)
		}
	}
	for _, class := range needed {
		if err := among(model.Classes, class); err != nil {
			return err
		}
	}
	return nil
}
