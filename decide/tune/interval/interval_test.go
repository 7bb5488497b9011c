package interval

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func rows(n float64) Count { return Count{n, n, 1} }

func TestEqualWeightsGiveClopperAndPearsonsInterval(t *testing.T) {
	for _, c := range []struct{ part, rest, low, high float64 }{
		{0, 10, 0, 0.3085}, {10, 0, 0.6915, 1}, {9, 3, 0.4281, 0.9451}, {5e5, 5e5, 0.4990, 0.5010}, {0, 0, 0, 1},
	} {
		share := Share(rows(c.part), rows(c.rest))
		assert.InDeltaSlice(t, []float64{c.low, c.high}, []float64{share.Low, share.High}, 0.0001)
		assert.InDelta(t, share.High, Share(rows(c.part).Times(7), rows(c.rest).Times(7)).High, 1e-9, "the unit of the weights matters")
	}
	assert.InEpsilon(t, 2.9957e-7, Bound(rows(0), rows(1e7)), 0.001)
	assert.InEpsilon(t, 9.1535e-7, Bound(rows(4), rows(1e7)), 0.001)
}

func TestOneTermGivesGarwoodsPoissonInterval(t *testing.T) {
	below, above := Margins([]Term{{rows(10), 100}})
	assert.InDeltaSlice(t, []float64{520.5, 839.0}, []float64{below, above}, 0.1)
	above, below = Margins([]Term{{rows(10), -100}})
	assert.InDeltaSlice(t, []float64{520.5, 839.0}, []float64{below, above}, 0.1)
}
