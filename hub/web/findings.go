package web

import (
	"net/http"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/hub/overview"
	"andon/hub/store"
	"andon/internal/report"
)

type findingsView struct {
	Rules []troubledRule `json:"rules"` // the most severe first
}

// troubledRule is a rule with open findings, beside those that do the same job on other cameras.
type troubledRule struct {
	comparedRule
	Findings []report.FindingCard `json:"findings"`
	Siblings []comparedRule       `json:"siblings"`
	// Sharing counts the siblings that have its first finding's cause too.
	Sharing int `json:"siblings_with_the_same_cause"`
}

// comparedRule has the figures of the last day.
type comparedRule struct {
	store.RuleRef
	Camera      string        `json:"camera_name"`
	Online      bool          `json:"online"`
	Causes      []string      `json:"causes"`
	Severity    wire.Severity `json:"severity,omitempty"`
	Inspections int64         `json:"inspections"`
	Flagged     *float64      `json:"flag_rate"`
	Overridden  *float64      `json:"override_rate"`
}

func compared(r overview.Rule) comparedRule {
	c := comparedRule{RuleRef: r.RuleRef, Camera: r.Camera, Online: r.Online, Causes: []string{}, Inspections: r.Inspections}
	for _, f := range r.Findings {
		if c.Causes = append(c.Causes, string(f.Cause)); f.Severity.Rank() > c.Severity.Rank() {
			c.Severity = f.Severity
		}
	}
	if rate := r.FlagRate.Now; rate != nil {
		c.Flagged = &rate.Value
	}
	if rate := r.OverrideRate.Now; rate != nil {
		c.Overridden = &rate.Value
	}
	return c
}

// findings takes a station and a rule in the query. Siblings come from the whole plant all the same.
func (s *server) findings(r *http.Request) (findingsView, error) {
	view, now := findingsView{[]troubledRule{}}, time.Now()
	plant, err := overview.Of(r.Context(), s.Store, store.Filter{From: now.Add(-24 * time.Hour).Truncate(time.Hour)}, now)
	if err != nil {
		return view, err
	}
	fits := func(key, value string) bool { return r.FormValue(key) == "" || r.FormValue(key) == value }
	for _, rule := range plant.Rules {
		if len(rule.Findings) == 0 || !fits("station", rule.Station) || !fits("rule", rule.Rule) {
			continue
		}
		troubled := troubledRule{comparedRule: compared(rule), Siblings: []comparedRule{}}
		for _, f := range rule.Findings {
			then, now, err := s.Store.Evidence(r.Context(), rule.Station, f.ID)
			if err != nil {
				return view, err
			}
			troubled.Findings = append(troubled.Findings, report.FindingCard{Finding: f, ThenPath: evidencePath(rule.Station, then), NowPath: evidencePath(rule.Station, now)})
		}
		for _, other := range plant.Rules {
			if other.Running == nil || !rule.IsSibling(&other) || other.Station == rule.Station && other.Running.Camera == rule.Running.Camera {
				continue
			}
			sibling := compared(other)
			if troubled.Siblings = append(troubled.Siblings, sibling); slices.Contains(sibling.Causes, troubled.Causes[0]) {
				troubled.Sharing++
			}
		}
		view.Rules = append(view.Rules, troubled)
	}
	slices.SortStableFunc(view.Rules, func(a, b troubledRule) int { return b.Severity.Rank() - a.Severity.Rank() })
	return view, nil
}

func evidencePath(station, inspection string) string {
	if inspection == "" {
		return ""
	}
	return framePath(store.Ref{Station: station, ID: inspection})
}

// The page shows this many of each at once. The API has them all.
const mostTroubled, mostSiblings = 20, 12

func (v findingsView) Shown() []troubledRule { return v.Rules[:min(len(v.Rules), mostTroubled)] }

// Table is the rule itself, then its siblings.
func (t troubledRule) Table() []comparedRule {
	return append([]comparedRule{t.comparedRule}, t.Siblings[:min(len(t.Siblings), mostSiblings)]...)
}
