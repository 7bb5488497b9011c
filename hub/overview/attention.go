package overview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"andon/agent/wire"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// Attention is something that a person should see to.
type Attention struct {
	Severity wire.Severity `json:"severity"`
	Cause    Cause         `json:"cause"`
	Station  string        `json:"station,omitempty"`
	Rule     string        `json:"rule,omitempty"`
	// Inspection is that of an alert.
	Inspection string `json:"inspection,omitempty"`
	Text       string `json:"text"`
}

// Cause tells what kind of thing needs attention.
type Cause string

// The causes.
const (
	Offline        Cause = "offline"
	StationProblem Cause = "station_problem"
	Missing        Cause = "missing_records"
	Lost           Cause = "lost_records"
	Alert          Cause = "alert"
	Finding        Cause = "finding"
	PolicyRefused  Cause = "policy_refused"
	PolicyWaiting  Cause = "policy_waiting"
	PolicyStale    Cause = "policy_stale"
	Errors         Cause = "errors"
	Escapes        Cause = "escapes"
	OverrideRate   Cause = "override_rate"
	FlagRate       Cause = "flag_rate"
	Costly         Cause = "costs_more"
	Unknown        Cause = "escape_rate_unknown"
	Disputes       Cause = "disputes"
	Queue          Cause = "queue"
)

const (
	alertLife  = time.Hour
	staleAfter = 30 * 24 * time.Hour
	// retiredAfter keeps a station that is gone for good from heading the list for ever.
	retiredAfter = 7 * 24 * time.Hour
	// manyErrors is the share of inspections from which errors are more than the odd one.
	manyErrors = 0.01
)

// notes gathers what needs attention about one station or rule.
type notes struct {
	about store.RuleRef
	all   []Attention
}

func (n *notes) add(severity wire.Severity, cause Cause, format string, args ...any) {
	n.all = append(n.all, Attention{Severity: severity, Cause: cause, Station: n.about.Station, Rule: n.about.Rule, Text: fmt.Sprintf(format, args...)})
}

func (k *facts) attention(rules []Rule) []Attention {
	n := &notes{all: []Attention{}}
	for _, station := range k.stations {
		if n.about = (store.RuleRef{Station: station.Name}); k.shows(station.Name) {
			k.ofStation(n, station)
		}
	}
	k.ofEvents(n)
	var waiting int64
	for _, r := range rules {
		n.about, waiting = r.RuleRef, waiting+r.Waiting
		k.ofRule(n, r)
	}
	if n.about = (store.RuleRef{Station: k.filter.Station}); k.disputes > 0 {
		n.add(wire.Warning, Disputes, "The labels of %s disagree. Until that is settled, each counts as a defect.", pagekit.Plural(k.disputes, "part"))
	}
	if waiting > 0 {
		n.add(wire.Info, Queue, "The review queue holds %s.", pagekit.Plural(waiting, "frame"))
	}
	slices.SortStableFunc(n.all, func(a, b Attention) int { return b.Severity.Rank() - a.Severity.Rank() })
	return n.all
}

func (k *facts) ago(t time.Time) string { return humanize.RelTime(t, k.now, "ago", "from now") }

func (k *facts) ofStation(n *notes, s store.Station) {
	if !s.Online {
		severity := wire.Critical
		if k.now.Sub(s.Since.Time) > retiredAfter {
			severity = wire.Info
		}
		n.add(severity, Offline, "Station %s has been offline since %s.", s.Name, pagekit.When(s.Since.Time))
	} else {
		for _, problem := range s.Status.Problems {
			n.add(wire.Warning, StationProblem, "Station %s: %s", s.Name, problem)
		}
	}
	for _, policy := range k.wanted {
		if policy.Station == s.Name && policy.State == store.PolicyWaiting {
			n.add(wire.Info, PolicyWaiting, "Station %s has not confirmed policy %d yet.", s.Name, policy.Version)
		}
	}
	if refused := s.Status.Refused; refused != nil {
		n.add(wire.Warning, PolicyRefused, "Station %s refused policy %d: %s", s.Name, refused.Version, refused.Reason)
	}
	for _, ledger := range k.ledgers {
		// Records overtake one another, so a gap means something only beyond what the station still holds.
		if gone := ledger.Missing - int64(s.Status.Outbox.Records); ledger.Station == s.Name && ledger.Epoch == s.Status.Epoch && gone > 0 {
			n.add(wire.Warning, Missing, "The hub lacks %s of station %s, which has not reported such a loss.", pagekit.Plural(gone, "record"), s.Name)
		}
	}
}

// ofEvents names the newest loss of each station, and the newest alert of each rule and cause.
func (k *facts) ofEvents(n *notes) {
	seen := map[[3]string]bool{}
	first := func(station, rule string, cause wire.AlertCause) bool {
		key := [3]string{station, rule, string(cause)}
		isFirst := !seen[key]
		seen[key] = true
		return isFirst
	}
	for _, event := range k.alerts {
		var alert wire.Alert
		if json.Unmarshal(event.Record, &alert) == nil && k.now.Sub(alert.Time) <= alertLife && first(event.Station, alert.Rule, alert.Cause) {
			n.about = store.RuleRef{Station: event.Station, Rule: alert.Rule}
			n.add(cmp.Or(alert.Severity, wire.Warning), Alert, "%s (%s)", alert.Text, k.ago(alert.Time))
			n.all[len(n.all)-1].Inspection = alert.Inspection
		}
	}
	for _, event := range k.losses {
		if first(event.Station, "", "") {
			n.about = store.RuleRef{Station: event.Station}
			n.add(wire.Warning, Lost, "Station %s reported lost records, most recently %s.", event.Station, k.ago(event.Time.Time))
		}
	}
}

func (k *facts) ofRule(n *notes, r Rule) {
	name, percent := r.Camera+" ("+r.Rule+")", pagekit.Percent
	for _, f := range r.Findings {
		if r.Online { // else its being offline is what needs attention
			n.add(f.Severity, Finding, "%s (%s on %s)", f.Text, r.Rule, r.Station)
		}
	}
	if r.Share(core.Error) >= manyErrors {
		n.add(wire.Critical, Errors, "%s could not inspect %s of its parts.", name, percent(r.Share(core.Error)))
	}
	if r.KnownEscapes > 0 {
		n.add(wire.Warning, Escapes, "%s passed %s.", name, pagekit.Plural(r.KnownEscapes, "known defect"))
	}
	switch rate := r.OverrideRate; {
	case estimate.Exceeds(rate.Now, rate.Siblings):
		n.add(wire.Warning, OverrideRate, "%s is overridden on %s of its parts, and its siblings on %s. Check its lens, light and mounting.", name, percent(rate.Now.Value), percent(rate.Siblings.Value))
	case estimate.Exceeds(rate.Now, rate.Past):
		n.add(wire.Warning, OverrideRate, "%s is overridden on %s of its parts, up from %s.", name, percent(rate.Now.Value), percent(rate.Past.Value))
	}
	if rate := r.FlagRate; estimate.Exceeds(rate.Now, rate.Past) {
		n.add(wire.Warning, FlagRate, "%s flags %s of its parts, up from %s.", name, percent(rate.Now.Value), percent(rate.Past.Value))
	}
	// Where escapes are limited, to inspect nothing is no choice.
	if r.Bill != nil && r.Bill.Policy.Low > r.Bill.NoInspection && r.EscapeRate != nil && r.Costs.Limits.MaxEscapeRate == nil {
		n.add(wire.Warning, Costly, "%s costs more than no inspection would.", name)
	}
	if r.Verdicts[core.Pass] > 0 && r.Audits == 0 && r.Waiting == 0 {
		n.add(wire.Info, Unknown, "The escape rate of %s is unknown. %s", name, r.Lack)
	}
	if !r.PolicySince.IsZero() && k.now.Sub(r.PolicySince) > staleAfter {
		n.add(wire.Info, PolicyStale, "The thresholds of %s were set %s. Check them against the newer labels.", name, k.ago(r.PolicySince))
	}
}
