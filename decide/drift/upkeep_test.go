package drift

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/internal/core"
)

var monday = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

// overrideFindings runs four cameras for 12 days, at 100 parts an hour.
func overrideFindings(seed uint64, rate func(camera, day int) float64) (opened [4][]Finding, cleared [4]int) {
	var cameras [4]Watch
	random := rand.New(rand.NewPCG(seed, 0))
	for hour := range 12 * 24 {
		now := monday.Add(time.Duration(hour) * time.Hour)
		for i := range cameras {
			for range 100 {
				if cameras[i].Observe(Observation{Time: now, Verdict: core.Pass}); random.Float64() < rate(i, hour/24) {
					cameras[i].Overridden(now)
				}
			}
		}
		for i := range cameras {
			var siblings Tally
			for other := range 3 {
				siblings = siblings.Plus(cameras[(i+1+other)%4].LastDay(now))
			}
			for _, change := range cameras[i].Audit(Terms{}, siblings, now) {
				if change.Cleared {
					cleared[i]++
				} else {
					opened[i] = append(opened[i], change.Finding)
				}
			}
		}
	}
	return opened, cleared
}

func TestOverridesRisingOnOneOfFourCamerasNameThatOne(t *testing.T) {
	for seed := range uint64(20) {
		opened, cleared := overrideFindings(seed, func(camera, day int) float64 {
			if camera == 2 && day >= 8 && day < 10 {
				return 0.025
			}
			return 0.005
		})
		require.Len(t, opened[2], 1, seed)
		assert.Contains(t, opened[2][0].Detail, "so look at this camera")
		assert.WithinDuration(t, monday.Add(8*day), opened[2][0].Since, day)
		assert.Equal(t, [4]int{2: 1}, cleared)
		assert.Empty(t, append(append(opened[0], opened[1]...), opened[3]...), seed)
	}
}

func TestOverridesRisingEverywherePointAtTheProduct(t *testing.T) {
	opened, _ := overrideFindings(1, func(_, day int) float64 { return 0.005 + 0.03*float64(day/9) })
	for _, findings := range opened {
		require.Len(t, findings, 1)
		assert.Contains(t, findings[0].Detail, "so look at the product")
	}
}

func TestThresholdsGoStaleAndAreRenewed(t *testing.T) {
	var w Watch
	terms := Terms{Name: "v1", StaleAfter: 31 * day}
	stale := func(days time.Duration) bool {
		w.Audit(terms, Tally{}, monday.Add(days*day))
		return w.open(PolicyStale) != nil
	}
	w.Adopt(terms, time.Unix(0, 0))
	w.Adopt(terms, monday)
	assert.False(t, stale(30), "a clock that was set has not aged them")
	w.Adopt(terms, monday.Add(30*day))
	assert.True(t, stale(32), "a restart has not renewed them")
	w.Confirm(monday.Add(32 * day))
	assert.False(t, stale(33))

	w.see(Finding{Cause: TooDark}, monday)
	w.Rebase("engineer", false, monday.Add(33*day))
	assert.True(t, stale(33), "the light has changed for good")
	terms.Name = "v2"
	w.Adopt(terms, monday.Add(34*day))
	assert.False(t, stale(34))
}

func TestATrendStaysOrderedAndBoundedWhateverTheClockDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var trend Trend
		for _, hour := range rapid.SliceOfN(rapid.IntRange(-2000, 2000), 300, 600).Draw(t, "hours") {
			trend.Overridden(monday.Add(time.Duration(hour) * time.Hour))
		}
		require.LessOrEqual(t, len(trend.Minutes), 180)
		for i := 1; i < len(trend.Minutes); i++ {
			require.True(t, trend.Minutes[i-1].Time.Before(trend.Minutes[i].Time))
		}
	})
}
