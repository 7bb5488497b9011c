package trials

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"andon/decide"
	"andon/decide/tune/interval"
	"andon/hub/estimate"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// Standing is what has become of a trial on one station.
type Standing string

// The standings.
const (
	Waiting Standing = "waiting" // for its model or its policy
	Running Standing = "running"
	Stopped Standing = "stopped" // by its guard
	Absent  Standing = "absent"  // it has ended, or never began
)

// Site is one of a trial's stations.
type Site struct {
	Station  string   `json:"station"`
	Standing Standing `json:"standing"`
	Because  string   `json:"because,omitempty"`

	inPolicy bool
}

// Result is what a trial's labels show. Saving is nil while Lack says why there is no figure.
type Result struct {
	Saving *interval.Estimate `json:"saving_per_1000"`
	Lack   string             `json:"no_figure_because,omitempty"`
	Shadow *Shadow            `json:"shadow,omitempty"`
	// Arms are those of an A/B trial: the rule's own, then the candidate's.
	Arms []Arm `json:"arms,omitempty"`
}

// Report is a trial as it stands.
type Report struct {
	Trial
	Sites []Site `json:"sites"`
	// Open is true while it is in, or on its way into, any station's policy.
	Open bool `json:"open"`
	Result
	Currency    string           `json:"currency,omitempty"`
	Finding     estimate.Finding `json:"finding"`
	Recommended bool             `json:"recommended"`
	Summary     string           `json:"summary"`
	Warnings    []string         `json:"warnings,omitempty"`
}

func (r Report) active() (stations []string) {
	for _, site := range r.Sites {
		if site.inPolicy {
			stations = append(stations, site.Station)
		}
	}
	return stations
}

const week = 7 * 24 * time.Hour

// Report prices a trial at the costs of the first of its stations that has any.
func (d Desk) Report(ctx context.Context, id string) (r Report, err error) {
	kept, err := d.trials().Find(ctx, id)
	if r.Trial = kept.Job; err != nil {
		return r, err
	}
	rollout, err := d.Rollout(ctx, r.Rollout)
	if err != nil {
		return r, err
	}
	for _, target := range rollout.Targets {
		site, err := d.site(ctx, r.Trial, rollout, target)
		if r.Sites = append(r.Sites, site); err != nil {
			return r, err
		}
	}
	r.Open = len(r.active()) > 0 || rollout.State == models.Working
	if err := errors.Join(d.measure(ctx, &r), d.noteChanges(ctx, &r)); err != nil {
		return r, err
	}
	if r.conclude(); r.Recommended && r.Open && time.Since(r.Started) < week {
		r.Warnings = append(r.Warnings, "It has run for less than a week. It may not have seen every shift and supplier, and some escapes are reported late.")
	}
	return r, nil
}

func (d Desk) site(ctx context.Context, t Trial, rollout models.Rollout, target models.Target) (Site, error) {
	site := Site{Station: target.Station, Standing: Absent, Because: cmp.Or(target.Error, rollout.Error)}
	station, rule, err := thresholds.Wanted(ctx, d.Store, store.RuleRef{Station: site.Station, Rule: t.Rule})
	if errors.Is(err, core.ErrInvalid) {
		site.Because = err.Error()
		return site, nil
	}
	status := station.Status.Rules[t.Rule].Trial
	switch site.inPolicy = thresholds.TrialOf(rule) == t.ID; {
	case status != nil && status.Name == t.ID && status.Stopped:
		site.Standing = Stopped
	case status != nil && status.Name == t.ID:
		site.Standing = Running
	case site.inPolicy || rollout.State == models.Working:
		site.Standing = Waiting
	case err == nil && rollout.Change != "" && site.Because == "":
		var change store.Change
		change, err = d.Store.Change(ctx, rollout.Change)
		if i := slices.IndexFunc(change.Policies, func(p store.Policy) bool { return p.Station == site.Station }); i >= 0 {
			site.Because = change.Policies[i].Refusal
		}
	}
	return site, err
}

func (d Desk) measure(ctx context.Context, r *Report) error {
	all, costsErr := d.Store.Costs(ctx)
	counts, countsErr := d.Store.TrialCounts(ctx, r.ID)
	draws, drawsErr := d.Store.TrialDraws(ctx, r.ID)
	controls, err := d.controls(ctx, r.Trial)
	if err = errors.Join(costsErr, countsErr, drawsErr, err); err != nil {
		return err
	}
	var costs *estimate.Costs
	for _, station := range slices.Concat(r.Stations, r.Controls) {
		costs = cmp.Or(costs, all[store.RuleRef{Station: station, Rule: r.Rule}])
	}
	if costs == nil {
		r.Lack = "The rule has no costs. Enter them under Thresholds."
		return nil
	}
	if r.Currency = costs.Costs.Currency; r.Mode == decide.InShadow {
		r.Result = shadowResult(costs.Costs, counts, draws)
	} else {
		r.Result = splitResult(costs.Costs, r.Mode, slices.Concat(counts, draws, uncounted(draws), controls))
	}
	return nil
}

// uncounted takes the draws out of the counts, which hold them too.
func uncounted(draws []store.TrialCell) []store.TrialCell {
	less := slices.Clone(draws)
	for i := range less {
		less[i].Basis, less[i].N = estimate.Undrawn, -less[i].N
	}
	return less
}

func (d Desk) controls(ctx context.Context, t Trial) (cells []store.TrialCell, err error) {
	for _, station := range t.Controls {
		found, err := d.Store.CellsWithin(ctx, store.Filter{From: t.Started, To: cmp.Or(t.Ended, store.Latest), Station: station, Rule: t.Rule, Model: t.Against})
		if err != nil {
			return nil, err
		}
		for _, cell := range found {
			cells = append(cells, store.TrialCell{Cell: cell, Station: station})
		}
	}
	return cells, nil
}

func (d Desk) noteChanges(ctx context.Context, r *Report) error {
	changes, err := d.Store.Changes(ctx, cmp.Or(r.Ended, store.Latest), 50)
	for _, c := range changes {
		if c.Rule == r.Rule && c.Time.After(r.Started) && c.Kind != store.TrialChange && c.Kind != store.ModelChange && slices.ContainsFunc(c.Policies, r.alteredBy) {
			r.Warnings = append(r.Warnings, "The rule's own thresholds were changed during the trial, on "+pagekit.When(c.Time.Time)+", so the candidate is compared with a mixture.")
		}
	}
	return err
}

// alteredBy reports whether a policy changed what the candidate is compared with. One that only ends a trial does not.
func (t Trial) alteredBy(p store.Policy) bool {
	if !slices.Contains(t.Stations, p.Station) && !slices.Contains(t.Controls, p.Station) {
		return false
	}
	before, after, err := thresholds.Shares(p, t.Rule)
	return err != nil || !thresholds.Same(before, after)
}

func (r *Report) conclude() {
	if r.Finding, r.Summary = estimate.TooLittle, r.Lack; r.Saving != nil {
		r.Finding, r.Summary = estimate.Judge(*r.Saving), "The candidate "+estimate.Words(*r.Saving, r.Currency)+"."
		if r.Shadow != nil && len(r.Shadow.Disagreements) == 0 {
			r.Summary = "The candidate has given every part the rule's own verdict, so it has saved nothing yet."
		} else if r.Finding == estimate.TooLittle {
			r.Summary += " That may be chance: let the trial run, and label the frames in the review queue."
		}
	}
	if i := slices.IndexFunc(r.Sites, func(s Site) bool { return s.Standing == Stopped }); i >= 0 {
		r.Finding = estimate.NotBetter
		r.Summary = "The guard stopped the trial on " + r.Sites[i].Station + ": the candidate flagged over " + pagekit.Percent(r.MaxAlarmRate) + " of its latest parts. The rule's own model and thresholds decide there."
	}
	r.Recommended = r.Finding == estimate.Better
}
