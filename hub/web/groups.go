package web

import (
	"net/http"
	"strings"

	"andon/hub/store"
	"andon/hub/thresholds"
)

func (s *server) groupRoutes() []route {
	return []route{
		{"GET /groups", reviewer, page(s, "groups", s.groups)},
		{"GET /api/v1/groups", reviewer, api(s, s.groups)},
		{"POST /groups", engineer, form(s, s.groupForm)},
		{"POST /api/v1/groups", engineer, api(s, withBody(s.setGroup))},
		{"POST /changes/{id}/rest", engineer, form(s, s.pushRestForm)},
		{"POST /api/v1/changes/{id}/rest", engineer, api(s, s.pushRest)},
	}
}

type groupsView struct {
	Groups []store.Group `json:"groups"`
	visit
}

func (s *server) groups(r *http.Request) (groupsView, error) {
	groups, err := s.Store.Groups(r.Context())
	return groupsView{groups, visitOf(r)}, err
}

func (s *server) setGroup(r *http.Request, group store.Group) (store.Group, error) {
	return thresholds.SetGroup(r.Context(), s.Store, group, author(r))
}

func (s *server) groupForm(r *http.Request) (string, error) {
	f := &fields{r: r}
	_, err := s.setGroup(r, store.Group{Name: f.text("name"), Stations: strings.Fields(strings.ReplaceAll(f.text("stations"), ",", " "))})
	return "/groups", err
}

func (s *server) pushRest(r *http.Request) (store.Change, error) {
	return thresholds.PushRest(r.Context(), s.Store, r.PathValue("id"), author(r))
}

func (s *server) pushRestForm(r *http.Request) (string, error) {
	change, err := s.pushRest(r)
	return "/changes/" + change.ID, err
}
