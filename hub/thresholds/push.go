package thresholds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// Request asks for new thresholds for one rule, on one station or many.
type Request struct {
	Stations []string `json:"stations"`
	// Group adds those of its stations that run the rule and the model.
	Group string `json:"group,omitempty"`
	// First, unless 0, is how many stations get the change now. The others wait for PushRest.
	First int    `json:"first,omitempty"`
	Rule  string `json:"rule"`
	// Policy replaces the rule's lines for its model. An audit rate or a trial that it leaves out stays as it is.
	Policy decide.RulePolicy `json:"policy"`
	Reason string            `json:"reason"`
	Consent
}

// CheckReason refuses a change that gives none.
func CheckReason(reason string) error {
	if strings.TrimSpace(reason) == "" || len(reason) > 1000 {
		return core.Invalidf("give a reason for the change, of up to 1,000 bytes; it goes into the log")
	}
	return nil
}

// Push gives each station a new version of its policy, in which its other rules stay as they are.
// The courier delivers them.
func Push(ctx context.Context, s *store.Store, r Request, by string) (store.Change, error) {
	switch {
	case len(r.Stations) == 0 && r.Group == "":
		return store.Change{}, core.Invalidf("choose at least one station, or a group")
	case r.First < 0:
		return store.Change{}, core.Invalidf("first must be a number of stations, or 0 for all at once")
	case r.Policy.Model == "" || r.Policy.Thresholds == nil:
		return store.Change{}, core.Invalidf("the policy needs review_at, reject_at and the model that they were chosen for")
	}
	if err := CheckReason(r.Reason); err != nil {
		return store.Change{}, err
	}
	members, err := membersOf(ctx, s, r.Group)
	if err != nil {
		return store.Change{}, err
	}
	stations, leftOut, err := r.targets(ctx, s, members)
	if err != nil {
		return store.Change{}, err
	}
	note, err := r.CheckLines(ctx, s, stations, r.Rule, r.Policy)
	if err != nil {
		return store.Change{}, err
	}
	change := r.change(by, note)
	if r.Group != "" {
		change.Summary += ", for the group " + r.Group + leavingOut(leftOut)
	}
	if r.First > 0 && r.First < len(stations) {
		change.Summary += fmt.Sprintf(", on %d of %d stations first", r.First, len(stations))
		stations, change.Remainder = stations[:r.First], &store.Remainder{Stations: stations[r.First:], Policy: r.Policy}
	}
	return r.push(ctx, s, change, stations)
}

func (r Request) change(by, where string) store.Change {
	return store.Change{Kind: store.PushChange, Author: by, Rule: r.Rule, Summary: "Set to " + describe(r.Policy) + where, Reason: r.Reason}
}

func (r Request) push(ctx context.Context, s *store.Store, change store.Change, stations []string) (store.Change, error) {
	return s.Push(ctx, change, slices.Sorted(slices.Values(stations)), draft(change, func(station store.Station, old *decide.RulePolicy) (*decide.RulePolicy, error) {
		if !r.suits(station) {
			return nil, r.unsuited(station.Name)
		}
		return withThresholds(station, r.Rule, *cmp.Or(old, &decide.RulePolicy{}), r.Policy)
	}))
}

// RollBack gives the rule of a change what it had before, under a new version, on each station
// that did not refuse the change. That includes those that had it first.
func RollBack(ctx context.Context, s *store.Store, id, reason, by string) (store.Change, error) {
	undone, err := s.Change(ctx, id)
	if err = cmp.Or(err, CheckReason(reason)); err != nil {
		return store.Change{}, err
	}
	if undone.Follows != "" {
		first, err := s.Change(ctx, undone.Follows)
		if err != nil {
			return store.Change{}, err
		}
		undone.Policies = append(first.Policies, undone.Policies...)
	}
	var stations []string
	sent := map[string]store.Policy{}
	for _, policy := range Reversible(undone) {
		stations, sent[policy.Station] = append(stations, policy.Station), policy
	}
	if len(stations) == 0 {
		return store.Change{}, core.Invalidf("there is nothing to roll back: only thresholds that the hub pushed, and that were not refused, can be")
	}
	change := store.Change{Kind: store.RollbackChange, Author: by, Rule: undone.Rule, Summary: "Rolled back the change of " + pagekit.When(undone.Time.Time), Reason: reason}
	return s.Push(ctx, change, stations, draft(change, func(station store.Station, now *decide.RulePolicy) (*decide.RulePolicy, error) {
		return restore(station, undone.Rule, sent[station.Name], *cmp.Or(now, &decide.RulePolicy{}))
	}))
}

// Reversible lists the policies of a change that can be rolled back.
func Reversible(c store.Change) []store.Policy {
	return slices.DeleteFunc(slices.Clone(c.Policies), func(p store.Policy) bool { return !p.Own || p.State == store.PolicyRefused })
}

// draft changes one rule. edit is given, and returns, nil for a rule that is left to the config.
func draft(change store.Change, edit func(store.Station, *decide.RulePolicy) (*decide.RulePolicy, error)) store.Draft {
	return func(station store.Station, base *store.Policy, version int64) (drafted store.Policy, err error) {
		rules, err := rulesOf(station, base, change.Rule)
		if err != nil {
			return drafted, err
		}
		var old *decide.RulePolicy
		if drafted.Was = describeReported(station.Status.Rules[change.Rule]); len(rules[change.Rule].Lines()) > 0 {
			drafted.Was = describe(rules[change.Rule])
		}
		if rule, ok := rules[change.Rule]; ok {
			old, drafted.RuleBefore = &rule, string(wire.Encode(rule))
		}
		next, err := edit(station, old)
		if err != nil {
			return drafted, err
		}
		if delete(rules, change.Rule); next != nil {
			rules[change.Rule] = *next
		}
		body, err := json.Marshal(decide.Policy{Version: version, Note: change.Author + ": " + change.Reason, Rules: applicable(rules, station.Status)})
		if err == nil {
			_, err = decide.ParsePolicy(body)
		}
		drafted.Body = string(body)
		return drafted, core.Invalid(err)
	}
}

// rulesOf refuses to build on a policy that the hub has never seen, which would drop its other rules.
func rulesOf(station store.Station, base *store.Policy, changed string) (map[string]decide.RulePolicy, error) {
	if base != nil {
		policy, err := decide.ParsePolicy([]byte(base.Body))
		return policy.Rules, err
	}
	for id, rule := range station.Status.Rules {
		if id != changed && rule.PolicyVersion > 0 {
			return nil, core.Invalidf("rule %q of station %s runs on policy %d, which the hub has never seen and would undo; push that policy again with `andon policy push` while the hub runs, or run `andon policy reset` on the station", id, station.Name, rule.PolicyVersion)
		}
	}
	return map[string]decide.RulePolicy{}, nil
}

// applicable leaves out what is for rules and models that the station no longer has. It has no
// effect there, and would have the whole policy refused.
func applicable(rules map[string]decide.RulePolicy, status wire.Status) map[string]decide.RulePolicy {
	kept := map[string]decide.RulePolicy{}
	for id, rule := range rules {
		_, exists := status.Rules[id]
		gone := func(model core.ModelHash) bool { return model != "" && !Has(status, id, model) }
		rule.When = slices.DeleteFunc(slices.Clone(rule.When), func(l decide.Line) bool { return gone(cmp.Or(l.Model, rule.Model)) })
		if gone(rule.Model) {
			rule.Model, rule.Thresholds = "", nil
		}
		if exists && (rule.AuditRate != nil || rule.Trial != nil || len(rule.Lines()) > 0) {
			kept[id] = rule
		}
	}
	return kept
}

func describe(rule decide.RulePolicy) string {
	var parts []string
	if t := rule.Thresholds; t != nil {
		parts = append(parts, words(&t.ReviewAt, &t.RejectAt))
	}
	if len(rule.When) > 0 {
		parts = append(parts, pagekit.Plural(int64(len(rule.When)), "further line"))
	}
	if rule.Trial != nil {
		parts = append(parts, "trial "+rule.Trial.Name)
	}
	if rule.AuditRate != nil {
		parts = append(parts, "audit "+pagekit.Percent(*rule.AuditRate))
	}
	return strings.Join(parts, ", ")
}

func describeReported(rule wire.RuleStatus) string {
	if rule.PolicyVersion > 0 || rule.ReviewAt == nil {
		return "the station's config"
	}
	return words(rule.ReviewAt, rule.RejectAt) + ", from the station's config"
}

func words(reviewAt, rejectAt *core.Score) string {
	return fmt.Sprintf("review at %s, reject at %s", pagekit.Score(reviewAt), pagekit.Score(rejectAt))
}
