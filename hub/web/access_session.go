package web

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"andon/hub/access"
	"andon/internal/core"
)

const signInPath = "/signin"

// refuse answers for the guard.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if !errors.Is(err, access.ErrSignIn) || strings.HasPrefix(r.URL.Path, "/api/") {
		s.fail(w, r, err)
		return
	}
	next := signInPath
	if r.Method == http.MethodGet && r.URL.RequestURI() != "/" {
		next += "?next=" + url.QueryEscape(r.URL.RequestURI())
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// refusalStatus is 0 for an error that is none of the guard's.
func refusalStatus(err error) int {
	switch {
	case errors.Is(err, access.ErrSignIn), errors.Is(err, access.ErrWrongPassword):
		return http.StatusUnauthorized
	case errors.Is(err, access.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, access.ErrThrottled):
		return http.StatusTooManyRequests
	default:
		return 0
	}
}

// maxStranger bounds the body of a request from someone who has not signed in.
const maxStranger = 16 << 10

// Browsers read //host and /\host as another site, also with a tab or a line break between.
var localPath = regexp.MustCompile(`^/([A-Za-z0-9?][!-\[\]-~]*)?$`)

// credentials is the sign-in form, the welcome form, and the body of their API calls.
type credentials struct {
	Key      string `json:"key,omitempty"`
	Name     string `json:"name"`
	Password string `json:"password"`
}

type doorView struct {
	credentials
	Invited     access.Person
	Next, Error string
	MinPassword int
}

func (s *server) signInForm(r *http.Request) (doorView, error) {
	return doorView{Name: r.PostFormValue("name"), Next: r.FormValue("next")}, nil
}

func (s *server) welcomeForm(r *http.Request) (view doorView, err error) {
	view = doorView{Key: r.FormValue("key"), Name: r.PostFormValue("name"), MinPassword: access.MinPassword}
	view.Invited, err = s.Guard.Invited(r.Context(), view.Key)
	return view, err
}

// entrance is a way to get a session.
type entrance func(http.ResponseWriter, *http.Request, credentials) (access.Person, error)

func (s *server) signIn(w http.ResponseWriter, r *http.Request, c credentials) (access.Person, error) {
	return s.Guard.SignIn(w, r, c.Name, c.Password)
}

func (s *server) welcome(w http.ResponseWriter, r *http.Request, c credentials) (access.Person, error) {
	return s.Guard.Welcome(w, r, c.Key, c.Name, c.Password)
}

// door takes the form of an entrance, and shows it again after a mistake.
func (s *server) door(template string, load func(*http.Request) (doorView, error), enter entrance) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		view, err := load(r)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		_, err = enter(w, r, credentials{view.Key, view.Name, r.PostFormValue("password")})
		status := refusalStatus(err)
		if errors.Is(err, core.ErrInvalid) {
			status = http.StatusBadRequest
		}
		switch {
		case status != 0:
			view.Error = err.Error()
			s.render(w, r, status, template, view)
		case err != nil:
			s.fail(w, r, err)
		case localPath.MatchString(view.Next):
			http.Redirect(w, r, view.Next, http.StatusSeeOther)
		default:
			http.Redirect(w, r, "/", http.StatusSeeOther)
		}
	})
}

// withCookie is for handlers that set the session's cookie.
func withCookie(build func(http.ResponseWriter) http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { build(w).ServeHTTP(w, r) })
}

func (s *server) doorAPI(enter entrance) http.Handler {
	return withCookie(func(w http.ResponseWriter) http.Handler {
		return api(s, withBody(func(r *http.Request, c credentials) (access.Person, error) { return enter(w, r, c) }))
	})
}

func (s *server) signOutForm(w http.ResponseWriter) http.Handler {
	return form(s, func(r *http.Request) (string, error) { return signInPath, s.Guard.SignOut(w, r) })
}

func (s *server) signOutAPI(w http.ResponseWriter) http.Handler {
	return s.deed(func(r *http.Request) error { return s.Guard.SignOut(w, r) })
}

// deed answers {} for a change that has nothing to show.
func (s *server) deed(do func(*http.Request) error) http.Handler {
	return api(s, func(r *http.Request) (struct{}, error) { return struct{}{}, do(r) })
}

// deedForm does the same for a form, and sends the browser on.
func (s *server) deedForm(next string, do func(*http.Request) error) http.Handler {
	return form(s, func(r *http.Request) (string, error) { return next, do(r) })
}
