package doctor

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/simline"
	"andon/internal/spoil"
)

func TestASuddenFaultIsFoundInTimeAndClears(t *testing.T) {
	t.Parallel()
	sound := parts(t, steel(), 1, 40)
	for _, kind := range spoil.Kinds {
		for _, fault := range []spoil.Fault{kind.Mild(), kind.Strong()} {
			if fault == spoil.Blur.Mild() {
				fault.Amount = 0.005 // one pixel, in so small a picture
			}
			spoiled, slowest := parts(t, steel(), 50, 12, fault), 0
			for phase := range 6 {
				l := newLine(drift.Video, false, time.Second)
				l.run(sound, 30+phase)
				l.restart(t)
				start, before := l.Time, l.seen
				for len(l.opened) == 0 && l.seen-before < 30 {
					l.run(spoiled, 1)
				}
				slowest = max(slowest, l.seen-before)
				l.run(spoiled, 40)
				require.Equal(t, []drift.Cause{kind.Cause()}, l.causes(), "%v, from picture %d", fault, before)
				assert.LessOrEqual(t, slowest, 29, fault)
				assert.WithinDuration(t, start, l.opened[0].Since, 6*time.Second, fault)
				assert.Subset(t, l.Evidence(), []string{l.opened[0].Then, l.opened[0].Now})
				assert.Empty(t, l.cleared, fault)
				l.run(sound, 36)
				assert.Equal(t, l.causes(), l.cleared, fault)
				assert.Zero(t, l.errors, fault)
			}
			t.Logf("%v: found within %d inspections", fault, slowest)
		}
	}
}

func TestAMoveIsMeasured(t *testing.T) {
	t.Parallel()
	signs := drift.Learn(parts(t, steel(), 1, 24)).Compare(parts(t, steel(), 30, 24, spoil.Fault{Kind: spoil.Move, Amount: 0.12}))
	require.Len(t, signs, 1)
	assert.InDelta(t, 0.12, signs[0].Moved.Right, 0.015)
	assert.InDelta(t, 0.06, signs[0].Moved.Down, 0.015)
}

func TestAFaultInASceneIsFoundWithinAMinuteAndAPasserByIsNone(t *testing.T) {
	t.Parallel()
	var sound, covered []*core.Survey
	for n := range 4 { // the belt is still empty
		sound, covered = append(sound, survey(t, steel().Frame(n), spoil.Brighten.Strong(), spoil.Brighten.Strong())), append(covered, survey(t, steel().Frame(n), spoil.Brighten.Strong(), spoil.Brighten.Strong(), spoil.Obstruct.Strong()))
	}
	for _, every := range []time.Duration{200 * time.Millisecond, time.Second, 2 * time.Second} {
		l := newLine(drift.Video, true, every)
		l.run(sound, int(2*time.Minute/every))
		l.run(covered, int(15*time.Second/every))
		l.run(sound, int(time.Minute/every))
		require.Empty(t, l.opened, every)
		l.run(covered, int(time.Minute/every))
		assert.Equal(t, []drift.Cause{drift.Obstructed}, l.causes(), every)
	}
}

func TestATintOverAWholeSceneIsFound(t *testing.T) {
	t.Parallel()
	// The brass lies on a belt with next to no red, in which a mild tint is lost in rounding.
	for tint, scene := range map[spoil.Fault]*simline.Belt{spoil.Tint.Mild(): steel(), spoil.Tint.Strong(): belt(brass)} {
		var sound, tinted []*core.Survey
		for n := range 30 {
			sound, tinted = append(sound, survey(t, scene.Frame(100+7*n))), append(tinted, survey(t, scene.Frame(400+7*n), tint))
		}
		l := newLine(drift.Video, true, time.Second)
		l.run(sound, 120)
		l.run(tinted, 65)
		assert.Equal(t, []drift.Cause{drift.ColourShift}, l.causes(), tint)
	}
}

func TestAFaultThatComesAndGoesDoesNotFlap(t *testing.T) {
	t.Parallel()
	sound, dim := parts(t, steel(), 1, 30), parts(t, steel(), 1, 30, spoil.Dim.Mild())
	l := newLine(drift.Video, false, time.Second)
	l.run(sound, 100)
	for range 20 {
		l.run(dim, 40)
		l.run(sound, 40)
	}
	assert.LessOrEqual(t, len(l.opened), 3)
	l.run(sound, 200)
	assert.Empty(t, l.Open)
}

func TestSlowDriftAndOpenFaultsAreNeverLearned(t *testing.T) {
	t.Parallel()
	l := newLine(drift.Video, false, time.Minute)
	var dim []*core.Survey
	for step := range 11 {
		dim = parts(t, steel(), 1+10*step, 10, spoil.Fault{Kind: spoil.Dim, Amount: 0.02 * float64(step)})
		l.run(dim, 200)
	}
	require.Equal(t, []drift.Cause{drift.TooDark}, l.causes())
	l.Shift = "night"
	l.run(dim, 200)
	require.Empty(t, l.cleared, "a new shift does not make it normal")

	l.note(l.Rebase("maintenance", false, l.Time))
	l.run(dim, 200)
	assert.Equal(t, l.causes(), l.cleared)
	assert.Empty(t, l.Open)
}

func TestASecondLookIsNormalOnAPersonsWord(t *testing.T) {
	t.Parallel()
	day, night := parts(t, steel(), 1, 30), parts(t, steel(), 1, 30, spoil.Dim.Strong())
	l := newLine(drift.Video, true, time.Second)
	l.run(day, 100)
	l.run(night, 100)
	l.note(l.Rebase("manager", true, l.Time))
	for range 3 {
		l.run(night, 150)
		l.run(day, 150)
	}
	assert.Equal(t, []drift.Cause{drift.TooDark}, l.causes())
	assert.Empty(t, l.Open)
}

func TestScoresThatMoveInASoundPicture(t *testing.T) {
	t.Parallel()
	sound := parts(t, steel(), 1, 30)
	for name, c := range map[string]struct {
		rise, defects float64
		want          []drift.Cause
	}{"all rise": {0.15, 0, []drift.Cause{drift.PartsChanged}}, "5 % defects": {0, 0.05, nil}, "20 % defects": {0, 0.2, []drift.Cause{drift.RejectRate}}} {
		l := newLine(drift.Video, false, time.Second)
		l.run(sound, 600)
		for range 1500 {
			score := l.usualScore() + core.Score(c.rise)
			if l.random.Float64() < c.defects {
				score = 0.9
			}
			l.show(l.draw(sound), score)
		}
		require.Equal(t, c.want, l.causes(), name)
		if c.rise > 0 {
			assert.InDelta(t, 0.15, l.Open[0].Effect.Now.MedianScore-l.Open[0].Effect.Then.MedianScore, 0.03)
		}
	}
}

var monthSeed = flag.Uint64("month", 12, "the seed of the simulated month")

// A month has two shifts whose light differs by 30 %, daylight that swings by 4 %, three SKUs of
// which two look alike, 3 % defects, and a belt that stops six times a day for up to 40 minutes,
// empty or with a part in view.
func TestAHealthyMonthHasAtMostOneFinding(t *testing.T) {
	t.Parallel()
	belts := []*simline.Belt{steel(), belt(brass), belt(func(o *simline.Options) { o.Seed = 3 })}
	for _, ofScene := range []bool{false, true} {
		pools := map[[3]int][]*core.Survey{}
		pool := func(sku, night, daylight int) []*core.Survey {
			key := [3]int{sku, night, daylight}
			for i := len(pools[key]); i < 30; i++ {
				n, dim := 1+i+30*(3*night+daylight), spoil.Fault{Kind: spoil.Dim, Amount: 0.3*float64(night) + 0.04*float64(daylight)}
				if ofScene { // the first is of the empty belt
					pools[key] = append(pools[key], survey(t, belts[sku].Frame(min(i, 1)*(100+7*n)), dim))
				} else {
					pools[key] = append(pools[key], survey(t, belts[sku].Still(n), dim))
				}
			}
			return pools[key]
		}
		l := newLine(drift.Video, ofScene, time.Minute)
		l.random = rand.New(rand.NewPCG(*monthSeed, 2))
		l.Adopt(drift.Terms{Name: "v1"}, l.Time)
		var (
			sku, stopped int
			picture      *core.Survey
			score        core.Score
		)
		for minute := range 30 * 24 * 60 {
			night, daylight := minute/720%2, int(math.Round(1+math.Sin(float64(minute)/115)))
			if l.random.IntN(600) == 0 {
				sku = l.random.IntN(len(belts))
			}
			if stopped = max(stopped-1, 0); stopped == 0 {
				pictures := pool(sku, night, daylight*(1-night))
				l.SKU, l.Shift = fmt.Sprint(sku), fmt.Sprint(night)
				if picture, score = l.draw(pictures[1:]), l.usualScore()+core.Score(sku)/20; l.random.Float64() < 0.03 {
					score = 0.9
				}
				if l.random.IntN(240) == 0 {
					if stopped = l.random.IntN(40); l.random.IntN(2) == 0 {
						picture = pictures[0]
					}
				}
			}
			if stopped > 0 && !ofScene {
				l.Time = l.Time.Add(l.every)
			} else {
				l.show(picture, score)
			}
			if minute%60 == 0 {
				if l.random.IntN(4) == 0 {
					l.Overridden(l.Time)
				}
				l.note(l.Audit(drift.Terms{Name: "v1", StaleAfter: 31 * 24 * time.Hour}, drift.Tally{}, l.Time))
			}
		}
		for _, f := range l.opened {
			t.Log(f.Since, f.Cause, f.Detail)
		}
		t.Logf("of a scene: %v; %d inspections, %d findings, %d errors", ofScene, l.seen, len(l.opened), l.errors)
		assert.LessOrEqual(t, len(l.opened), 1)
		assert.Zero(t, l.errors)
	}
}

func BenchmarkWatch(b *testing.B) {
	sound := parts(b, steel(), 1, 100)
	l := newLine(drift.Video, false, time.Second)
	l.run(sound, 1000)
	for b.Loop() {
		l.run(sound, 1)
	}
}

// Here the score follows the light closely: at the loss that counts by itself, 11 %, the false
// alarms have more than doubled. The lamp loses 1 % every 500 parts.
func TestASlowFaultIsFoundByItsScoresBeforeFalseAlarmsDouble(t *testing.T) {
	t.Parallel()
	const deviation, risePerStep = 0.15, 0.04 // the threshold is two deviations above the mean
	falseAlarms := func(step int) float64 { return distuv.UnitNormal.Survival(2 - risePerStep*float64(step)) }
	var pools [][]*core.Survey
	for step := range 14 {
		pools = append(pools, parts(t, steel(), 1, 24, spoil.Fault{Kind: spoil.Dim, Amount: 0.01 * float64(step)}))
	}
	require.Greater(t, falseAlarms(11), 2*falseAlarms(0))
	inTime := 0
	for seed := range uint64(10) {
		l, step := newLine(drift.Video, false, time.Second), -2
		for l.random = rand.New(rand.NewPCG(seed, 7)); len(l.opened) == 0; {
			step++
			for range 500 {
				l.show(l.draw(pools[max(step, 0)]), core.Score(0.2+deviation*(risePerStep*float64(max(step, 0))+l.random.NormFloat64())))
			}
		}
		assert.Equal(t, []drift.Cause{drift.TooDark}, l.causes())
		t.Logf("found at a loss of %d %%, with %.2f times the false alarms", step, falseAlarms(step)/falseAlarms(0))
		if falseAlarms(step) < 2*falseAlarms(0) {
			inTime++
		}
	}
	assert.GreaterOrEqual(t, inTime, 9)
}
