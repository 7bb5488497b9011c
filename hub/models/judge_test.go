package models

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"andon/decide"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
)

// simulated is a line with 5 % defects, of which every alarm and a fifth of the passes are labelled.
// A model's score is a standard normal variable, plus its keenness on a defect.
type simulated struct {
	old, fresh float64 // the models' keenness
	inForce    core.Score
}

func (l simulated) run(random *rand.Rand) (s set) {
	const parts, audited = 2000, 0.2
	for n := range parts {
		r, defect := row{weight: 1}, 0.0
		if r.Label = core.Good; random.Float64() < 0.05 {
			r.Label, defect = core.Defect, 1
		}
		r.Score, r.fresh = new(core.Score(random.NormFloat64()+l.old*defect)), core.Score(random.NormFloat64()+l.fresh*defect)
		r.Time, r.Lot = store.At(part{number: n}.time()), fmt.Sprint(n/100)
		if r.Verdict = (decide.Thresholds{ReviewAt: l.inForce, RejectAt: l.inForce}).Verdict(*r.Score); r.Verdict == core.Pass {
			r.weight = 1 / audited
		}
		if random.Float64()*r.weight < 1 {
			s.rows = append(s.rows, r)
		}
	}
	var labelled frames
	for _, r := range s.rows {
		labelled = append(labelled, r.Inspection)
	}
	s.Tally = labelled.tally()
	return s
}

// TestHowOftenACandidateIsRecommended logs the figures of docs/retraining.md.
func TestHowOftenACandidateIsRecommended(t *testing.T) {
	t.Parallel()
	const runs, cheapest = 50, 1.47 // the best threshold for a keenness of 2
	for name, c := range map[string]struct {
		line        simulated
		least, most int
	}{
		"a worse model":                       {simulated{2, 1.5, cheapest}, 0, 0},
		"an equal model":                      {simulated{2, 2, cheapest}, 0, 1},
		"an equal model, and poor thresholds": {simulated{2, 2, 3.5}, 0, 1},
		"a far better model":                  {simulated{2, 4, cheapest}, 40, runs},
	} {
		random, recommended := rand.New(rand.NewPCG(1, 2)), 0
		for range runs {
			comparison := judge(thresholds.Subject{Model: running, Costs: &costs}, hash("b"), c.line.run(random), c.line.run(random))
			if comparison.conclude(); comparison.Recommended {
				recommended++
			}
		}
		t.Logf("%s: recommended %d times in %d", name, recommended, runs)
		assert.GreaterOrEqual(t, recommended, c.least, name)
		assert.LessOrEqual(t, recommended, c.most, name)
	}
}
