package decide

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/internal/core"
)

func model(digit string) Model {
	return Model{Hash: core.ModelHash("sha256:" + strings.Repeat(digit, 64)), Classes: []string{"crack", "dent"}, Bounded: true}
}

var first, second = model("1"), model("2")

func crack(m Model, lines ...Line) Setup {
	return Setup{ID: "crack", Models: map[string]Model{"": m}, AuditRate: 0.01,
		Lines: append([]Line{{Thresholds: Thresholds{0.3, 0.8}}}, lines...)}
}

func scored(crack, dent core.Score) *core.Evidence {
	return &core.Evidence{Classes: []core.ClassScore{{Class: "crack", Score: crack}, {Class: "dent", Score: dent}}}
}

func fresh(setup Setup) *Rule { return NewRule(setup, Bindings{}.Observe([]Setup{setup}), Accepted{}) }

func TestThresholdsIncludeTheirLowerEnd(t *testing.T) {
	rule := fresh(crack(first))
	for score, want := range map[core.Score]core.Verdict{0: core.Pass, 0.2999: core.Pass, 0.3: core.Review, 0.7999: core.Review, 0.8: core.Reject} {
		assert.Equal(t, want, rule.Decide(scored(score, 0), nil).Verdict, "score %v", score)
	}
}

func TestAScoreThatIsNoNumberIsAnError(t *testing.T) {
	setup := crack(first)
	setup.Focus.Classes = []string{"crack"}
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		assert.Equal(t, core.Error, fresh(setup).Decide(scored(0, core.Score(bad)), nil).Verdict)
	}
	assert.Equal(t, core.Error, fresh(crack(first)).Decide(&core.Evidence{}, nil).Verdict)
}

func TestTheWorstClassDecidesByItsOwnLine(t *testing.T) {
	decision := fresh(crack(first, Line{Class: "dent", Thresholds: Thresholds{0.05, 0.1}})).Decide(scored(0.5, 0.2), nil)
	assert.Equal(t, core.Reject, decision.Verdict)
	assert.Equal(t, &core.ClassScore{Class: "dent", Score: 0.2}, decision.Worst)
	assert.Equal(t, "class=dent", decision.Line.Name())
}

func TestPrecedence(t *testing.T) {
	context := core.Context{"lot": "7", "sku": "A", "supplier": "S", "shift": "night", "cavity": "2", "mould": "M"}
	winnersFirst := []Line{
		{Context: core.Context{"shift": "night", "mould": "M", "cavity": "2"}},
		{Class: "crack", Context: core.Context{"shift": "night"}},
		{Context: core.Context{"sku": "A", "supplier": "S"}},
		{Context: core.Context{"sku": "A", "shift": "night"}},
		{Class: "crack"},
		{Context: core.Context{"lot": "7"}},
		{Context: core.Context{"sku": "A"}},
		{Context: core.Context{"supplier": "S"}},
		{Context: core.Context{"shift": "night"}},
		{Context: core.Context{"cavity": "2"}},
		{Context: core.Context{"mould": "M"}},
		{},
	}
	others := []Line{{Class: "dent"}, {Context: core.Context{"sku": "a"}}, {Context: core.Context{"sku": "A", "lot": "8", "shift": "night", "cavity": "2"}}}
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(winnersFirst)-1).Draw(t, "from")
		lines := rapid.Permutation(append(others[:3:3], winnersFirst[from:]...)).Draw(t, "order")
		line, found := NewTable(lines).Lookup("crack", context)
		require.True(t, found)
		require.Equal(t, winnersFirst[from].Name(), line.Name())
	})
}

func TestWithoutModelOrThresholdsPartsAreCollected(t *testing.T) {
	noModel := fresh(Setup{ID: "crack"}).Decide(nil, nil)
	noLines := fresh(Setup{ID: "crack", Models: map[string]Model{"": first}}).Decide(scored(0, 0), nil)
	for _, decision := range []Decision{noModel, noLines} {
		assert.Equal(t, core.Review, decision.Verdict)
		assert.True(t, decision.Collecting)
		assert.Contains(t, decision.Reason, "review")
	}
}

func TestAReplacedModelPassesNothingUntilSomeoneVouches(t *testing.T) {
	night := Line{Context: core.Context{"shift": "night"}, Thresholds: Thresholds{0.2, 0.7}}
	before, after := crack(first, night), crack(second, night)
	bindings := Bindings{}.Observe([]Setup{before}).Observe([]Setup{after})
	verdicts := func(setup Setup, b Bindings) []core.Verdict {
		rule := NewRule(setup, b.Observe([]Setup{setup}), Accepted{})
		return []core.Verdict{rule.Decide(scored(0, 0), nil).Verdict, rule.Decide(scored(0, 0), night.Context).Verdict}
	}
	held, passing := []core.Verdict{core.Review, core.Review}, []core.Verdict{core.Pass, core.Pass}

	assert.Equal(t, held, verdicts(after, bindings))
	assert.True(t, NewRule(after, bindings, Accepted{}).Standing().Held)
	assert.Equal(t, held, verdicts(after, bindings.Observe(nil)), "taking the rule out and back in is no confirmation")
	assert.Equal(t, held, verdicts(before, Distrust([]Setup{before})))
	assert.Equal(t, passing, verdicts(after, bindings.Confirm(after)))
	assert.Equal(t, passing, verdicts(before, bindings), "the old model gets its thresholds back")

	after.Lines[0].ReviewAt = 0.4
	assert.Equal(t, []core.Verdict{core.Pass, core.Review}, verdicts(after, bindings), "changing one line vouches for that line alone")
	assert.True(t, NewRule(after, bindings.Observe([]Setup{after}), Accepted{}).Standing().Held)
}

func TestASKUsOwnModelNeverMeetsTheRulesThresholds(t *testing.T) {
	setup, b := crack(first), core.Context{"sku": "B"}
	setup.Models["B"] = second
	assert.Equal(t, core.Review, fresh(setup).Decide(scored(0, 0), b).Verdict)

	setup.Lines = append(setup.Lines, Line{Context: b, Thresholds: Thresholds{0.1, 0.2}})
	decision := fresh(setup).Decide(scored(0.25, 0), b)
	assert.Equal(t, core.Reject, decision.Verdict)
	assert.Equal(t, second.Hash, decision.Model)
}

func TestAbsence(t *testing.T) {
	shelf := func(person core.Score, bottles ...core.Score) *core.Evidence {
		evidence := &core.Evidence{Classes: []core.ClassScore{{Class: "person", Score: person}, {Class: "bottle"}}}
		for _, score := range bottles {
			evidence.Classes[1].Score = max(evidence.Classes[1].Score, score)
			evidence.Detections = append(evidence.Detections, core.Detection{Class: "bottle", Score: score})
		}
		return evidence
	}
	setup := crack(first)
	setup.Focus.Expect = []Expectation{{Class: "bottle", AtLeast: 3}}
	assert.Equal(t, core.Pass, fresh(setup).Decide(shelf(1, 0.9, 0.9, 0.8), nil).Verdict)
	assert.Equal(t, core.Review, fresh(setup).Decide(shelf(0, 0.9, 0.9, 0.5), nil).Verdict)
	assert.Equal(t, &core.ClassScore{Class: "missing bottle", Score: 1}, fresh(setup).Decide(shelf(0, 0.9, 0.9), nil).Worst)

	setup.Focus.Expect = []Expectation{{Class: "bottle", AtLeast: 1, With: "person"}}
	assert.Equal(t, core.Pass, fresh(setup).Decide(shelf(0.1), nil).Verdict)
	assert.Equal(t, core.Reject, fresh(setup).Decide(shelf(0.9), nil).Verdict)
	assert.Equal(t, core.Pass, fresh(setup).Decide(shelf(0.9, 0.9), nil).Verdict)
}

func TestAConfigThatCannotSuitItsModelIsRefused(t *testing.T) {
	misspelt, counting, percent := crack(first), crack(first), crack(first)
	misspelt.Focus.Classes = []string{"Crack"}
	counting.Focus.Expect = []Expectation{{Class: "dent", AtLeast: 2}}
	percent.Lines[0].Thresholds = Thresholds{35, 80}
	assert.ErrorContains(t, misspelt.Validate(), `no class "Crack"; the classes are crack, dent`)
	assert.ErrorContains(t, counting.Validate(), "takes a detector")
	assert.ErrorContains(t, percent.Validate(), "would pass every part")
	assert.NoError(t, crack(first).Validate())

	night := crack(first, Line{Context: core.Context{"shift": "night"}})
	night.Shifts = []string{"Night"}
	assert.ErrorContains(t, night.Validate(), `no shift "night"`)
}

func TestALineCanNameTheCamera(t *testing.T) {
	setup := crack(first, Line{Context: core.Context{"camera": "left"}}, Line{Context: core.Context{"camera": "right"}})
	setup.Camera = "left"
	assert.Equal(t, "camera=left", fresh(setup).Decide(scored(0, 0), nil).Line.Name())
}

func BenchmarkDecideAmong5000SKUs(b *testing.B) {
	setup := crack(first)
	for i := range 5000 {
		setup.Lines = append(setup.Lines, Line{Context: core.Context{"sku": fmt.Sprint(i)}, Thresholds: Thresholds{0.1, 0.2}})
	}
	rule, evidence, context := fresh(setup), scored(0.15, 0), core.Context{"sku": "4321"}
	for b.Loop() {
		rule.Decide(evidence, context)
	}
}
