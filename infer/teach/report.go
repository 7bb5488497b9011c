package teach

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"andon/internal/core"
)

// Scored is a score for the example at an index.
type Scored struct {
	Index int
	Label core.Label
	Score core.Score
}

// Figures says how well scores tell defects from good parts.
type Figures struct {
	Good    int `json:"good"`
	Defects int `json:"defects"`
	// Ranking is nil unless there are both.
	*Ranking
}

// Ranking does not depend on the share of defects among the examples, which is never the line's.
type Ranking struct {
	// AUROC is the chance that a defect scores above a good part. Low and High are its 95 % interval.
	AUROC float64 `json:"auroc"`
	Low   float64 `json:"auroc_low"`
	High  float64 `json:"auroc_high"`
	// Caught is the defects that score above 95 % of the good parts, and FalseAlarms the good
	// parts that do.
	Caught      int `json:"caught"`
	FalseAlarms int `json:"false_alarms"`
}

func byLabel(scores []Scored) (good, defects []float64) {
	for _, s := range scores {
		if s.Label == core.Good {
			good = append(good, float64(s.Score))
		} else {
			defects = append(defects, float64(s.Score))
		}
	}
	return good, defects
}

// Judge sums scores up.
func Judge(scores []Scored) Figures {
	good, defects := byLabel(scores)
	f := Figures{Good: len(good), Defects: len(defects)}
	if f.Good == 0 || f.Defects == 0 {
		return f
	}
	threshold := quantile(0.95, good)
	above := func(score float64) bool { return score > threshold }
	f.Ranking = &Ranking{AUROC: auroc(scores), Caught: len(those(defects, above)), FalseAlarms: len(those(good, above))}
	f.Low, f.High = f.limit(0), f.limit(1)
	return f
}

func auroc(scores []Scored) float64 {
	good, defects := byLabel(scores)
	values, defective := slices.Concat(good, defects), slices.Concat(make([]bool, len(good)), slices.Repeat([]bool{true}, len(defects)))
	stat.SortWeightedLabeled(values, defective, nil)
	caught, alarms, _ := stat.ROC(nil, values, defective, nil)
	return integrate.Trapezoidal(alarms, caught)
}

// limit is the true AUROC, on the way to `end`, from which the measured one lies 1.96 standard
// errors away. Hanley and McNeil's error is taken at that true value, as in Wilson's interval, so
// a perfect ranking of a few defects does not claim certainty.
func (f Figures) limit(end float64) float64 {
	inside, pairs, others := f.AUROC, float64(f.Good*f.Defects), float64(f.Good+f.Defects)/2-1
	for range 40 {
		a := (inside + end) / 2
		variance := a * (1 - a) * (1 + others*((1-a)/(2-a)+a/(1+a))) / pairs
		if math.Abs(a-f.AUROC) < 1.96*math.Sqrt(variance) {
			inside = a
		} else {
			end = a
		}
	}
	return inside
}

// suspects picks the good examples that score like defects, and the defects that score like the
// typical good part. The least plausible come first.
func suspects(scores []Scored) []Scored {
	good, defects := byLabel(scores)
	tooHigh, tooLow := float64(squash(4)), quantile(0.5, good)
	if len(defects) > 0 {
		// A mislabelled defect teaches the model that such flaws are mild, so all of them may score low.
		apart := tooLow + 2*(quantile(0.85, good)-quantile(0.15, good))
		tooHigh = max(min(float64(squash(3)), apart), quantile(0.1, defects))
	}
	excess := func(s Scored) float64 {
		if s.Label == core.Good {
			return float64(s.Score) - tooHigh
		}
		return tooLow - float64(s.Score)
	}
	found := those(scores, func(s Scored) bool { return excess(s) >= 0 })
	slices.SortStableFunc(found, func(a, b Scored) int { return cmp.Compare(excess(b), excess(a)) })
	return found
}

// cautions names what is odd about the photos, which are sorted by their digests.
func cautions(photos []*photo) (warnings []string) {
	var contradicted []string
	sizes := make([]Scored, len(photos))
	for i, p := range photos {
		sizes[i] = Scored{p.index, p.Label, core.Score(p.size.X * p.size.Y)}
		if i > 0 && p.digest == photos[i-1].digest && p.Label != photos[i-1].Label {
			contradicted = append(contradicted, photos[i-1].name()+" and "+p.name())
		}
	}
	if contradicted != nil {
		warnings = append(warnings, fmt.Sprintf("The same picture is labelled both defect and good (%d in all), as %s are: remove the wrong one.",
			len(contradicted), contradicted[0]))
	}
	if f := Judge(sizes); f.Ranking != nil && (f.Low > 0.5 || f.High < 0.5) {
		warnings = append(warnings, fmt.Sprintf("A picture's size alone predicts its label (AUROC %.2f). The model is not told the size, "+
			"but may have learned the camera or the crop: take good parts and defects in the same way.", max(f.AUROC, 1-f.AUROC)))
	}
	if defects := tallyOf(photos).defects; defects > MaxDefects*(folds+1)/folds {
		warnings = append(warnings, fmt.Sprintf("The model learned from %d of the %d defects, which is its limit.", MaxDefects, defects))
	}
	return warnings
}
