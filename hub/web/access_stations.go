package web

import (
	"net/http"
	"strings"

	"andon/hub/access"
)

type enrolmentView struct {
	Stations []access.Enrolment `json:"stations"`
	Tokens   []access.JoinToken `json:"tokens"`
	New      access.JoinToken   `json:"-"`
}

func (s *server) enrolment(r *http.Request) (view enrolmentView, err error) {
	if view.Stations, err = s.Guard.Enrolments(r.Context()); err == nil {
		view.Tokens, err = s.Guard.JoinTokens(r.Context())
	}
	return view, err
}

type joinTokenRequest struct {
	Station string `json:"station,omitempty"`
}

func (s *server) newJoinToken(r *http.Request, request joinTokenRequest) (access.JoinToken, error) {
	return s.Guard.NewJoinToken(r.Context(), strings.TrimSpace(request.Station))
}

func (s *server) newJoinTokenPage(r *http.Request) (enrolmentView, error) {
	token, err := s.newJoinToken(r, joinTokenRequest{r.PostFormValue("station")})
	if err != nil {
		return enrolmentView{}, err
	}
	view, err := s.enrolment(r)
	view.New = token
	return view, err
}

func (s *server) withdrawJoinToken(r *http.Request) error {
	return s.Guard.WithdrawJoinToken(r.Context(), r.PathValue("id"))
}

func (s *server) revokeStation(r *http.Request) error {
	return s.Guard.RevokeStation(r.Context(), r.PathValue("station"))
}
