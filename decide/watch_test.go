package decide

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// marks plays one verdict a second (. pass, ? review, x reject, e error) and puts ! where raise is true.
func marks(verdicts string, raise func(core.Verdict, time.Time) bool) string {
	byLetter := map[rune]core.Verdict{'.': core.Pass, '?': core.Review, 'x': core.Reject, 'e': core.Error}
	out := []rune(verdicts)
	for i, letter := range verdicts {
		if raise(byLetter[letter], noon.Add(time.Duration(i)*time.Second)) {
			out[i] = '!'
		}
	}
	return string(out)
}

func TestAlertsAreHeldClearedAndCooled(t *testing.T) {
	steady := AlertTiming{Hold: 2 * time.Second, Clear: 2 * time.Second}
	for want, timing := range map[string]AlertTiming{
		".!x.!":               {},
		"xx.xx!xx..xxx...xx!": steady,
		"xxexx!eeeexxx":       steady,
		"!.xxx!x":             {Cooldown: 5 * time.Second},
	} {
		var latch Latch
		assert.Equal(t, want, marks(strings.ReplaceAll(want, "!", "x"), func(v core.Verdict, at time.Time) bool { return latch.Observe(timing, v, at) }))
	}
}

func TestAnOpenAlertSurvivesARestartAndAClockSetBack(t *testing.T) {
	var latch, restarted Latch
	timing := AlertTiming{Cooldown: time.Minute}
	require.True(t, latch.Observe(timing, core.Reject, noon))
	stored, err := json.Marshal(latch)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &restarted))
	assert.False(t, restarted.Observe(timing, core.Reject, noon.Add(time.Hour)))

	lastYear := noon.AddDate(-1, 0, 0)
	restarted.Observe(timing, core.Pass, lastYear)
	assert.True(t, restarted.Observe(timing, core.Reject, lastYear.Add(time.Minute)))
}

func TestRejectGuards(t *testing.T) {
	for want, limits := range map[string]RejectLimits{
		"xx.xxe!xx?xxx.xx!":                {Run: 3},
		"x.x.x.!x.x.x.x..........x.x.x.!x": {Rate: 0.3, Over: 10},
		"xxxxxxxx":                         {},
	} {
		var guard Guard
		assert.Equal(t, want, marks(strings.ReplaceAll(want, "!", "x"), func(v core.Verdict, _ time.Time) bool {
			run, rate := guard.Observe(limits, v)
			return run || rate
		}))
	}
}

func TestWeightedSamplesEstimateEveryVerdictWithoutBias(t *testing.T) {
	random, sampler := rand.New(rand.NewPCG(1, 2)), Sampler{}
	const each = 100_000
	for _, verdict := range []core.Verdict{core.Pass, core.Review, core.Reject} {
		estimate := 0.0
		for i := range each {
			sample := sampler.Draw(Decision{Verdict: verdict, AuditRate: 0.05}, SampleLimits{RejectsPerHour: 600}, noon.Add(time.Duration(i)*time.Second), random.Float64())
			require.Positive(t, sample.Probability)
			if sample.Drawn() {
				estimate += 1 / sample.Probability
			}
		}
		assert.InEpsilon(t, each, estimate, 0.04, verdict)
	}
}

func TestCappedSamples(t *testing.T) {
	count := func(d Decision, reason core.SampleReason, seconds int) (sent int) {
		var sampler Sampler
		for i := range seconds {
			if sampler.Draw(d, SampleLimits{CollectPerDay: 50, RejectsPerHour: 60}, noon.Add(time.Duration(i)*time.Second), 0.5).Reason == reason {
				sent++
			}
		}
		return sent
	}
	assert.Equal(t, 70, count(Decision{Verdict: core.Reject}, core.AsReject, 3600), "an hour's allowance and the first burst")
	assert.Equal(t, 100, count(Decision{Verdict: core.Review, Collecting: true}, core.ForCollection, 24*3600), "noon to noon touches two days")
}

func TestNightsCrossMidnightAndClockChanges(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	night := Shift{Name: "night", From: 22 * time.Hour, To: 6 * time.Hour, Days: []time.Weekday{time.Saturday}}
	timetable, err := NewTimetable(berlin, []Shift{night, {Name: "early", From: 6 * time.Hour, To: 14 * time.Hour}})
	require.NoError(t, err)
	for utc, want := range map[string]string{
		"2027-03-27 20:59": "", "2027-03-27 21:00": "night", "2027-03-28 03:59": "night", "2027-03-28 04:00": "early", // 7 hours
		"2027-10-30 20:00": "night", "2027-10-31 04:59": "night", "2027-10-31 05:00": "early", // 9 hours
		"2027-03-27 01:00": "", // Saturday's small hours belong to Friday's night
	} {
		moment, err := time.Parse("2006-01-02 15:04", utc)
		require.NoError(t, err)
		assert.Equal(t, want, timetable.At(moment), utc)
	}

	_, err = NewTimetable(berlin, []Shift{night, {Name: "early", From: 5 * time.Hour, To: 14 * time.Hour}})
	assert.ErrorContains(t, err, `"night" and "early" overlap on Sunday at 05:00`)
}
