package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
	"andon/internal/rig/tinymodel"
)

func TestAContestedPartWaitsForItsTurnInAnyOrderOfArrival(t *testing.T) {
	header := func(id string, kind wire.Kind) wire.Header { return wire.Header{ID: id, Kind: kind, Time: time.Now()} }
	picture := tinymodel.Picture(0.5, 1)
	inspection := wire.Inspection{Header: header("i", wire.InspectionKind), Rule: "crack", Verdict: core.Pass, Sample: core.Sample{Reason: core.NotSampled, Probability: 0.01}}
	shadow := wire.Shadow{Header: header("s", wire.ShadowKind), Inspection: "i", Trial: "new", Verdict: core.Reject, Disagrees: true}
	frame := wire.Frame{Header: header("f", wire.FrameKind), Inspection: "i", SHA256: wire.SHA256(picture), Bytes: len(picture), Type: "image/png"}
	records := []ingest.Delivery{
		{Station: "a", Header: inspection.Header, JSON: wire.Encode(inspection)},
		{Station: "a", Header: shadow.Header, JSON: wire.Encode(shadow)},
		{Station: "a", Header: frame.Header, JSON: wire.Encode(frame), Picture: picture},
	}
	for _, order := range [][]int{{0, 1, 2, 1}, {2, 0, 1}, {1, 2, 0, 0}} {
		s := stock.Open(t, t.TempDir())
		for _, i := range order {
			require.NoError(t, s.Keep(t.Context(), records[i:i+1]))
		}
		counts, err := s.TrialCounts(t.Context(), "new")
		require.NoError(t, err)
		assert.EqualValues(t, 1, counts[0].N, order)
		for _, step := range []struct {
			from   store.Source
			queued int64
			basis  estimate.Basis
		}{{store.FromLine, 1, estimate.Drawn}, {store.FromQueue, 0, estimate.InTurn}} {
			_, err = s.AddLabels(t.Context(), []store.Label{{Station: "a", Inspection: "i", Source: step.from, Author: "ada", Label: core.Defect}})
			require.NoError(t, err)
			queued, err := s.QueueLength(t.Context(), store.RuleRef{})
			require.NoError(t, err)
			assert.Equal(t, step.queued, queued, order)
			draws, err := s.TrialDraws(t.Context(), "new")
			require.NoError(t, err)
			assert.Equal(t, []store.TrialCell{{Station: "a", Candidate: true, Shadow: core.Reject,
				Verdict: core.Pass, Probability: 1, Basis: step.basis, Label: core.Defect, N: 1}}, draws, order)
		}
	}
}
