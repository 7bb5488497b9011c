package store

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/estimate"
	"andon/hub/ingest"
	"andon/internal/core"
)

const someModel core.ModelHash = "sha256:ab"

// fill writes a little of everything, in every way that there is.
func fill(t *testing.T, s *Store) {
	ctx, ok := t.Context(), func(err error) { t.Helper(); require.NoError(t, err) }
	part := func(id string, verdict core.Verdict, reason core.SampleReason, seq uint64) wire.Inspection {
		i := inspected(id, verdict, reason)
		i.Epoch, i.Seq, i.Model, i.Class = "e", seq, someModel, "crack"
		i.Context = core.Context{core.Part: "P" + id, core.Lot: "L7", core.SKU: "Ä-100", core.Shift: "night"}
		return i
	}
	inTrial := part("waiting", core.Review, core.ForReview, 3)
	inTrial.Trial = &wire.TrialArm{Name: "t", Candidate: true}
	keepFramed(t, s, part("escape", core.Pass, core.ForAudit, 1), part("alarm", core.Reject, core.ForAudit, 2), inTrial)
	ok(s.Keep(ctx, []ingest.Delivery{
		delivery(wire.Loss{ID: "loss", Kind: wire.LossKind, Time: noon, Epoch: "e", Seq: 9, Ranges: [][2]uint64{{4, 6}}}),
		delivery(wire.Shadow{ID: "shadow", Kind: wire.ShadowKind, Time: noon, Inspection: "escape", Trial: "t", Verdict: core.Reject, Disagrees: true}),
		delivery(wire.Finding{ID: "finding", Kind: wire.FindingKind, Time: noon.Add(time.Minute), Then: "alarm", Now: "gone"}),
	}))
	give(t, s, "escape", FromQueue, core.Defect)
	must(s.AddLabels(ctx, []Label{{Station: "s", Inspection: "alarm", Source: FromQueue, Label: core.Good, Author: "ada", Paid: new(8.8)}}))
	must(s.Claim(ctx, "holder", RuleRef{}, 1))
	ok(s.Pull(ctx, []Ref{{"s", "gone"}}))
	ok(s.NoteStatuses(ctx, []Report{{Station: "s", Online: true, Epoch: "e"}}))
	ok(s.PresumeOffline(ctx, func(string) bool { return false }))
	ok(s.NotePolicy(ctx, "s", []byte(`{"version": 1, "rules": {}}`), decide.Policy{Version: 1}))
	must(s.Push(ctx, Change{Kind: PushChange, Remainder: &Remainder{Stations: []string{"later"}, Policy: decide.RulePolicy{Thresholds: &decide.Thresholds{ReviewAt: 0.4, RejectAt: 0.8}}}}, []string{"s"}, func(Station, *Policy, int64) (Policy, error) {
		return Policy{Body: `{"version": 2, "rules": {}}`}, nil
	}))
	ok(s.SetCosts(ctx, RuleRef{"s", "crack"}, estimate.Costs{}, Change{Kind: CostsChange}))
	ok(s.SetGroup(ctx, Group{"presses", []string{"s"}}, Change{Kind: GroupChange}))
	for _, key := range []string{"ada", "gone"} {
		must(s.AddAccount(ctx, Account{Key: key, Name: key}))
		ok(s.AddSecret(ctx, Secret{Hash: key, Kind: "api", Owner: key, Made: At(noon)}))
	}
	ok(s.SetRole(ctx, "ada", "engineer"))
	ok(s.SetPassword(ctx, "ada", "a hash"))
	ok(s.RevokeSecret(ctx, "ada", At(noon)))
	ok(s.DeleteAccount(ctx, "gone"))
	must(s.DeleteSecrets(ctx, "api", "gone"))
	must(s.DeleteSecret(ctx, "gone"))
	ok(s.KeepModel(ctx, someModel, []byte("a bundle")))
	must(s.NoteSignOff(ctx, someModel, []Ref{{"s", "escape"}}))
	jobs := Jobs[string]{s, "job"}
	must(jobs.Begin(ctx, "1", "begun", "waiting", time.Now()))
	must(jobs.Beat(ctx, "1", Progress{"working", 1, 2}))
	ok(jobs.Cancel(ctx, "1"))
	ok(jobs.Save(ctx, "1", "done"))
}

// requireFilled reads it back, in every way that there is. Stores of earlier formats must pass it too.
func requireFilled(t *testing.T, s *Store) {
	ctx, rule, escape, waiting := t.Context(), RuleRef{"s", "crack"}, Ref{"s", "escape"}, Ref{"s", "waiting"}
	f := Filter{From: noon.Add(-day), To: noon.Add(2 * day), Station: "s", Rule: "crack", Model: someModel, SKU: "Ä-100", Shift: "night", Lot: "L7"}
	assert.Equal(t, "Pescape", must(s.Record(ctx, escape)).Context[core.Part])
	_, picture, err := s.Picture(ctx, escape)
	require.NoError(t, err)
	assert.Equal(t, "a picture", string(picture))
	assert.Equal(t, "ada", must(s.Labels(ctx, escape))[0].Author)
	assert.Len(t, must(s.Search(ctx, f, ByTime, 0, 9)), 3)
	assert.Len(t, must(s.Search(ctx, Filter{Lot: "L7", Flagged: true}, ByScore, 0, 9)), 2)
	assert.EqualValues(t, 2, must(s.Count(ctx, Filter{Overridden: true})))
	assert.EqualValues(t, 1, must(s.Count(ctx, Filter{Part: "Palarm"})))
	assert.Len(t, must(s.Cells(ctx, f))[rule], 3)
	assert.Len(t, must(s.CellsWithin(ctx, Filter{From: noon.Add(time.Minute), To: noon.Add(time.Hour), Station: "s", Rule: "crack"})), 6)
	assert.Equal(t, []Step{{rule, At(noon), 3, 2}}, must(s.Steps(ctx, f, time.Hour)))
	assert.Equal(t, Choices{[]string{"Ä-100"}, []string{"night"}}, must(s.Choices(ctx, f)))
	assert.Len(t, must(s.Labelled(ctx, f)), 2)
	assert.EqualValues(t, 3, must(s.ScoresBetween(ctx, f, 0.5, decide.Never)))
	assert.InDelta(t, 8.8, must(s.FalseAlarms(ctx, f))[rule][0].Paid, 0)
	assert.Len(t, must(s.LabelledFrames(ctx, f, 9)), 2)
	assert.Len(t, must(s.EverLabelled(ctx)), 2)
	assert.Equal(t, []LabelledRule{{"s", "crack", 1, 1}}, must(s.LabelledRules(ctx)))
	assert.Equal(t, []string{"crack"}, must(s.Classes(ctx, rule)))
	assert.Equal(t, []string{"crack"}, must(s.AllClasses(ctx)))
	assert.Equal(t, []Waiting{{rule, 1, 0}}, must(s.Waiting(ctx)))
	assert.True(t, must(s.Holds(ctx, "holder", waiting)))
	assert.Equal(t, &Ref{"s", "alarm"}, must(s.KnownGood(ctx, must(s.Inspection(ctx, escape)))))
	assert.Zero(t, must(s.SimulatedUntil(ctx)))
	assert.Equal(t, []Ledger{{"s", "e", 4, 3, 2}}, must(s.Ledgers(ctx)))
	assert.Len(t, must(s.Events(ctx, f, "", 9)), 2)
	then, now, err := s.Evidence(ctx, "s", "finding")
	assert.Equal(t, []any{"alarm", "", nil}, []any{then, now, err})
	assert.Len(t, must(s.TrialCounts(ctx, "t")), 2)
	assert.Len(t, must(s.TrialDraws(ctx, "t")), 2)
	requireAdministered(ctx, t, s)
}

func requireAdministered(ctx context.Context, t *testing.T, s *Store) {
	assert.Equal(t, wire.PullFrame, must(s.Commands(ctx, Ref{"s", "gone"}))[0].Type)
	assert.Equal(t, "e", must(s.Stations(ctx))[0].Status.Epoch)
	assert.EqualValues(t, 2, must(s.AllWanted(ctx))[0].Version)
	changes := must(s.Changes(ctx, Latest, 9))
	require.Len(t, changes, 4)
	assert.Equal(t, []string{"later"}, must(s.Change(ctx, changes[2].ID)).Remainder.Stations)
	assert.Contains(t, must(s.Costs(ctx)), RuleRef{"s", "crack"})
	assert.Equal(t, []Group{{"presses", []string{"s"}}}, must(s.Groups(ctx)))
	assert.Equal(t, []Account{{"ada", "ada", "engineer", "a hash"}}, must(s.Accounts(ctx)))
	assert.Equal(t, "engineer", must(s.Account(ctx, "ada")).Role)
	assert.Equal(t, At(noon), must(s.Secret(ctx, "ada")).Revoked)
	assert.Len(t, must(s.Secrets(ctx, "api", "")), 1)
	assert.Equal(t, "a bundle", string(must(s.Model(ctx, someModel))))
	assert.Equal(t, []KeptJob[string]{{Job: "done"}}, must(Jobs[string]{s, "job"}.Newest(ctx)))
	assert.Equal(t, map[core.ModelHash]int{someModel: 1}, must(s.NoteSignOff(ctx, "another", []Ref{{"s", "escape"}})))
}

func TestEveryQueryRuns(t *testing.T) {
	t.Parallel()
	s := opened(t)
	fill(t, s)
	requireFilled(t, s)
}
