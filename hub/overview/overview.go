// Package overview gathers the figures of every camera and rule, and says what needs attention.
package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"andon/agent/wire"
	"andon/decide/tune/interval"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

// Overview is the state of the plant over a period.
type Overview struct {
	Filter    store.Filter  `json:"filter"`
	Choices   store.Choices `json:"choices"`
	Attention []Attention   `json:"attention"` // the most urgent first
	Rules     []Rule        `json:"rules"`     // by their camera's name
}

// Rule is one rule of one station.
type Rule struct {
	store.RuleRef
	Camera string `json:"camera_name"`
	Online bool   `json:"online"`
	estimate.Counts
	estimate.Figures

	// OverrideRate is over passes and rejects, and FlagRate is the share of all but passes.
	OverrideRate Comparison `json:"override_rate"`
	FlagRate     Comparison `json:"flag_rate"`
	// Steps are hours for a period of up to two days, and otherwise days.
	Steps []store.Step `json:"steps"`

	// Costs are nil until an engineer enters them.
	Costs          *estimate.Costs `json:"costs"`
	FalseAlarmPaid *estimate.Paid  `json:"false_alarm_as_paid"`

	Waiting int64 `json:"waiting_for_review"`
	// Backlog is the number of records that the whole station has yet to deliver.
	Backlog int `json:"station_backlog"`
	// Findings are those that were open in the station's last status.
	Findings []wire.Finding `json:"findings,omitempty"`
	// Running is nil for a rule that its station no longer has.
	Running     *wire.RuleStatus `json:"running"`
	PolicySince time.Time        `json:"policy_since,omitzero"`
}

// Comparison sets a rate against the same rule's in the 30 days before the period, and against its
// siblings' in the period. Siblings have the same id or run the same model. Each is nil without parts.
type Comparison struct {
	Now      *interval.Estimate `json:"now"`
	Past     *interval.Estimate `json:"past"`
	Siblings *interval.Estimate `json:"siblings"`
}

const past = 30 * 24 * time.Hour

// facts are all that is read from the store.
type facts struct {
	now           time.Time
	filter        store.Filter
	cells, before map[store.RuleRef][]estimate.Cell
	disputes      int64 // of any time
	handled       map[store.RuleRef][]estimate.Handling
	costs         map[store.RuleRef]*estimate.Costs
	stations      []store.Station
	steps         []store.Step
	waiting       []store.Waiting
	ledgers       []store.Ledger
	wanted        []store.Policy
	alerts        []store.Event
	losses        []store.Event
	choices       store.Choices
}

// Step is the length of a Rule's Steps.
func Step(f store.Filter, now time.Time) time.Duration {
	if cmp.Or(f.To, now).Sub(f.From) <= 49*time.Hour {
		return time.Hour
	}
	return 24 * time.Hour
}

func gather(ctx context.Context, s *store.Store, f store.Filter, now time.Time) (*facts, error) {
	k := &facts{now: now, filter: f}
	everywhere := f // siblings may be on any station
	everywhere.Station, everywhere.Rule = "", ""
	earlier := f
	earlier.From, earlier.To = f.From.Add(-past), f.From.Truncate(time.Hour)
	var g errgroup.Group
	if !f.From.IsZero() {
		g.Go(func() (err error) { k.before, err = s.Cells(ctx, earlier); return })
	}
	g.Go(func() (err error) { k.cells, err = s.Cells(ctx, everywhere); return })
	g.Go(func() (err error) { k.disputes, err = s.Disputes(ctx, f.Station); return })
	g.Go(func() (err error) { k.handled, err = s.FalseAlarms(ctx, f); return })
	g.Go(func() (err error) { k.costs, err = s.Costs(ctx); return })
	g.Go(func() (err error) { k.stations, err = s.Stations(ctx); return })
	g.Go(func() (err error) { k.steps, err = s.Steps(ctx, f, Step(f, now)); return })
	g.Go(func() (err error) { k.waiting, err = s.Waiting(ctx); return })
	g.Go(func() (err error) { k.ledgers, err = s.Ledgers(ctx); return })
	g.Go(func() (err error) { k.wanted, err = s.AllWanted(ctx); return })
	g.Go(func() (err error) { k.choices, err = s.Choices(ctx, f); return })
	const events = 200
	g.Go(func() (err error) { k.losses, err = s.Events(ctx, f, wire.LossKind, events); return })
	g.Go(func() (err error) {
		k.alerts, err = s.Events(ctx, store.Filter{From: now.Add(-alertLife), Station: f.Station}, wire.AlertKind, events)
		return
	})
	return k, g.Wait()
}

// Of heeds the filter's period, station, rule, SKU, shift and lot.
func Of(ctx context.Context, s *store.Store, f store.Filter, now time.Time) (Overview, error) {
	f = store.Filter{From: f.From, To: f.To, Station: f.Station, Rule: f.Rule, SKU: f.SKU, Shift: f.Shift, Lot: f.Lot}
	k, err := gather(ctx, s, f, now)
	if err != nil {
		return Overview{}, err
	}
	o := Overview{Filter: f, Choices: k.choices, Rules: []Rule{}}
	rules := k.rules()
	for _, r := range rules {
		if k.shows(r.Station) && (f.Rule == "" || f.Rule == r.Rule) {
			k.complete(r, rules)
			o.Rules = append(o.Rules, *r)
		}
	}
	o.Attention = k.attention(o.Rules)
	return o, nil
}

func (k *facts) shows(station string) bool {
	return k.filter.Station == "" || k.filter.Station == station
}

// rules lists those that run, and those that inspected anything in the period.
func (k *facts) rules() (rules []*Rule) {
	byRef, stations := map[store.RuleRef]*Rule{}, map[string]store.Station{}
	add := func(ref store.RuleRef) *Rule {
		if byRef[ref] == nil {
			station := stations[ref.Station]
			station.Name = ref.Station
			byRef[ref] = &Rule{
				RuleRef: ref, Camera: station.CameraName(ref.Rule), Online: station.Online, Backlog: station.Status.Outbox.Records,
				Counts: estimate.Count(k.cells[ref]), Costs: k.costs[ref], Steps: []store.Step{},
			}
			rules = append(rules, byRef[ref])
		}
		return byRef[ref]
	}
	for _, station := range k.stations {
		stations[station.Name] = station
		for id, status := range station.Status.Rules {
			r := add(store.RuleRef{Station: station.Name, Rule: id})
			r.Findings = slices.DeleteFunc(slices.Clone(station.Status.Findings), func(f wire.Finding) bool { return f.Rule != id })
			if r.Running = &status; status.PolicyVersion > 0 {
				r.PolicySince = station.Status.PolicySince
			}
		}
	}
	for ref := range k.cells {
		add(ref)
	}
	for _, waiting := range k.waiting {
		add(waiting.RuleRef).Waiting = waiting.Frames
	}
	for _, step := range k.steps {
		r := add(step.RuleRef)
		r.Steps = append(r.Steps, step)
	}
	slices.SortFunc(rules, func(a, b *Rule) int {
		return cmp.Or(cmp.Compare(a.Camera, b.Camera), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Station, b.Station))
	})
	return rules
}

func (k *facts) complete(r *Rule, all []*Rule) {
	r.Figures = estimate.Estimate(k.cells[r.RuleRef], r.Costs)
	var prices estimate.Prices
	if r.Costs != nil {
		prices = r.Costs.Prices
	}
	r.FalseAlarmPaid = prices.AsPaid(k.handled[r.RuleRef])

	var now, before, siblings rates
	now.add(r.Counts)
	before.add(estimate.Count(k.before[r.RuleRef]))
	for _, other := range all {
		if r.IsSibling(other) {
			siblings.add(other.Counts)
		}
	}
	r.OverrideRate = Comparison{now.override(), before.override(), siblings.override()}
	r.FlagRate = Comparison{now.flag(), before.flag(), siblings.flag()}
}

// IsSibling reports whether another rule does the same job.
func (r *Rule) IsSibling(other *Rule) bool {
	sameModel := r.Running != nil && other.Running != nil && r.Running.Model != "" && r.Running.Model == other.Running.Model
	return other.RuleRef != r.RuleRef && (other.Rule == r.Rule || sameModel)
}

type rates struct{ all, passes, rejects, overrides int64 }

func (r *rates) add(c estimate.Counts) {
	*r = rates{r.all + c.Inspections, r.passes + c.Verdicts[core.Pass], r.rejects + c.Verdicts[core.Reject], r.overrides + c.Overrides()}
}

func (r rates) override() *interval.Estimate { return estimate.Rate(r.overrides, r.passes+r.rejects) }
func (r rates) flag() *interval.Estimate     { return estimate.Rate(r.all-r.passes, r.all) }
