package web

import (
	"cmp"
	"net/http"

	"andon/decide"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/hub/trials"
)

func (s *server) trialRoutes() []route {
	return []route{
		{"GET /trials/new", engineer, page(s, "newtrial", s.newTrial)},
		{"POST /trials", engineer, form(s, s.startTrialForm)},
		{"POST /api/v1/trials", engineer, api(s, withBody(s.startTrial))},
		{"GET /trials/{id}", engineer, page(s, "trial", s.trial)},
		{"GET /api/v1/trials/{id}", engineer, api(s, s.trial)},
		{"POST /trials/{id}/promote", engineer, form(s, s.promoteForm)},
		{"POST /api/v1/trials/{id}/promote", engineer, api(s, withBody(s.promote))},
		{"POST /trials/{id}/rollback", engineer, form(s, s.endTrialForm)},
		{"POST /api/v1/trials/{id}/rollback", engineer, api(s, withBody(s.endTrial))},
	}
}

func (s *server) desk() trials.Desk { return trials.Desk{Workshop: s.Models} }

type newTrialView struct {
	store.RuleRef
	Candidate string
	Sites     []thresholds.Subject
}

func (s *server) newTrial(r *http.Request) (view newTrialView, err error) {
	f := &fields{r: r}
	view.RuleRef, view.Candidate = f.source().RuleRef, f.text("candidate")
	view.Sites, err = s.sites(r, view.Rule)
	return view, cmp.Or(f.err, err)
}

func (s *server) startTrial(r *http.Request, plan trials.Plan) (trials.Trial, error) {
	return s.desk().Start(r.Context(), plan, author(r))
}

func (s *server) startTrialForm(r *http.Request) (string, error) {
	f := &fields{r: r}
	plan := trials.Plan{
		Rule: f.text("rule"), Candidate: f.text("candidate"), Thresholds: f.thresholds(), Reason: f.text("reason"), Consent: f.consent(),
		Mode: oneOf(f, "mode", decide.InShadow, decide.ByLot, decide.ByStation), MaxAlarmRate: *cmp.Or(f.percentage("max_alarm_rate"), new(0.0)),
	}
	if plan.Stations = r.Form["station"]; plan.Mode == decide.ByLot {
		plan.Share = *cmp.Or(f.percentage("share"), new(0.0))
	} else if plan.Mode == decide.ByStation {
		plan.Controls = r.Form["control"]
	}
	if f.err != nil {
		return "", f.err
	}
	trial, err := s.startTrial(r, plan)
	return "/trials/" + trial.ID, err
}

type trialView struct {
	trials.Report
	Subjects []thresholds.Subject `json:"-"` // its rule on every station
}

func (s *server) trial(r *http.Request) (view trialView, err error) {
	if view.Report, err = s.desk().Report(r.Context(), r.PathValue("id")); err == nil {
		view.Subjects, err = s.sites(r, view.Rule)
	}
	return view, err
}

func (s *server) promote(r *http.Request, promotion trials.Promotion) (models.Rollout, error) {
	return s.desk().Promote(r.Context(), r.PathValue("id"), promotion, author(r))
}

func (s *server) promoteForm(r *http.Request) (string, error) {
	f := &fields{r: r}
	rollout, err := s.promote(r, trials.Promotion{Reason: f.text("reason"), Anyway: f.flag("anyway"), Consent: f.consent()})
	return "/rollouts/" + rollout.ID, err
}

func (s *server) endTrial(r *http.Request, request rollBackRequest) (store.Change, error) {
	return s.desk().RollBack(r.Context(), r.PathValue("id"), request.Reason, author(r))
}

func (s *server) endTrialForm(r *http.Request) (string, error) {
	change, err := s.endTrial(r, rollBackRequest{r.FormValue("reason")})
	return "/changes/" + change.ID, err
}
