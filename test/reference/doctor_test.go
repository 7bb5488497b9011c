//go:build reference

package reference

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"gonum.org/v1/gonum/stat"

	"andon/agent/doctor"
	"andon/capture"
	"andon/decide/drift"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/spoil"
)

// doctorPictures loads up to n of a folder's pictures, chosen by a fixed seed.
func doctorPictures(t *testing.T, folder string, n int) (pictures []gocv.Mat) {
	paths, err := filepath.Glob(data("parts/" + folder + "/*"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths[:min(n, len(paths))] {
		img, err := picture.Load(path)
		require.NoError(t, err)
		t.Cleanup(func() { img.Close() })
		pictures = append(pictures, img)
	}
	return pictures
}

func whenSpoiled[T any](t *testing.T, pictures []gocv.Mat, fault spoil.Fault, measure func(gocv.Mat) T) (results []T) {
	for i, sound := range pictures {
		img := sound.Clone()
		require.NoError(t, fault.Apply(&img, uint64(i)))
		results = append(results, measure(img))
		img.Close()
	}
	return results
}

func surveyOf(img gocv.Mat) *core.Survey { return new(capture.Measure(img)) }

// plainStatistic is what decides whether a case is left out. It owes nothing to how the doctor judges.
func plainStatistic(kind spoil.Kind, p *core.Survey) float64 {
	var mass, moment, blot float64
	for cell, level := range p.Levels {
		x, y := cell%core.SurveyCells, cell/core.SurveyCells
		weight := math.Abs(float64(level) - p.Brightness)
		mass, moment = mass+weight, moment+weight*float64(x)
		if x >= 10 && x < 16 && y >= 11 && y < 17 {
			blot += float64(level) / 36
		}
	}
	return map[spoil.Kind]float64{
		spoil.Dim: p.Brightness, spoil.Brighten: p.Brightness, spoil.Blur: p.Sharpness, spoil.Noise: p.Noise,
		spoil.Tint: p.Red / p.Blue, spoil.Move: moment / mass, spoil.Obstruct: blot / p.Brightness,
	}[kind]
}

func deviationsMoved(kind spoil.Kind, baseline, now []*core.Survey) float64 {
	values := func(pictures []*core.Survey) (values []float64) {
		for _, p := range pictures {
			values = append(values, plainStatistic(kind, p))
		}
		slices.Sort(values)
		return values
	}
	before, after := values(baseline), values(now)
	return math.Abs(after[len(after)/2]-before[len(before)/2]) / stat.StdDev(before, nil)
}

func TestDoctorNamesEachOpticalFault(t *testing.T) {
	confusion := map[string]int{}
	for _, set := range []string{"figures", "cookies", "ballscrew", "tile"} {
		result := rig.Andon(t, "doctor", "--json", "--baseline", data("parts/"+set+"/teach/good"), "--now", data("parts/"+set+"/test/good"))
		assert.Empty(t, rig.JSONLines[doctor.Report](t, result.Stdout)[0].Findings, "%s, unspoiled", set)

		taught := whenSpoiled(t, doctorPictures(t, set+"/teach/good", 200), spoil.Fault{Kind: spoil.Dim}, surveyOf)
		baseline, good := drift.Learn(taught), doctorPictures(t, set+"/test/good", 250)
		mixed := append(doctorPictures(t, set+"/test/defect", (len(good)+18)/19), good...)
		assert.Empty(t, baseline.Compare(whenSpoiled(t, mixed, spoil.Fault{Kind: spoil.Dim}, surveyOf)), "%s with 5 %% defects", set)

		var cases, right int
		for _, kind := range spoil.Kinds {
			for _, fault := range []spoil.Fault{kind.Mild(), kind.Strong()} {
				spoiled := whenSpoiled(t, good, fault, surveyOf)
				var named drift.Cause
				if signs := baseline.Compare(spoiled); len(signs) > 0 {
					named = signs[0].Cause
				}
				if moved := deviationsMoved(kind, taught, spoiled); moved < 3 {
					t.Logf("%s %v is left out, at %.1f deviations; named: %s", set, fault, moved, cmp.Or(named, "nothing"))
					continue
				}
				confusion[fmt.Sprintf("%s: %s", kind, cmp.Or(named, "nothing"))]++
				if cases++; named == kind.Cause() {
					right++
				} else {
					t.Logf("%s %v is WRONG: %s", set, fault, cmp.Or(named, "nothing"))
				}
			}
		}
		t.Logf("%s: %d of %d", set, right, cases)
		assert.GreaterOrEqual(t, 10*right, 9*cases, set)
	}
	var rows []string
	for _, cell := range slices.Sorted(maps.Keys(confusion)) {
		rows = append(rows, fmt.Sprint(cell, " ", confusion[cell]))
	}
	t.Log("\n" + strings.Join(rows, "\n"))
}

// The fault grows from nothing to mild over 8,000 inspections. The threshold flags 5 % of sound parts.
func TestDoctorFindsASlowFaultBeforeFalseAlarmsDouble(t *testing.T) {
	model, err := infer.Load(data("models/ballscrew-classifier.onnx"), infer.Options{})
	require.NoError(t, err)
	defer model.Close()
	type part struct {
		survey *core.Survey
		score  core.Score
	}
	inspect := func(img gocv.Mat) part {
		evidence, err := model.Score(img)
		require.NoError(t, err)
		return part{surveyOf(img), evidence.Top().Score}
	}
	good := doctorPictures(t, "ballscrew/test/good", 100)
	sound := whenSpoiled(t, good, spoil.Fault{Kind: spoil.Dim}, inspect)
	threshold := slices.SortedFunc(slices.Values(sound), func(a, b part) int { return cmp.Compare(b.score, a.score) })[4].score

	const steps = 8
	for _, kind := range []spoil.Kind{spoil.Dim, spoil.Brighten, spoil.Blur, spoil.Tint, spoil.Noise} {
		var watch drift.Watch
		random, at := rand.New(rand.NewPCG(2, 2)), time.Now()
		for step := 0; step <= steps && len(watch.Open) == 0; step++ {
			fault, parts, flagged := spoil.Fault{Kind: kind, Amount: kind.Mild().Amount * float64(step) / steps}, sound, 0
			if step > 0 {
				parts = whenSpoiled(t, good, fault, inspect)
			}
			for _, p := range parts {
				if p.score >= threshold {
					flagged++
				}
			}
			for i := 0; i < 1000 && len(watch.Open) == 0; i++ {
				p := parts[random.IntN(len(parts))]
				at = at.Add(time.Second)
				watch.Observe(drift.Observation{Time: at, Scene: at, Survey: p.survey, Score: &p.score, ReviewAt: &threshold, Verdict: core.Pass})
			}
			if assert.Less(t, flagged, 10, "%v has doubled the false alarms", fault); len(watch.Open) > 0 {
				t.Logf("%v: found as %s with %d %% false alarms", fault, watch.Open[0].Cause, flagged)
				assert.Positive(t, step)
			}
		}
		require.NotEmpty(t, watch.Open, kind)
		assert.Equal(t, kind.Cause(), watch.Open[0].Cause)
	}
}
