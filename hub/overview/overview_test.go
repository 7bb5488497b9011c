package overview

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

var now = time.Now()

// shift stores 500 inspections, of which some were rejected and some of those called good at the line.
func shift(t *testing.T, s *store.Store, station string, at time.Time, rejects, overrides int) {
	var deliveries []ingest.Delivery
	for n := range 500 {
		i := wire.Inspection{ID: fmt.Sprint(at, n), Kind: wire.InspectionKind, Time: at, Rule: "crack", Verdict: core.Pass}
		if n < rejects {
			i.Verdict = core.Reject
		}
		if deliveries = append(deliveries, ingest.Delivery{Station: station, Header: i.Header, JSON: wire.Encode(i)}); n < overrides {
			l := wire.Label{ID: i.ID + "l", Kind: wire.LabelKind, Time: at, Inspection: i.ID, Label: core.Good}
			deliveries = append(deliveries, ingest.Delivery{Station: station, Header: l.Header, JSON: wire.Encode(l)})
		}
	}
	require.NoError(t, s.Keep(t.Context(), deliveries))
}

func TestTheCameraThatStandsOutIsNamed(t *testing.T) {
	s := stock.Open(t, t.TempDir())
	for n, today := range [][2]int{{20, 3}, {20, 5}, {20, 2}, {90, 60}} {
		station := fmt.Sprint("press-", n)
		shift(t, s, station, now.AddDate(0, 0, -10), 20, 3)
		shift(t, s, station, now, today[0], today[1])
		require.NoError(t, s.NoteStatuses(t.Context(), []store.Report{{Station: station,
			Online: n > 0, Time: now,
			Rules: map[string]wire.RuleStatus{"crack": {Camera: "cam"}}, Cameras: map[string]wire.CameraStatus{"cam": {Name: fmt.Sprint("Exit ", n)}}}}))
	}
	week := store.Filter{From: now.AddDate(0, 0, -7)}
	o, err := Of(t.Context(), s, week, now)
	require.NoError(t, err)
	var said []string
	for _, a := range o.Attention {
		if a.Severity != wire.Info {
			said = append(said, a.Station+" "+string(a.Cause))
		}
	}
	assert.Equal(t, []string{"press-0 offline", "press-3 override_rate", "press-3 flag_rate"}, said)
	assert.Contains(t, o.Attention[1].Text, "Exit 3")
	assert.Nil(t, o.Rules[3].EscapeRate)

	week.Station = "press-3"
	alone, err := Of(t.Context(), s, week, now)
	require.NoError(t, err)
	require.Len(t, alone.Rules, 1)
	rate := alone.Rules[0].OverrideRate
	assert.InDeltaSlice(t, []float64{60.0 / 500, 3.0 / 500, 10.0 / 1500}, []float64{rate.Now.Value, rate.Past.Value, rate.Siblings.Value}, 1e-9)
}
