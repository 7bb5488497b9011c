//go:build reference

package reference

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

func tuneOn(t *testing.T, file, flags string) string {
	result := rig.Andon(t, append([]string{"tune", data("scores/" + file)}, strings.Fields(flags)...)...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

// tuneFigures are the fields that the reference fixes.
type tuneFigures struct {
	Parts, Defects   float64
	AveragePrecision float64 `json:"average_precision"`
	Feasible         bool
	Cheapest         string
	Policy           *struct {
		Caught, Escaped, Reviewed float64
		FalseAlarms               float64 `json:"false_alarms"`
	}
	CostPer1000 map[string]float64 `json:"cost_per_1000"`
}

func TestTuneFindsWhatBruteForceFound(t *testing.T) {
	text, err := os.ReadFile(data("scores/expected.json"))
	require.NoError(t, err)
	var cases []struct {
		File, Flags string
		Expect      tuneFigures
	}
	require.NoError(t, json.Unmarshal(text, &cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.File+" "+c.Flags, func(t *testing.T) {
			want, got := c.Expect, tuneFigures{}
			require.NoError(t, json.Unmarshal([]byte(tuneOn(t, c.File, c.Flags+" --json")), &got))
			assert.InDeltaSlice(t, []float64{want.Parts, want.Defects, want.AveragePrecision}, []float64{got.Parts, got.Defects, got.AveragePrecision}, 1e-6)
			assert.Equal(t, want.Feasible, got.Feasible)
			assert.Equal(t, want.Cheapest, got.Cheapest)
			assert.InDeltaMapValues(t, want.CostPer1000, got.CostPer1000, 0.005)
			require.Equal(t, want.Policy == nil, got.Policy == nil)
			if w, g := want.Policy, got.Policy; w != nil {
				assert.InDeltaSlice(t, []float64{w.Caught, w.Escaped, w.FalseAlarms, w.Reviewed}, []float64{g.Caught, g.Escaped, g.FalseAlarms, g.Reviewed}, 1e-6)
			}
		})
	}
}

func TestTuneSaysNoOnTheWafers(t *testing.T) {
	const costs = "--defect-rate sample --escape-cost 5000 --false-alarm-cost 40 --catch-cost 15"
	for flags, openings := range map[string][]string{
		costs + " --max-alarm-rate 0.15 --min-precision 0.25": {
			"Do not use this model as a gate.", "Inspecting everything is about 6.5 times cheaper", "Escapes dominate", "For triage",
		},
		costs: {"Do not use this model as a gate.", "Its best thresholds seem to save 0.47 %", "The optimum is a boundary: it flags 99.55 %"},
	} {
		lines := strings.Split(tuneOn(t, "secom.csv", flags), "\n")
		for i, opening := range openings {
			assert.True(t, strings.HasPrefix(lines[i], opening), lines[i])
		}
	}
}

func TestTuneOnACollectedSetAsItStandsCostsMoreThanNoInspection(t *testing.T) {
	const costs = "--escape-cost 60 --false-alarm-cost 8.8 --json --defect-rate "
	var r struct {
		Policy struct {
			ReviewAt json.Number `json:"review_at"`
		}
		Current struct {
			Cost struct{ Value float64 } `json:"cost_per_1000"`
		}
		Costs map[string]float64 `json:"cost_per_1000"`
	}
	require.NoError(t, json.Unmarshal([]byte(tuneOn(t, "ballscrew.csv", costs+"sample")), &r))
	require.NoError(t, json.Unmarshal([]byte(tuneOn(t, "ballscrew.csv", costs+"1% --current-review-at "+r.Policy.ReviewAt.String())), &r))
	assert.InDeltaSlice(t, []float64{1792, 600, 200}, []float64{r.Current.Cost.Value, r.Costs["no_inspection"], r.Costs["policy"]}, 0.5)
}
