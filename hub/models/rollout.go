package models

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"andon/decide"
	"andon/hub/push"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
)

// Rollout is a model on its way to stations, and then the change of policy that puts it to use.
type Rollout struct {
	Job
	Rule    string         `json:"rule"`
	Model   core.ModelHash `json:"model"`
	Summary string         `json:"summary"`
	Targets []Target       `json:"stations"`
	// Change is the id of that change, which has the stations' answers and can be rolled back.
	Change string `json:"change,omitempty"`
}

func (r *Rollout) job() *Job { return &r.Job }

// Target is one station of a rollout. Error says why it did not get the model, and was left as it was.
type Target struct {
	Station string `json:"station"`
	Error   string `json:"error,omitempty"`
}

// Order asks for a candidate to replace its rule's model.
type Order struct {
	Stations []string `json:"stations"`
	Reason   string   `json:"reason"`
	// Anyway is needed for a candidate that is not recommended, or was compared with another model than a station runs.
	Anyway bool `json:"anyway,omitempty"`
	thresholds.Consent
}

// Rollout finds one.
func (w *Workshop) Rollout(ctx context.Context, id string) (Rollout, error) {
	return w.rollouts.find(ctx, id)
}

// Rollouts lists the latest, the newest first.
func (w *Workshop) Rollouts(ctx context.Context) ([]Rollout, error) {
	return w.rollouts.list(ctx)
}

// CancelRollout stops one within a second or so, unless its change has been made by then.
func (w *Workshop) CancelRollout(ctx context.Context, id string) (Rollout, error) {
	return w.rollouts.cancel(ctx, id)
}

// Policy is the candidate with the thresholds that were chosen for it.
func (c Candidate) Policy() (decide.RulePolicy, error) {
	if c.Comparison == nil || c.Comparison.Policy == nil {
		return decide.RulePolicy{}, core.Invalidf("the candidate has no thresholds; label more frames, and compare it again")
	}
	return *c.Comparison.Policy, nil
}

// RollOut returns while the model is being sent.
func (w *Workshop) RollOut(ctx context.Context, candidate string, order Order, by string) (Rollout, error) {
	c, err := w.Candidate(ctx, candidate)
	if err != nil {
		return Rollout{}, err
	}
	policy, err := c.Policy()
	if err != nil {
		return Rollout{}, err
	}
	note, err := order.CheckLines(ctx, w.Store, order.Stations, c.Rule, policy)
	if err != nil {
		return Rollout{}, err
	}
	change := store.Change{Kind: store.ModelChange, Author: by, Rule: c.Rule, Summary: "Switched to model " + c.Model.Short() + note, Reason: order.Reason}
	if !c.Comparison.Recommended {
		if change.Summary += ", which was not recommended"; !order.Anyway {
			return Rollout{}, core.Invalidf(`the candidate is not recommended; try it in shadow, or roll it out with "anyway"`)
		}
	}
	edit := func(station store.Station, old decide.RulePolicy) (decide.RulePolicy, error) {
		running := station.Status.Rules[c.Rule]
		if old.Trial != nil {
			return old, core.Invalidf("station %s is in trial %s; promote that or roll it back first", station.Name, old.Trial.Name)
		} else if !order.Anyway && running.Model != c.Comparison.Against && running.Model != c.Model {
			return old, core.Invalidf(`station %s runs another model than the candidate was compared with; compare it again, or roll it out with "anyway"`, station.Name)
		}
		return thresholds.WithModel(running, old, policy), nil
	}
	return w.Send(ctx, Dispatch{Change: change, Model: c.Model, Stations: order.Stations, Edit: edit})
}

// Dispatch is a change of policy that needs a model on the stations first.
type Dispatch struct {
	Change   store.Change
	Model    core.ModelHash
	Stations []string
	Edit     thresholds.Edit
	// Then, unless nil, is called once the change has been made.
	Then func(context.Context) error
}

// Send stages a model on the stations that lack it, in the background, and then makes a change on
// those that have it. What Edit refuses at the outset is refused at once.
func (w *Workshop) Send(ctx context.Context, d Dispatch) (Rollout, error) {
	change := d.Change
	if len(d.Stations) == 0 {
		return Rollout{}, core.Invalidf("choose at least one station")
	} else if err := thresholds.CheckReason(change.Reason); err != nil {
		return Rollout{}, err
	}
	r := Rollout{Job: newJob(change.Author), Rule: change.Rule, Model: d.Model, Summary: change.Summary}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(d.Stations))) {
		station, old, err := thresholds.Wanted(ctx, w.Store, store.RuleRef{Station: name, Rule: change.Rule})
		if err == nil {
			_, err = d.Edit(station, old)
		}
		if err != nil {
			return Rollout{}, err
		}
		r.Targets = append(r.Targets, Target{Station: name})
	}
	return w.rollouts.start(ctx, r, func(ctx context.Context, r *Rollout, report func(Progress)) error {
		ready := w.stageAll(ctx, r, report)
		if len(ready) == 0 || ctx.Err() != nil {
			return errors.New("no station took the model, so nothing has changed")
		}
		made, err := thresholds.Apply(ctx, w.Store, change, ready, d.Edit)
		if err != nil {
			return err
		} else if r.Change = made.ID; d.Then == nil {
			return nil
		}
		return d.Then(context.WithoutCancel(ctx))
	})
}

func (w *Workshop) stageAll(ctx context.Context, r *Rollout, report func(Progress)) (ready []string) {
	var (
		sending errgroup.Group
		done    atomic.Int32
		bundle  = sync.OnceValues(func() ([]byte, error) { return w.Store.Model(ctx, r.Model) })
	)
	sending.SetLimit(8)
	report(Progress{Stage: "sending", Done: 0, Total: len(r.Targets)})
	for i := range r.Targets {
		sending.Go(func() error {
			if err := w.stage(ctx, store.RuleRef{Station: r.Targets[i].Station, Rule: r.Rule}, r.Model, bundle); err != nil {
				r.Targets[i].Error = err.Error()
			}
			report(Progress{Stage: "sending", Done: int(done.Add(1)), Total: len(r.Targets)})
			return nil
		})
	}
	_ = sending.Wait() // each target has its own error
	for _, target := range r.Targets {
		if target.Error == "" {
			ready = append(ready, target.Station)
		}
	}
	return ready
}

// stage returns once the hub has the station's own word that it has the model, on which policies are drafted.
func (w *Workshop) stage(ctx context.Context, rule store.RuleRef, model core.ModelHash, bundle func() ([]byte, error)) error {
	const patience = time.Minute
	station, err := w.Store.Station(ctx, rule.Station)
	switch {
	case err != nil || thresholds.Has(station.Status, rule.Rule, model):
		return err
	case !station.Online:
		return errors.New("the station is offline; send the model again when it is back")
	}
	transfer := push.Transfer{Broker: w.Broker, Station: rule.Station, Rule: rule.Rule, Model: model, Patience: patience}
	if transfer.Bundle, err = bundle(); err != nil {
		return err
	}
	if _, err := transfer.Stage(ctx); err != nil {
		return err
	}
	for giveUp := time.Now().Add(patience); time.Now().Before(giveUp) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if station, err = w.Store.Station(ctx, rule.Station); err != nil || thresholds.Has(station.Status, rule.Rule, model) {
			return err
		}
	}
	return errors.New("the station took the model, but its status does not list it; send it again")
}
