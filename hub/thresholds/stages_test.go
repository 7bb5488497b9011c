package thresholds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

func TestAChangeGoesToAGroupOnlyAfterItsFirstStationsRunIt(t *testing.T) {
	ctx, s := t.Context(), stock.Open(t, t.TempDir())
	report := func(station string, change func(*wire.Status)) {
		status := wire.Status{Online: true, Epoch: "e", Rules: map[string]wire.RuleStatus{"crack": {Model: model("a")}}}
		change(&status)
		require.NoError(t, s.NoteStatuses(ctx, []store.Report{{Station: station, Status: status}}))
	}
	stationsOf := func(c store.Change) (names []string) {
		for _, p := range c.Policies {
			names = append(names, p.Station)
		}
		return names
	}
	confirm := func(p store.Policy) {
		report(p.Station, func(status *wire.Status) { status.PolicyVersion, status.PolicySHA256 = p.Version, p.SHA256 })
	}
	for _, name := range []string{"press-2", "press-3", "press-4", "lathe"} {
		report(name, func(*wire.Status) {})
	}
	report("press-1", func(status *wire.Status) { status.Online = false })
	report("press-5", func(status *wire.Status) { status.Rules["crack"] = wire.RuleStatus{Model: model("b")} })
	_, err := SetGroup(ctx, s, store.Group{Name: "presses", Stations: []string{"press-*", "prss-9"}}, "ada")
	require.ErrorContains(t, err, "prss-9")
	group, err := SetGroup(ctx, s, store.Group{Name: "presses", Stations: []string{"press-*", "press-1"}}, "ada")
	require.NoError(t, err)
	require.Len(t, group.Stations, 5)

	request := Request{Stations: []string{"press-4"}, Group: "presses", First: 2, Rule: "crack", Reason: "why"}
	begin := func(at core.Score) store.Change {
		request.Policy = decide.RulePolicy{Model: model("a"), Thresholds: &decide.Thresholds{ReviewAt: at, RejectAt: 1}}
		first, err := Push(ctx, s, request, "ada")
		require.NoError(t, err)
		return first
	}
	hindered := func(first store.Change, why string) {
		t.Helper()
		_, err := PushRest(ctx, s, first.ID, "ada")
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, why)
	}
	first := begin(0.1)
	assert.Equal(t, []string{"press-2", "press-4"}, stationsOf(first), "the named one, and then one that is online")
	assert.Contains(t, first.Summary, "leaving out 1 station")
	confirm(first.Policies[0])
	hindered(first, "press-4 has yet to confirm")
	report("press-4", func(status *wire.Status) { status.Refused = &wire.PolicyRefusal{SHA256: first.Policies[1].SHA256} })
	hindered(first, "press-4 refused")

	first = begin(0.2)
	confirm(first.Policies[0])
	confirm(first.Policies[1])
	_, err = RollBack(ctx, s, first.ID, "too strict", "ada")
	require.NoError(t, err)
	hindered(first, "rolled back")

	first = begin(0.3)
	confirm(first.Policies[0])
	confirm(first.Policies[1])
	rest, err := PushRest(ctx, s, first.ID, "ada")
	require.NoError(t, err)
	assert.Equal(t, []string{"press-1", "press-3"}, stationsOf(rest))
	assert.Contains(t, rest.Policies[0].Body, `"review_at":0.3`)
	hindered(first, "no stations left")
	_, err = s.Push(ctx, store.Change{Follows: first.ID}, nil, nil)
	assert.ErrorContains(t, err, "already", "also for a second request that passed the check")
	undone, err := RollBack(ctx, s, rest.ID, "too strict", "ada")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"press-1", "press-2", "press-3", "press-4"}, stationsOf(undone))
}
