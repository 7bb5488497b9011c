package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"andon/decide"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
	"andon/internal/strictjson"
)

type changesView struct {
	Changes []changeView `json:"changes"`
	// Next is the `before` of the next page.
	Next string `json:"next,omitempty"`
}

func (s *server) changes(r *http.Request) (changesView, error) {
	const most = 50
	f, view := &fields{r: r}, changesView{Changes: []changeView{}}
	before := cmp.Or(f.moment("before", 0), store.Latest)
	if f.err != nil {
		return view, f.err
	}
	changes, err := s.Store.Changes(r.Context(), before, most)
	for _, change := range changes {
		view.Changes = append(view.Changes, changeView{Change: change})
	}
	if len(changes) == most {
		view.Next = changes[most-1].Time.Format(time.RFC3339Nano)
	}
	return view, err
}

type changeView struct {
	store.Change
	// Hindrance says why the rest of a change cannot be pushed now.
	Hindrance string `json:"hindrance,omitempty"`
	visit
}

func (s *server) change(r *http.Request) (view changeView, err error) {
	view.visit = visitOf(r)
	view.Change, err = s.Store.Change(r.Context(), r.PathValue("id"))
	if err == nil && view.Remainder != nil && view.Remainder.Sequel == "" {
		if err = thresholds.CheckRest(r.Context(), s.Store, view.Change); errors.Is(err, core.ErrInvalid) {
			view.Hindrance, err = err.Error(), nil
		}
	}
	return view, err
}

// Waits reports whether a station has yet to answer.
func (v changeView) Waits() bool {
	return slices.ContainsFunc(v.Policies, func(p store.Policy) bool { return p.State == store.PolicyWaiting })
}

// States counts the stations by what became of their policy.
func (v changeView) States() map[store.PolicyState]int64 {
	states := map[store.PolicyState]int64{}
	for _, policy := range v.Policies {
		states[policy.State]++
	}
	return states
}

func (s *server) push(r *http.Request, request thresholds.Request) (store.Change, error) {
	return thresholds.Push(r.Context(), s.Store, request, author(r))
}

func (f *fields) consent() thresholds.Consent {
	return thresholds.Consent{EndLines: f.flag("end_further_lines")}
}

// pushForm takes a whole policy as JSON, or a pair of thresholds.
func (s *server) pushForm(r *http.Request) (_ string, err error) {
	f := &fields{r: r}
	policy := decide.RulePolicy{Model: core.ModelHash(f.text("model")), Thresholds: f.thresholds(), AuditRate: f.percentage("audit_rate")}
	first := int(f.whole("first", 0, 1_000_000))
	if whole := f.text("policy"); whole != "" {
		policy, err = strictjson.Decode[decide.RulePolicy]([]byte(whole))
	}
	if err = cmp.Or(f.err, err); err != nil {
		return "", err
	}
	change, err := s.push(r, thresholds.Request{Stations: r.Form["station"], Group: f.text("group"), First: first, Rule: f.text("rule"), Policy: policy, Reason: f.text("reason"), Consent: f.consent()})
	return "/changes/" + change.ID, err
}

type rollBackRequest struct {
	Reason string `json:"reason"`
}

func (s *server) rollBack(r *http.Request, request rollBackRequest) (store.Change, error) {
	return s.desk().RollBackChange(r.Context(), r.PathValue("id"), request.Reason, author(r))
}

func (s *server) rollBackForm(r *http.Request) (string, error) {
	change, err := s.rollBack(r, rollBackRequest{r.FormValue("reason")})
	return "/changes/" + change.ID, err
}
