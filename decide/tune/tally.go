package tune

import (
	"andon/decide"
	"andon/internal/core"
)

// The indexes of a tally.
const (
	good = iota
	defect
	classes
)

const (
	pass = iota
	review
	reject
	verdicts
)

// mass sums weights, and their squares for the intervals.
type mass struct{ sum, squares float64 }

func (m *mass) add(weight float64) { m.sum, m.squares = m.sum+weight, m.squares+weight*weight }

func (m mass) plus(other mass) mass { return mass{m.sum + other.sum, m.squares + other.squares} }

func (m mass) minus(other mass) mass { return mass{m.sum - other.sum, m.squares - other.squares} }

// tally counts parts by class and verdict. Every figure about a policy derives from one.
type tally [classes][verdicts]mass

func (t tally) plus(other tally) tally {
	for class := range classes {
		for verdict := range verdicts {
			t[class][verdict] = t[class][verdict].plus(other[class][verdict])
		}
	}
	return t
}

// count judges a row with the station's own rule.
func (t *tally) count(p point, by decide.Thresholds) { t[p.class][verdictOf(p, by)].add(p.weight) }

func verdictOf(p point, by decide.Thresholds) int {
	switch by.Verdict(core.Score(p.score)) {
	case core.Pass:
		return pass
	case core.Review:
		return review
	default:
		return reject
	}
}

func (t *tally) class(class int) mass {
	return t[class][pass].plus(t[class][review]).plus(t[class][reject])
}

func (t *tally) verdict(verdict int) float64 { return t[good][verdict].sum + t[defect][verdict].sum }

func (t *tally) flagged(class int) mass { return t[class][review].plus(t[class][reject]) }

func (t *tally) alarms() float64 { return t.verdict(review) + t.verdict(reject) }

func (t *tally) parts() float64 { return t.verdict(pass) + t.alarms() }
