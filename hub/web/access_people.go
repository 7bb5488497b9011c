package web

import (
	"net/http"

	"andon/hub/access"
)

type peopleView struct {
	People []access.Member `json:"people"`
	New    personChanged   `json:"-"`
}

// personChanged has a link if the person is to choose a password.
type personChanged struct {
	Name string `json:"name"`
	Link string `json:"link,omitempty"`
}

// personRequest names the person in the body, since a name may hold what a path cannot.
type personRequest struct {
	Name string      `json:"name"`
	Role access.Role `json:"role,omitempty"`
}

func personForm(r *http.Request) personRequest {
	return personRequest{r.PostFormValue("name"), access.Role(r.PostFormValue("role"))}
}

func (s *server) people(r *http.Request) (peopleView, error) {
	people, err := s.Guard.People(r.Context())
	return peopleView{People: people}, err
}

func (s *server) addPerson(r *http.Request, p personRequest) (personChanged, error) {
	link, err := s.Guard.AddPerson(r.Context(), access.Person(p))
	return personChanged{p.Name, origin(r) + link}, err
}

func (s *server) newLink(r *http.Request, p personRequest) (personChanged, error) {
	link, err := s.Guard.NewLink(r.Context(), p.Name)
	return personChanged{p.Name, origin(r) + link}, err
}

func (s *server) setRole(r *http.Request, p personRequest) (personChanged, error) {
	return personChanged{Name: p.Name}, s.Guard.SetRole(r.Context(), access.Person(p))
}

func (s *server) removePerson(r *http.Request, p personRequest) (personChanged, error) {
	return personChanged{Name: p.Name}, s.Guard.RemovePerson(r.Context(), p.Name)
}

type personChange func(*http.Request, personRequest) (personChanged, error)

// peopleWithLink shows the list with a new link, which cannot be shown later.
func (s *server) peopleWithLink(change personChange) http.Handler {
	return page(s, "people", func(r *http.Request) (peopleView, error) {
		made, err := change(r, personForm(r))
		if err != nil {
			return peopleView{}, err
		}
		view, err := s.people(r)
		view.New = made
		return view, err
	})
}

func (s *server) peopleForm(change personChange) http.Handler {
	return s.deedForm("/people", func(r *http.Request) error {
		_, err := change(r, personForm(r))
		return err
	})
}
