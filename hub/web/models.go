package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/hub/trials"
)

func (s *server) modelRoutes() []route {
	return []route{
		{"GET /models", engineer, page(s, "models", s.models)},
		{"GET /api/v1/models", engineer, api(s, s.models)},
		{"POST /models/retrain", engineer, form(s, toCandidate(s.retrainForm))},
		{"POST /api/v1/models/retrain", engineer, api(s, withBody(s.retrain))},
		{"POST /models/upload", engineer, form(s, toCandidate(s.uploadModel))},
		{"POST /api/v1/models/upload", engineer, taking(api(s, s.uploadModel), nil, "station", "rule", "period", "keep_alike", "learned_until", "never_learned")},
		{"GET /models/{id}", engineer, page(s, "candidate", s.candidate)},
		{"GET /api/v1/models/{id}", engineer, api(s, s.candidate)},
		{"GET /api/v1/models/{id}/bundle", engineer, file(s, "application/zip", s.bundle)},
		{"GET /api/v1/models/{id}/heat/{station}/{inspection}", engineer, file(s, "image/jpeg", s.heatMap)},
		{"POST /models/{id}/cancel", engineer, form(s, toCandidate(s.cancelCandidate))},
		{"POST /api/v1/models/{id}/cancel", engineer, api(s, s.cancelCandidate)},
		{"POST /models/{id}/compare", engineer, form(s, toCandidate(s.compareAgain))},
		{"POST /api/v1/models/{id}/compare", engineer, api(s, s.compareAgain)},
		{"POST /models/{id}/rollout", engineer, form(s, s.rollOutForm)},
		{"POST /api/v1/models/{id}/rollout", engineer, api(s, withBody(s.rollOut))},
		{"GET /rollouts/{id}", engineer, page(s, "rollout", s.rollout)},
		{"GET /api/v1/rollouts/{id}", engineer, api(s, s.rollout)},
		{"POST /rollouts/{id}/cancel", engineer, form(s, s.cancelRolloutForm)},
		{"POST /api/v1/rollouts/{id}/cancel", engineer, api(s, s.cancelRollout)},
	}
}

type modelsView struct {
	Rules      []thresholds.Subject `json:"-"`
	Candidates []models.Candidate   `json:"candidates"`
	Rollouts   []models.Rollout     `json:"rollouts"`
	Trials     []trials.Trial       `json:"trials"`
}

func (s *server) models(r *http.Request) (view modelsView, err error) {
	var errs [4]error
	view.Rules, errs[0] = thresholds.Subjects(r.Context(), s.Store)
	view.Candidates, errs[1] = s.Models.Candidates(r.Context())
	view.Rollouts, errs[2] = s.Models.Rollouts(r.Context())
	view.Trials, errs[3] = s.desk().List(r.Context())
	return view, errors.Join(errs[:]...)
}

func toCandidate(call func(*http.Request) (models.Candidate, error)) func(*http.Request) (string, error) {
	return func(r *http.Request) (string, error) {
		c, err := call(r)
		return "/models/" + c.ID, err
	}
}

// source takes a rule as the fields station and rule, or as one field "STATION/RULE".
func (f *fields) source() models.Source {
	station, rule, _ := strings.Cut(f.text("of"), "/")
	_, since := f.since("all")
	return models.Source{Station: cmp.Or(station, f.text("station")), Rule: cmp.Or(rule, f.text("rule")), Since: since, KeepAlike: f.flag("keep_alike")}
}

func (s *server) retrain(r *http.Request, from models.Source) (models.Candidate, error) {
	return s.Models.Retrain(r.Context(), from, author(r))
}

func (s *server) retrainForm(r *http.Request) (models.Candidate, error) {
	f := &fields{r: r}
	from := f.source()
	if f.err != nil {
		return models.Candidate{}, f.err
	}
	return s.retrain(r, from)
}

func (s *server) uploadModel(r *http.Request) (models.Candidate, error) {
	onnx, err := upload(r)
	if err != nil {
		return models.Candidate{}, err
	}
	defer onnx.Close()
	f, files := &fields{r: r}, models.Files{ONNX: onnx}
	from, learnedUntil := f.source(), f.moment("learned_until", 1)
	if learnedUntil.IsZero() != f.flag("never_learned") {
		f.fail("give either the last day of this line's pictures that the model learned from (learned_until), or say that it saw none (never_learned); it is judged on the others")
	}
	if f.err != nil {
		return models.Candidate{}, f.err
	}
	if card, _, err := r.FormFile("card"); err == nil {
		defer card.Close()
		files.Card = card
	}
	return s.Models.Upload(r.Context(), files, from, learnedUntil.In(time.UTC), author(r))
}

type candidateView struct {
	models.Candidate
	// Sites are the stations that have its rule.
	Sites []thresholds.Subject `json:"-"`
}

// Picture is the address of a frame, with the candidate's heat map if it has one.
func (v candidateView) Picture(of store.Ref) string {
	if !v.Comparison.HeatMaps {
		return framePath(of)
	}
	return "/api/v1/models/" + v.ID + "/heat/" + url.PathEscape(of.Station) + "/" + url.PathEscape(of.ID)
}

// Outdated reports whether a station has another model than the candidate was compared with.
func (v candidateView) Outdated(site thresholds.Subject) bool {
	return v.Comparison != nil && site.Running.Model != v.Comparison.Against && site.Running.Model != v.Model
}

func (s *server) candidate(r *http.Request) (view candidateView, err error) {
	if view.Candidate, err = s.Models.Candidate(r.Context(), r.PathValue("id")); err != nil {
		return view, err
	}
	view.Sites, err = s.sites(r, view.Rule)
	return view, err
}

func (s *server) bundle(r *http.Request) ([]byte, error) {
	return s.Models.Bundle(r.Context(), r.PathValue("id"))
}

func (s *server) heatMap(r *http.Request) ([]byte, error) {
	c, err := s.Models.Candidate(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return s.Models.HeatMap(r.Context(), c.Model, store.Ref{Station: r.PathValue("station"), ID: r.PathValue("inspection")})
}

// ownHeatMap is by the model that made the inspection.
func (s *server) ownHeatMap(r *http.Request) ([]byte, error) {
	i, err := s.Store.Inspection(r.Context(), refOf(r))
	if err != nil {
		return nil, err
	}
	return s.Models.HeatMap(r.Context(), i.Model, i.Ref)
}

func (s *server) sites(r *http.Request, rule string) ([]thresholds.Subject, error) {
	all, err := thresholds.Subjects(r.Context(), s.Store)
	return slices.DeleteFunc(all, func(other thresholds.Subject) bool { return other.Rule != rule }), err
}

func (s *server) cancelCandidate(r *http.Request) (models.Candidate, error) {
	return s.Models.CancelCandidate(r.Context(), r.PathValue("id"))
}

func (s *server) compareAgain(r *http.Request) (models.Candidate, error) {
	return s.Models.CompareAgain(r.Context(), r.PathValue("id"))
}

func (s *server) rollOut(r *http.Request, order models.Order) (models.Rollout, error) {
	return s.Models.RollOut(r.Context(), r.PathValue("id"), order, author(r))
}

func (s *server) rollOutForm(r *http.Request) (string, error) {
	f := &fields{r: r}
	order := models.Order{Reason: f.text("reason"), Anyway: f.flag("anyway"), Consent: f.consent()}
	if order.Stations = r.Form["station"]; f.err != nil {
		return "", f.err
	}
	rollout, err := s.rollOut(r, order)
	return "/rollouts/" + rollout.ID, err
}

type rolloutView struct {
	models.Rollout
	// Policies are those of its change, with the stations' answers.
	Policies []store.Policy `json:"policies"`
}

// Waits reports whether there is more to come.
func (v rolloutView) Waits() bool {
	return v.State == models.Working || changeView{Policies: v.Policies}.Waits()
}

func (s *server) rollout(r *http.Request) (view rolloutView, err error) {
	if view.Rollout, err = s.Models.Rollout(r.Context(), r.PathValue("id")); err != nil || view.Change == "" {
		return view, err
	}
	change, err := s.Store.Change(r.Context(), view.Change)
	view.Policies = change.Policies
	return view, err
}

func (s *server) cancelRollout(r *http.Request) (models.Rollout, error) {
	return s.Models.CancelRollout(r.Context(), r.PathValue("id"))
}

func (s *server) cancelRolloutForm(r *http.Request) (string, error) {
	rollout, err := s.cancelRollout(r)
	return "/rollouts/" + rollout.ID, err
}
