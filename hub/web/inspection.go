package web

import (
	"cmp"
	"fmt"
	"net/http"

	"andon/agent/wire"
	"andon/hub/store"
	"andon/internal/core"
)

type inspectionView struct {
	store.Inspection `json:"inspection"`
	Record           wire.Inspection `json:"record,omitzero"`
	Viewing          viewing         `json:"viewing"`
	Labels           []store.Label   `json:"labels"`
	Pull             *store.Command  `json:"pull"`
	HandBack         *store.Command  `json:"hand_back"`
	visit
}

func refOf(r *http.Request) store.Ref {
	return store.Ref{Station: r.PathValue("station"), ID: r.PathValue("id")}
}

func (s *server) inspection(r *http.Request) (view inspectionView, err error) {
	ctx, ref := r.Context(), refOf(r)
	if view.Inspection, err = s.Store.Inspection(ctx, ref); err != nil {
		return view, fmt.Errorf("inspection %.80q of station %.80q: %w", ref.ID, ref.Station, err)
	}
	var errs [5]error
	view.visit = visitOf(r)
	view.Record, errs[0] = s.Store.Record(ctx, ref)
	view.Viewing, errs[1] = s.viewing(ctx, view.Inspection, s.cameraNames(ctx))
	view.Labels, errs[2] = s.Store.Labels(ctx, ref)
	view.Pull, errs[3] = s.commandAbout(ctx, ref, wire.PullFrame)
	view.HandBack, errs[4] = s.commandAbout(ctx, ref, wire.HandBack)
	return view, cmp.Or(errs[:]...)
}

func (s *server) picture(w http.ResponseWriter, r *http.Request) {
	frame, picture, err := s.Store.Picture(r.Context(), refOf(r))
	if err != nil {
		s.fail(w, r, fmt.Errorf("the frame: %w", err))
		return
	}
	w.Header().Set("Content-Type", frame.Type)
	_, _ = w.Write(picture) // fails only if the caller has gone
}

func (s *server) pullOne(r *http.Request) (pulled, error) {
	inspection, err := s.Store.Inspection(r.Context(), refOf(r))
	if err != nil || inspection.Framed {
		return pulled{}, err
	}
	return pulled{1}, s.Store.Pull(r.Context(), []store.Ref{inspection.Ref})
}

func backToInspection[T any](do func(*http.Request) (T, error)) func(*http.Request) (string, error) {
	return func(r *http.Request) (string, error) {
		_, err := do(r)
		return inspectionPath(refOf(r)), err
	}
}

type labelRequest struct {
	// ID, if given, makes it safe to send the label again.
	ID          string     `json:"id"`
	Label       core.Label `json:"label"`
	Class       string     `json:"class"`
	Note        string     `json:"note"`
	Disposition string     `json:"disposition"`
	Seconds     float64    `json:"seconds"`
	Desk        string     `json:"desk"` // as in the claim that gave the frame
}

func withLabelForm[T any](call func(*http.Request, labelRequest) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (T, error) {
		f := &fields{r: r}
		return call(r, labelRequest{Label: core.Label(f.text("label")), Class: f.text("class"), Note: f.text("note"), Disposition: f.text("disposition")})
	}
}

// label counts as from the queue only if the queue gave this frame to the caller.
func (s *server) label(r *http.Request, request labelRequest) (store.Label, error) {
	held, err := s.Store.Holds(r.Context(), holderOf(r, request.Desk), refOf(r))
	if err != nil {
		return store.Label{}, err
	} else if held {
		return s.addLabel(r, request, store.FromQueue)
	}
	return s.addLabel(r, request, store.FromHub)
}

func (s *server) settle(r *http.Request, request labelRequest) (store.Label, error) {
	return s.addLabel(r, request, store.Settled)
}

func (s *server) addLabel(r *http.Request, request labelRequest, source store.Source) (store.Label, error) {
	ref := refOf(r)
	if request.Label != core.Defect {
		request.Class = ""
	}
	labels := []store.Label{{
		Station: ref.Station, Inspection: ref.ID, ID: request.ID, Source: source, Author: author(r),
		Label: request.Label, Class: request.Class, Note: request.Note, Disposition: request.Disposition, Seconds: request.Seconds,
	}}
	_, err := s.Store.AddLabels(r.Context(), labels)
	return labels[0], err
}

func (s *server) undo(r *http.Request) (store.Inspection, error) {
	holder := ""
	if r.URL.Query().Has("desk") {
		holder = holderOf(r, r.URL.Query().Get("desk"))
	}
	if err := s.Store.Undo(r.Context(), refOf(r), r.PathValue("label"), author(r), holder); err != nil {
		return store.Inspection{}, err
	}
	return s.Store.Inspection(r.Context(), refOf(r))
}
