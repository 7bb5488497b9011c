package web

import (
	"net/http"
	"slices"
	"strings"

	"andon/hub/access"
	"andon/internal/pagekit"
)

// route is one address. Each states the role that it needs, so none is open by oversight.
type route struct {
	pattern string
	role    access.Role
	handler http.Handler
}

const (
	// anyone is for what shows nothing of the plant, or checks a secret of its own.
	anyone   access.Role = "anyone"
	reviewer             = access.Reviewer
	engineer             = access.Engineer
)

func (s *server) routes() []route {
	return slices.Concat(s.accessRoutes(), s.exportRoutes(), []route{
		{"GET /assets/", anyone, s.assets},
		{"GET /healthz", anyone, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })},
		{"/", reviewer, api(s, noSuchPage)},
	})
}

var navigation = []struct {
	text, path string
	role       access.Role
}{
	{"Overview", "/", reviewer},
	{"Review", "/review", reviewer},
	{"Parts", "/inspections", reviewer},
	{"Thresholds", "/thresholds", reviewer},
	{"Changes", "/changes", reviewer},
	{"Stations", "/stations", reviewer},
	{"Export", "/export", engineer},
	{"Enrolment", "/enrolment", engineer},
	{"People", "/people", engineer},
}

// frame is what surrounds the page that answers r.
func (s *server) frame(r *http.Request) pagekit.Frame {
	frame, person := pagekit.Frame{Product: "hub"}, access.PersonOf(r.Context())
	if person.Name == "" {
		return frame
	}
	frame.Account, frame.SignOut = &pagekit.Link{Text: person.Name, Path: "/account", Current: strings.HasPrefix(r.URL.Path, "/account")}, "/signout"
	for _, entry := range navigation {
		if person.Role.Covers(entry.role) {
			current := r.URL.Path == entry.path || strings.HasPrefix(r.URL.Path, entry.path+"/")
			frame.Nav = append(frame.Nav, pagekit.Link{Text: entry.text, Path: entry.path, Current: current})
		}
	}
	if until, err := s.Store.SimulatedUntil(r.Context()); err == nil && !until.IsZero() {
		frame.Notice = "The history up to " + pagekit.When(until.Time) + " is simulated."
	}
	return frame
}
