package web

import (
	"cmp"
	"html/template"
	"net/http"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
	"andon/internal/report"
)

type rulesView struct {
	Rules []thresholds.Subject `json:"rules"`
}

func (s *server) rules(r *http.Request) (view rulesView, err error) {
	view.Rules, err = thresholds.Subjects(r.Context(), s.Store)
	return view, err
}

// tuning is the rule of a request, with its labels.
type tuning struct {
	thresholds.Sample
	// Siblings can take the same thresholds.
	Siblings []thresholds.Subject `json:"siblings"`
	Groups   []store.Group        `json:"-"`
	Period   string               `json:"period"`
	visit
}

func (s *server) subject(r *http.Request) (thresholds.Subject, []thresholds.Subject, error) {
	rule := store.RuleRef{Station: r.PathValue("station"), Rule: r.PathValue("rule")}
	return thresholds.Find(r.Context(), s.Store, rule, core.ModelHash(r.URL.Query().Get("model")))
}

func (s *server) tuning(r *http.Request) (tuning, error) {
	f := &fields{r: r}
	period, since := f.since("30d")
	subject, siblings, err := s.subject(r)
	if err = cmp.Or(f.err, err); err != nil {
		return tuning{}, err
	}
	groups, err := s.Store.Groups(r.Context())
	if err != nil {
		return tuning{}, err
	}
	sample, err := subject.Sample(r.Context(), s.Store, since)
	return tuning{sample, siblings, groups, period, visitOf(r)}, err
}

// PeriodText is as in "the labels of the last 30 days".
func (t tuning) PeriodText() string {
	for _, p := range periods {
		if p.Name == t.Period && p.length > 0 {
			return "the " + strings.ToLower(p.Text)
		}
	}
	return "all time"
}

type thresholdsView struct {
	tuning
	thresholds.Advice
	Article template.HTML `json:"-"`
	Summary []string      `json:"summary,omitempty"`
}

func (s *server) thresholds(r *http.Request) (view thresholdsView, err error) {
	if view.tuning, err = s.tuning(r); err != nil {
		return view, err
	}
	if view.Advice, err = view.Advise(); view.Report != nil {
		view.Summary = report.Summary(view.Report)
	}
	return view, err
}

func (s *server) thresholdsPage(r *http.Request) (thresholdsView, error) {
	view, err := s.thresholds(r)
	if view.Report != nil {
		view.Article, err = report.Article(view.Report, report.Subject{Source: "the labels of " + view.PeriodText(), Rule: view.Rule, Model: view.Model})
	}
	return view, err
}

// PolicyJSON is what the page's button pushes, so that it is what was shown whatever labels come meanwhile.
func (v thresholdsView) PolicyJSON() string { return string(wire.Encode(v.Policy)) }

type whatIfView struct {
	tuning            `json:"-"`
	thresholds.WhatIf `json:"what_if"`
	Low, High         float64 `json:"-"`
}

// thresholds reads review_at and reject_at, each a number or "never". One alone stands for both.
func (f *fields) thresholds() *decide.Thresholds {
	read := func(name string) *core.Score {
		if strings.EqualFold(f.text(name), "never") {
			return new(decide.Never)
		}
		return (*core.Score)(f.number(name))
	}
	reviewAt, rejectAt := read("review_at"), read("reject_at")
	pair, err := decide.Pair(cmp.Or(reviewAt, rejectAt), cmp.Or(rejectAt, reviewAt))
	f.err = cmp.Or(f.err, core.Invalid(err))
	return pair
}

// whatIf starts from the thresholds in force.
func (s *server) whatIf(r *http.Request) (view whatIfView, err error) {
	f := &fields{r: r}
	tried := f.thresholds()
	if view.tuning, err = s.tuning(r); cmp.Or(f.err, err) != nil {
		return view, cmp.Or(f.err, err)
	}
	view.Low, view.High = view.Range()
	tried = cmp.Or(tried, view.Default(), &decide.Thresholds{ReviewAt: core.Score(view.Low+view.High) / 2, RejectAt: decide.Never})
	view.WhatIf, err = view.Sample.WhatIf(r.Context(), s.Store, *tried, time.Now())
	return view, err
}
