package decide

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
)

func policyFor(version int, rule string) []byte {
	return fmt.Appendf(nil, `{"version": %d, "rules": {"crack": {%s}}}`, version, rule)
}

const pair = `"review_at": 0.1, "reject_at": 0.2`

func TestRefusalsNameTheirCauseAndChangeNothing(t *testing.T) {
	setup := crack(first)
	setup.Bounds = Bounds{RejectAt: &Range{0.05, 90}, AuditRate: &Range{0.005, 1}}
	setups := []Setup{setup, {ID: "new"}}
	bindings := Bindings{}.Observe(setups)
	current, err := Accept(policyFor(7, pair), Accepted{}, setups, bindings)
	require.NoError(t, err)

	for want, pushed := range map[string][]byte{
		"malformed JSON":                           []byte(`{`),
		"malformed JSON at byte 28":                []byte(`{"version": 8, "rules": {}} x`),
		`"version" must be`:                        []byte(`{"rules": {}}`),
		"version must be a whole number":           []byte(`{"version": 8.5, "rules": {}}`),
		`"rules" is missing`:                       []byte(`{"version": 8}`),
		`no rule "crak"`:                           []byte(`{"version": 8, "rules": {"crak": {` + pair + `}}}`),
		"has no model yet":                         []byte(`{"version": 8, "rules": {"new": {` + pair + `}}}`),
		"larger than the limit":                    []byte(strings.Repeat(" ", MaxPolicyBytes+1)),
		"older than version 7":                     policyFor(6, pair),
		"already in force, with other content":     policyFor(7, pair+" "),
		`unknown key "reveiw_at" in rules.crack`:   policyFor(8, `"reveiw_at": 0.1, "reject_at": 0.2`),
		`unknown key "Review_At"`:                  policyFor(8, `"Review_At": 0.1, "reject_at": 0.2`),
		"rules.crack.review_at is given twice":     policyFor(8, pair+`, "review_at": 0.15`),
		"rules.crack.review_at must be a number":   policyFor(8, `"review_at": "0.1", "reject_at": 0.2`),
		"give both":                                policyFor(8, `"review_at": null, "reject_at": 0.2`),
		"sets nothing":                             policyFor(8, ``),
		"review_at 0.9 is above reject_at 0.8":     policyFor(8, `"review_at": 0.9, "reject_at": 0.8`),
		"would pass every part":                    policyFor(8, `"review_at": 35, "reject_at": 80`),
		"reject_at 0.01 is outside the bounds":     policyFor(8, `"review_at": 0.01, "reject_at": 0.01`),
		"audit_rate 0 is outside the bounds":       policyFor(8, `"audit_rate": 0`),
		"audit_rate 5 must be a share":             policyFor(8, `"audit_rate": 5`),
		"are for model sha256:222222222222":        policyFor(8, pair+`, "model": "`+string(second.Hash)+`"`),
		"is not a model's hash":                    policyFor(8, pair+`, "model": "crack.onnx"`),
		`"suplier" looks like a misspelt`:          policyFor(8, `"when": [{"suplier": "S", `+pair+`}]`),
		"when.0.reveiw_at must be text":            policyFor(8, `"when": [{"sku": "A", "reveiw_at": 0.1, "reject_at": 0.2}]`),
		`context key "SKU" must be a lower-case`:   policyFor(8, `"when": [{"SKU": "A", `+pair+`}]`),
		"review_at and reject_at are missing":      policyFor(8, `"when": [{"sku": "A"}]`),
		"two lines for sku=A":                      policyFor(8, `"when": [{"sku": "A", `+pair+`}, {"sku": "A", `+pair+`}]`),
		`when class=rust: there is no class "rust`: policyFor(8, `"when": [{"class": "rust", `+pair+`}]`),
	} {
		after, err := Accept(pushed, current, setups, bindings)
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, core.ErrInvalid, want)
		assert.Equal(t, current, after, want)
	}

	again, err := Accept(policyFor(7, pair), current, setups, bindings)
	assert.NoError(t, err)
	assert.Equal(t, current, again)
}

func TestAPolicyOutranksTheConfigAndStaysWithItsModel(t *testing.T) {
	setup := crack(first, Line{Context: core.Context{"sku": "A"}, Thresholds: Thresholds{0.5, 0.9}})
	bindings := Bindings{}.Observe([]Setup{setup})
	policy, err := Accept(policyFor(7, pair+`, "audit_rate": 0.5`), Accepted{}, []Setup{setup}, bindings)
	require.NoError(t, err)

	var cached Accepted
	stored, err := json.Marshal(policy)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &cached))
	decision := NewRule(setup, bindings, cached).Decide(scored(0.25, 0), core.Context{"sku": "A"})
	assert.Equal(t, core.Reject, decision.Verdict)
	assert.EqualValues(t, 7, decision.PolicyVersion)
	assert.Equal(t, 0.5, decision.AuditRate)
	assert.Contains(t, NewRule(setup, bindings, cached).Standing().Notes, "policy 7 outranks the config's thresholds")

	setup.Models = map[string]Model{"": second}
	bindings = bindings.Observe([]Setup{setup})
	assert.Equal(t, core.Review, NewRule(setup, bindings, cached).Decide(scored(0, 0), nil).Verdict)

	_, err = Accept(policyFor(8, pair), cached, []Setup{setup}, bindings)
	assert.ErrorContains(t, err, "model has changed before")
	policy, err = Accept(policyFor(8, pair+`, "model": "`+string(second.Hash)+`"`), cached, []Setup{setup}, bindings)
	require.NoError(t, err)
	assert.Equal(t, core.Pass, NewRule(setup, bindings, policy).Decide(scored(0, 0), nil).Verdict)
}

func TestALineForASKUBelongsToThatSKUsModel(t *testing.T) {
	setup := crack(first)
	setup.Models["B"] = second
	setups, when := []Setup{setup}, `, "when": [{"sku": "B", "review_at": 0.6, "reject_at": 0.7}]`
	bindings := Bindings{}.Observe(setups)

	_, err := Accept(policyFor(1, pair+when+`, "model": "`+string(first.Hash)+`"`), Accepted{}, setups, bindings)
	assert.ErrorContains(t, err, "when sku=B: the thresholds are for model sha256:111111111111")

	policy, err := Accept(policyFor(1, pair+when), Accepted{}, setups, bindings)
	require.NoError(t, err)
	decision := NewRule(setup, bindings, policy).Decide(scored(0.5, 0), core.Context{"sku": "B"})
	assert.Equal(t, core.Pass, decision.Verdict)
	assert.Equal(t, second.Hash, decision.Line.Model)
}

func TestTighterBoundsSuspendTheCachedPolicy(t *testing.T) {
	setup := crack(first)
	bindings := Bindings{}.Observe([]Setup{setup})
	policy, err := Accept(policyFor(1, `"review_at": 0.9, "reject_at": 0.95`), Accepted{}, []Setup{setup}, bindings)
	require.NoError(t, err)
	setup.Bounds.ReviewAt = &Range{0, 0.5}
	rule := NewRule(setup, bindings, policy)
	assert.Equal(t, core.Reject, rule.Decide(scored(0.85, 0), nil).Verdict)
	assert.Contains(t, rule.Standing().Notes[0], "policy 1 is not applied")
}

func FuzzParsePolicy(f *testing.F) {
	f.Add(policyFor(1, pair+`, "audit_rate": 0.1, "when": [{"class": "dent", "mould": "3", `+pair+`}]`))
	f.Add(policyFor(1, `"trial": {"name": "t", "mode": "shadow", "candidate": {"model": "`+string(first.Hash)+`", `+pair+`}}`))
	f.Add([]byte("\ufeff{\"version\": 2, \"rules\": {}}\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		policy, err := ParsePolicy(data)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
			return
		}
		written, err := json.Marshal(policy)
		require.NoError(t, err)
		again, err := ParsePolicy(written)
		require.NoError(t, err)
		require.Equal(t, policy, again)
	})
}

func TestTrialsAreCheckedLikeTheRuleItself(t *testing.T) {
	setup := crack(first)
	setup.Candidate, setup.Bounds.ReviewAt = second, &Range{0, 0.5}
	setups := []Setup{setup}
	trial := func(settings string, model Model, thresholds string) []byte {
		return policyFor(1, fmt.Sprintf(`"trial": {"name": "t", %s, "candidate": {"model": %q, %s}}`, settings, model.Hash, thresholds))
	}
	const guarded, lenient = `"mode": "station", "max_alarm_rate": 0.1`, `"review_at": 0.9, "reject_at": 0.9`
	for want, pushed := range map[string][]byte{
		"needs a guard":           trial(`"mode": "station"`, second, pair),
		`needs a "share"`:         trial(`"mode": "lots", "max_alarm_rate": 0.1`, second, pair),
		`"mode" must be`:          trial(`"mode": "ab"`, second, pair),
		"does not have model":     trial(guarded, model("3"), pair),
		"outside the bounds":      trial(guarded, second, lenient),
		`unknown key "reveiw_at"`: trial(guarded, second, `"reveiw_at": 0.1`),
	} {
		_, err := Accept(pushed, Accepted{}, setups, Bindings{}.Observe(setups))
		assert.ErrorContains(t, err, want)
	}

	policy, err := Accept(trial(`"mode": "shadow"`, second, lenient), Accepted{}, setups, Bindings{}.Observe(setups))
	require.NoError(t, err)
	rule := NewRule(setup, Bindings{}.Observe(setups), policy)
	_, candidate := rule.Trial()
	assert.Equal(t, core.Reject, rule.Decide(scored(0.85, 0), nil).Verdict)
	assert.Equal(t, core.Pass, candidate.Decide(scored(0.85, 0), nil).Verdict)
	assert.Equal(t, second.Hash, candidate.Decide(scored(0.85, 0), nil).Model)
}
