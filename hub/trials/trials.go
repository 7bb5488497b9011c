// Package trials tries a model or thresholds on the line, in shadow or A/B, and says what they save.
package trials

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
)

// Desk starts trials, reports on them, and ends them.
type Desk struct{ *models.Workshop }

func (d Desk) trials() store.Jobs[Trial] { return store.Jobs[Trial]{Store: d.Store, Kind: "trial"} }

// Plan asks for a trial: of a Candidate with its own thresholds, or of Thresholds for the running model.
type Plan struct {
	Rule       string             `json:"rule"`
	Stations   []string           `json:"stations"`
	Candidate  string             `json:"candidate,omitempty"`
	Thresholds *decide.Thresholds `json:"thresholds,omitempty"`
	Mode       decide.TrialMode   `json:"mode"`
	Share      float64            `json:"share,omitempty"`
	// Controls are the stations that a trial by station is compared with.
	Controls     []string `json:"controls,omitempty"`
	MaxAlarmRate float64  `json:"max_alarm_rate,omitempty"`
	Reason       string   `json:"reason"`
	thresholds.Consent
}

// Trial is a plan that was started. Its stations know it by its ID.
type Trial struct {
	ID string `json:"id"`
	Plan
	Policy decide.RulePolicy `json:"policy"`
	// Against is the model that its stations ran.
	Against core.ModelHash `json:"against"`
	Author  string         `json:"by"`
	Started time.Time      `json:"started"`
	Ended   time.Time      `json:"ended,omitzero"`
	Rollout string         `json:"rollout"` // the one that starts it
}

// Start returns while the model is being sent.
func (d Desk) Start(ctx context.Context, plan Plan, by string) (t Trial, err error) {
	plan.Stations, plan.Controls = slices.Compact(slices.Sorted(slices.Values(plan.Stations))), slices.Compact(slices.Sorted(slices.Values(plan.Controls)))
	t = Trial{ID: "trial-" + strings.ToLower(rand.Text()[:6]), Plan: plan, Author: by, Started: time.Now().UTC()}
	if t.Against, err = d.baseline(ctx, plan); err != nil {
		return t, err
	}
	if t.Policy, err = d.policy(ctx, plan, t.Against); err != nil {
		return t, err
	}
	if plan.Mode != decide.InShadow { // its one pair of thresholds will decide parts of every kind
		if _, err := plan.CheckLines(ctx, d.Store, plan.Stations, plan.Rule, t.Policy); err != nil {
			return t, err
		}
	}
	tried := &decide.Trial{Name: t.ID, Mode: plan.Mode, Share: plan.Share, MaxAlarmRate: plan.MaxAlarmRate, Candidate: t.Policy}
	if err := new(decide.RulePolicy).UnmarshalJSON(wire.Encode(decide.RulePolicy{Trial: tried})); err != nil {
		return t, core.Invalid(err)
	}
	change := store.Change{Kind: store.TrialChange, Author: by, Rule: plan.Rule, Summary: fmt.Sprintf("Started %s, mode %s", t.ID, plan.Mode), Reason: plan.Reason}
	edit := func(station store.Station, old decide.RulePolicy) (decide.RulePolicy, error) {
		err := free(station, old, "")
		old.Trial = tried
		return old, err
	}
	rollout, err := d.Send(ctx, models.Dispatch{Change: change, Model: t.Policy.Model, Stations: plan.Stations, Edit: edit})
	if t.Rollout = rollout.ID; err != nil {
		return t, err
	}
	return t, d.trials().Save(context.WithoutCancel(ctx), t.ID, t)
}

// free refuses a station that is in another trial than the one named.
func free(station store.Station, rule decide.RulePolicy, of string) error {
	if other := thresholds.TrialOf(rule); other != "" && other != of {
		return core.Invalidf("station %s is in %s; promote that or roll it back first", station.Name, other)
	}
	return nil
}

// baseline is the one model that all stations of a plan run.
func (d Desk) baseline(ctx context.Context, plan Plan) (model core.ModelHash, err error) {
	switch {
	case len(plan.Stations) == 0:
		return "", core.Invalidf("choose at least one station")
	case plan.Mode != decide.ByStation && len(plan.Controls) > 0:
		return "", core.Invalidf("only a trial by station has controls")
	case plan.Mode == decide.ByStation && min(len(plan.Stations), len(plan.Controls)) < leastStations:
		return "", core.Invalidf("a trial by station needs %d stations and %d controls, or it cannot tell the candidate from a station's own ways; with fewer, try it by lot", leastStations, leastStations)
	case slices.ContainsFunc(plan.Controls, func(name string) bool { return slices.Contains(plan.Stations, name) }):
		return "", core.Invalidf("a station cannot be its own control")
	}
	for i, name := range slices.Concat(plan.Stations, plan.Controls) {
		station, rule, err := thresholds.Wanted(ctx, d.Store, store.RuleRef{Station: name, Rule: plan.Rule})
		if err = cmp.Or(err, free(station, rule, "")); err != nil {
			return "", err
		}
		if running := station.Status.Rules[plan.Rule].Model; i == 0 {
			model = running
		} else if running != model {
			return "", core.Invalidf("stations %s and %s run different models, so there is no one thing to compare with", plan.Stations[0], name)
		}
	}
	return model, nil
}

func (d Desk) policy(ctx context.Context, plan Plan, running core.ModelHash) (decide.RulePolicy, error) {
	switch {
	case (plan.Candidate == "") == (plan.Thresholds == nil):
		return decide.RulePolicy{}, core.Invalidf("a trial is of a candidate or of thresholds; give one of them")
	case plan.Thresholds != nil:
		return decide.RulePolicy{Model: running, Thresholds: plan.Thresholds}, nil
	}
	candidate, err := d.Candidate(ctx, plan.Candidate)
	if err != nil {
		return decide.RulePolicy{}, err
	} else if candidate.Rule != plan.Rule {
		return decide.RulePolicy{}, core.Invalidf("the candidate is for rule %q", candidate.Rule)
	}
	return candidate.Policy()
}

// List has the latest trials, the newest first.
func (d Desk) List(ctx context.Context) ([]Trial, error) {
	kept, err := d.trials().Newest(ctx)
	list := make([]Trial, len(kept))
	for i := range kept {
		list[i] = kept[i].Job
	}
	return list, err
}

// Promotion asks for a trial's candidate to become the rule's own.
type Promotion struct {
	Reason string `json:"reason"`
	// Anyway is needed unless the report recommends that.
	Anyway bool `json:"anyway"`
	thresholds.Consent
}

// Promote does that on the trial's stations and its controls.
func (d Desk) Promote(ctx context.Context, id string, p Promotion, by string) (models.Rollout, error) {
	r, err := d.Report(ctx, id)
	if err != nil {
		return models.Rollout{}, err
	} else if len(r.active()) == 0 {
		return models.Rollout{}, errNotRunning
	}
	stations := slices.Concat(r.active(), r.Controls)
	note, err := p.CheckLines(ctx, d.Store, stations, r.Rule, r.Policy)
	if err != nil {
		return models.Rollout{}, err
	}
	change := store.Change{Kind: store.ModelChange, Author: by, Rule: r.Rule, Summary: "Promoted the candidate of " + id + note, Reason: p.Reason}
	if !r.Recommended {
		if change.Summary += ", which was not recommended"; !p.Anyway {
			return models.Rollout{}, core.Invalidf(`the trial does not show that the candidate is better; let it run, or promote it with "anyway"`)
		}
	}
	return d.Send(ctx, models.Dispatch{
		Change: change, Model: r.Policy.Model, Stations: stations,
		Edit: func(station store.Station, old decide.RulePolicy) (decide.RulePolicy, error) {
			return thresholds.WithModel(station.Status.Rules[r.Rule], old, r.Policy), free(station, old, id)
		},
		Then: func(ctx context.Context) error { return d.end(ctx, r.Trial, time.Now()) },
	})
}

var errNotRunning = core.Invalidf("the trial is not running on any station; while its model is on the way, its rollout can be cancelled")

// RollBack ends a trial, and leaves the rule as it is otherwise.
func (d Desk) RollBack(ctx context.Context, id, reason, by string) (store.Change, error) {
	r, err := d.Report(ctx, id)
	if err != nil {
		return store.Change{}, err
	} else if len(r.active()) == 0 {
		return store.Change{}, errNotRunning
	}
	change := store.Change{Kind: store.TrialChange, Author: by, Rule: r.Rule, Summary: "Ended " + id, Reason: reason}
	change, err = thresholds.Apply(ctx, d.Store, change, r.active(), func(station store.Station, old decide.RulePolicy) (decide.RulePolicy, error) {
		err := free(station, old, id)
		old.Trial = nil
		return old, err
	})
	if err != nil {
		return change, err
	}
	return change, d.end(ctx, r.Trial, change.Time.Time)
}

// RollBackChange is thresholds.RollBack, which ends a trial if the change is the one that started it.
func (d Desk) RollBackChange(ctx context.Context, id, reason, by string) (store.Change, error) {
	change, err := thresholds.RollBack(ctx, d.Store, id, reason, by)
	if err != nil {
		return change, err
	}
	ctx = context.WithoutCancel(ctx) // the change has been made
	undone, err := d.Store.Change(ctx, id)
	if err != nil || undone.Kind != store.TrialChange {
		return change, err
	}
	_, after, err := thresholds.Shares(undone.Policies[0], undone.Rule)
	if err != nil || after.Trial == nil {
		return change, err
	}
	r, err := d.Report(ctx, after.Trial.Name)
	if err != nil || len(r.active()) > 0 || !r.Ended.IsZero() {
		return change, err
	}
	return change, d.end(ctx, r.Trial, change.Time.Time)
}

func (d Desk) end(ctx context.Context, t Trial, at time.Time) error {
	t.Ended = at.UTC()
	return d.trials().Save(context.WithoutCancel(ctx), t.ID, t)
}
