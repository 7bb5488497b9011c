package thresholds

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

func model(digit string) core.ModelHash { return core.ModelHash("sha256:" + strings.Repeat(digit, 64)) }

// played is a station that says what the test tells it to.
type played struct {
	*testing.T
	store  *store.Store
	status wire.Status
}

func play(t *testing.T) *played {
	p := &played{t, stock.Open(t, t.TempDir()), wire.Status{Online: true, Epoch: "e", Rules: map[string]wire.RuleStatus{
		"crack": {Model: model("a"), SKUModels: []wire.SKUModel{{Model: model("b")}}}, "dent": {Model: model("c")},
	}}}
	p.report()
	return p
}

func (p *played) report() {
	p.status.Time = time.Now()
	require.NoError(p, p.store.NoteStatuses(p.Context(), []store.Report{{Station: "s", Status: p.status}}))
}

func (p *played) try(rule string, of core.ModelHash, at core.Score) (store.Change, error) {
	return Push(p.Context(), p.store, Request{Stations: []string{"s"}, Rule: rule, Policy: decide.RulePolicy{Model: of, Thresholds: &decide.Thresholds{ReviewAt: at, RejectAt: 1}}, Reason: "why"}, "ada")
}

func (p *played) push(rule string, of core.ModelHash, at core.Score) store.Change {
	change, err := p.try(rule, of, at)
	require.NoError(p, err)
	return change
}

func (p *played) accept(c store.Change) {
	p.status.PolicyVersion, p.status.PolicySHA256, p.status.Refused = c.Policies[0].Version, c.Policies[0].SHA256, nil
	p.report()
}

// wanted returns the state of the policy that the hub would send, and its review_at for each model.
func (p *played) wanted() (store.PolicyState, map[core.ModelHash]core.Score) {
	wanted, err := p.store.Wanted(p.Context(), "s")
	if require.NoError(p, err); wanted == nil {
		return "", nil
	}
	policy, err := decide.ParsePolicy([]byte(wanted.Body))
	require.NoError(p, err)
	lines := map[core.ModelHash]core.Score{}
	for _, rule := range policy.Rules {
		for _, line := range rule.Lines() {
			lines[line.Model] = line.ReviewAt
		}
	}
	return wanted.State, lines
}

func TestAChangeTouchesOnlyItsRuleAndModel(t *testing.T) {
	p := play(t)
	p.push("crack", model("a"), 0.1)
	p.push("crack", model("b"), 0.2)
	third := p.push("crack", model("a"), 0.3)
	p.push("dent", model("c"), 0.4)
	_, lines := p.wanted()
	assert.Equal(t, map[core.ModelHash]core.Score{model("a"): 0.3, model("b"): 0.2, model("c"): 0.4}, lines)

	back, err := RollBack(t.Context(), p.store, third.ID, "why", "ada")
	require.NoError(t, err)
	assert.EqualValues(t, 5, back.Policies[0].Version)
	_, lines = p.wanted()
	assert.Equal(t, map[core.ModelHash]core.Score{model("a"): 0.1, model("b"): 0.2, model("c"): 0.4}, lines)

	p.status.Rules["crack"] = wire.RuleStatus{Model: model("d")}
	p.report()
	_, err = p.try("crack", model("a"), 0.5)
	assert.ErrorContains(t, err, "do not carry over")
	_, err = RollBack(t.Context(), p.store, third.ID, "why", "ada")
	assert.ErrorContains(t, err, "no longer runs")
	p.push("dent", model("c"), 0.6)
	_, lines = p.wanted()
	assert.Equal(t, map[core.ModelHash]core.Score{model("c"): 0.6}, lines, "thresholds for a model that is gone would have it refused")
}

func TestWhatTheHubSendsAgain(t *testing.T) {
	p := play(t)
	first := p.push("dent", model("c"), 0.1)
	p.accept(first)
	p.status.Refused = &wire.PolicyRefusal{SHA256: p.push("dent", model("c"), 0.2).Policies[0].SHA256, Reason: "out of bounds"}
	p.report()
	state, lines := p.wanted()
	assert.Equal(t, store.PolicyInForce, state)
	assert.EqualValues(t, 0.1, lines[model("c")], "after a refusal, the one before")

	p.status.Epoch, p.status.PolicyVersion, p.status.PolicySHA256 = "a new disk", 0, ""
	p.report()
	state, _ = p.wanted()
	assert.Equal(t, store.PolicyWaiting, state)

	p.accept(first)
	p.status.PolicyVersion, p.status.PolicySHA256 = 0, ""
	p.report()
	state, _ = p.wanted()
	assert.Empty(t, state, "a reset at the station stands")
	changes, err := p.store.Changes(t.Context(), store.Latest, 9)
	require.NoError(t, err)
	assert.Equal(t, "Station s took back policy 1 on site", changes[0].Summary)
	assert.Len(t, changes, 3, "a new disk is no change")
}

func TestAPolicyThatTheHubHasNotSeenIsNotUndone(t *testing.T) {
	p := play(t)
	p.status.PolicyVersion, p.status.PolicySHA256, p.status.Rules["dent"] = 9, "unseen", wire.RuleStatus{Model: model("c"), PolicyVersion: 9}
	p.report()
	_, err := p.try("crack", model("a"), 0.5)
	assert.ErrorContains(t, err, "never seen")
	assert.EqualValues(t, 10, p.push("dent", model("c"), 0.5).Policies[0].Version)
}

func TestARollbackNeverTakesALaterChangeWithIt(t *testing.T) {
	p := play(t)
	p.push("dent", model("c"), 0.6)
	second, third := p.push("dent", model("c"), 0.5), p.push("dent", model("c"), 0.3)
	_, err := RollBack(t.Context(), p.store, second.ID, "why", "ada")
	assert.ErrorContains(t, err, "roll the later change back first")
	for _, change := range []store.Change{third, second} {
		_, err = RollBack(t.Context(), p.store, change.ID, "why", "ada")
		require.NoError(t, err)
	}
	_, lines := p.wanted()
	assert.EqualValues(t, 0.6, lines[model("c")])
}

func TestFurtherLinesEndOnlyWithConsent(t *testing.T) {
	p := play(t)
	p.status.Rules["dent"] = wire.RuleStatus{Model: model("c"), FurtherLines: 1}
	p.report()
	_, err := p.try("dent", model("c"), 0.3)
	assert.ErrorContains(t, err, "has 1 line for single", "the config's")

	pair := decide.Thresholds{ReviewAt: 0.1, RejectAt: 0.2}
	request := Request{Stations: []string{"s"}, Rule: "dent", Reason: "why", EndLines: true,
		Policy: decide.RulePolicy{Model: model("c"), Thresholds: &pair, When: []decide.Line{{Context: core.Context{core.SKU: "SAFETY"}, Thresholds: pair}}}}
	change, err := Push(t.Context(), p.store, request, "ada")
	require.NoError(t, err)
	assert.Contains(t, change.Summary, "ending lines")
	_, err = p.try("dent", model("c"), 0.3)
	assert.ErrorContains(t, err, "has 1 line for single", "the pushed one")

	request.EndLines = false
	_, err = Push(t.Context(), p.store, request, "ada")
	assert.NoError(t, err, "the line is given anew")
}
