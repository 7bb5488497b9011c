package audit

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
)

func some(n int, verdict core.Verdict, reason core.SampleReason, probability float64, labelled bool) []Inspection {
	return slices.Repeat([]Inspection{{verdict, core.Sample{Reason: reason, Probability: probability}, labelled}}, n)
}

func TestLabelsStandInForWhatWasNotDrawnOrNotLabelled(t *testing.T) {
	w, err := Weigh(slices.Concat(
		some(1, core.Pass, core.ForAudit, 0.1, true),
		some(1, core.Review, core.ForReview, 1, true),
		some(1, core.Reject, core.AsReject, 0.1, true), // every reject has a label
		some(1, core.Pass, core.NotSampled, 0.1, true), // volunteered
		some(1, core.Pass, core.ForAudit, 0.1, false),
		some(17, core.Pass, core.NotSampled, 0.1, false),
		some(20, core.Pass, core.NotSampled, 0, false), // while audits were off
		some(2, core.Review, core.ForReview, 1, false),
	))
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{40, 3, 1, 0, 0}, w.Of[:5], 1e-9)
	assert.Equal(t, []int{1, 3, 20, 0}, []int{w.Volunteered, w.Unlabelled, w.NoChance, w.Unrepresented})
}

func TestWithoutALabelledAuditTheEscapeRateIsUnknown(t *testing.T) {
	reviews := some(100, core.Review, core.ForReview, 1, true)
	for _, rest := range [][]Inspection{
		slices.Concat(some(50, core.Pass, core.NotSampled, 0.01, false), some(5, core.Pass, core.NotSampled, 0.01, true)),
		some(1, core.Pass, core.ForAudit, 0.01, false),
		some(50, core.Reject, core.AsReject, 0.01, false),
	} {
		_, err := Weigh(slices.Concat(reviews, rest))
		assert.ErrorIs(t, err, ErrUnknown)
	}
	w, err := Weigh(slices.Concat(reviews, some(2, core.Reject, core.AsReject, 0.01, false)))
	require.NoError(t, err)
	assert.Equal(t, 2, w.Unrepresented)
}
