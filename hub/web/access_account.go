package web

import (
	"net/http"

	"andon/hub/access"
)

type accountView struct {
	access.Person
	Tokens []access.APIToken `json:"tokens"`

	New         access.APIToken `json:"-"`
	Changed     bool            `json:"-"`
	Origin      string          `json:"-"`
	MinPassword int             `json:"-"`
}

// origin is the hub's address as the browser has it.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func (s *server) account(r *http.Request) (accountView, error) {
	tokens, err := s.Guard.APITokens(r.Context())
	return accountView{Person: access.PersonOf(r.Context()), Tokens: tokens, Changed: r.URL.Query().Has("changed"), Origin: origin(r), MinPassword: access.MinPassword}, err
}

type tokenRequest struct {
	Purpose string `json:"purpose"`
}

func (s *server) newAPIToken(r *http.Request, request tokenRequest) (access.APIToken, error) {
	return s.Guard.NewAPIToken(r.Context(), request.Purpose)
}

func (s *server) newAPITokenPage(r *http.Request) (accountView, error) {
	token, err := s.newAPIToken(r, tokenRequest{r.PostFormValue("purpose")})
	if err != nil {
		return accountView{}, err
	}
	view, err := s.account(r)
	view.New = token
	return view, err
}

func (s *server) revokeAPIToken(r *http.Request) error {
	return s.Guard.RevokeAPIToken(r.Context(), r.PathValue("id"))
}

func (s *server) passwordForm(w http.ResponseWriter) http.Handler {
	return s.deedForm("/account?changed", func(r *http.Request) error {
		return s.Guard.ChangePassword(w, r, r.PostFormValue("old"), r.PostFormValue("new"))
	})
}

type passwordChange struct {
	Old string `json:"old"`
	New string `json:"new"`
}

func (s *server) passwordAPI(w http.ResponseWriter) http.Handler {
	return api(s, withBody(func(r *http.Request, change passwordChange) (struct{}, error) {
		return struct{}{}, s.Guard.ChangePassword(w, r, change.Old, change.New)
	}))
}
