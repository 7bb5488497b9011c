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
	const oneInspection, oneRule = "/inspections/{station}/{id}", "/thresholds/{station}/{rule}"
	return slices.Concat(s.accessRoutes(), s.exportRoutes(), s.modelRoutes(), s.trialRoutes(), s.groupRoutes(), []route{
		{"GET /assets/", anyone, s.assets},
		{"GET /healthz", anyone, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })},
		{"GET /metrics", reviewer, s.metrics()},
		{"/", reviewer, api(s, noSuchPage)},

		{"GET /{$}", reviewer, page(s, "overview", s.overview)},
		{"GET /api/v1/overview", reviewer, taking(api(s, s.overview), figureFilters)},
		{"GET /findings", reviewer, page(s, "findings", s.findings)},
		{"GET /api/v1/findings", reviewer, taking(api(s, s.findings), nil, "station", "rule")},
		{"GET /stations", reviewer, page(s, "stations", s.stations)},
		{"GET /api/v1/stations", reviewer, api(s, s.stations)},
		{"GET /stations/{station}", reviewer, page(s, "station", s.station)},
		{"GET /api/v1/stations/{station}", reviewer, api(s, s.station)},

		{"GET /review", reviewer, page(s, "review", s.queue)},
		{"GET /api/v1/queue", reviewer, api(s, s.queue)},
		{"POST /api/v1/queue/claim", reviewer, api(s, withBody(s.claim))},

		{"GET /inspections", reviewer, page(s, "inspections", s.inspections)},
		{"GET /api/v1/inspections", reviewer, taking(api(s, s.inspections), listFilters, "order", "skip", "limit")},
		{"POST /inspections/pull", reviewer, form(s, s.pullManyForm)},
		{"POST /api/v1/inspections/pull", reviewer, taking(api(s, s.pullMany), listFilters, "order")},
		{"GET " + oneInspection, reviewer, page(s, "inspection", s.inspection)},
		{"GET /api/v1" + oneInspection, reviewer, api(s, s.inspection)},
		{"GET /api/v1" + oneInspection + "/frame", reviewer, http.HandlerFunc(s.picture)},
		{"GET /api/v1" + oneInspection + "/heat", reviewer, file(s, "image/jpeg", s.ownHeatMap)},
		{"POST " + oneInspection + "/pull", reviewer, form(s, backToInspection(s.pullOne))},
		{"POST /api/v1" + oneInspection + "/pull", reviewer, api(s, s.pullOne)},
		{"POST " + oneInspection + "/labels", reviewer, form(s, backToInspection(withLabelForm(s.label)))},
		{"POST /api/v1" + oneInspection + "/labels", reviewer, api(s, withBody(s.label))},
		{"POST " + oneInspection + "/labels/{label}/undo", reviewer, form(s, backToInspection(s.undo))},
		{"POST /api/v1" + oneInspection + "/labels/{label}/undo", reviewer, taking(api(s, s.undo), nil, "desk")},
		{"POST " + oneInspection + "/settle", engineer, form(s, backToInspection(withLabelForm(s.settle)))},
		{"POST /api/v1" + oneInspection + "/settle", engineer, api(s, withBody(s.settle))},
		{"GET /dispositions", engineer, page(s, "dispositions", s.dispositions)},
		{"POST /dispositions", engineer, page(s, "dispositions", s.dispositionsForm)},
		{"POST /api/v1/dispositions", engineer, taking(api(s, s.dispositionsAPI), nil, "label", "station", "rule")},

		{"GET /thresholds", reviewer, page(s, "rules", s.rules)},
		{"GET /api/v1/thresholds", reviewer, api(s, s.rules)},
		{"GET " + oneRule, reviewer, page(s, "thresholds", s.thresholdsPage)},
		{"GET /api/v1" + oneRule, reviewer, taking(api(s, s.thresholds), ruleOptions)},
		{"GET " + oneRule + "/what-if", reviewer, page(s, "whatif", s.whatIf)},
		{"GET /api/v1" + oneRule + "/what-if", reviewer, taking(api(s, s.whatIf), ruleOptions, "review_at", "reject_at")},
		{"POST " + oneRule + "/costs", engineer, form(s, s.costsForm)},
		{"POST /api/v1" + oneRule + "/costs", engineer, taking(api(s, withBody(s.setCosts)), ruleOptions)},
		{"GET /changes", reviewer, page(s, "changes", s.changes)},
		{"GET /api/v1/changes", reviewer, taking(api(s, s.changes), nil, "before")},
		{"POST /changes", engineer, form(s, s.pushForm)},
		{"POST /api/v1/changes", engineer, api(s, withBody(s.push))},
		{"GET /changes/{id}", reviewer, page(s, "change", s.change)},
		{"GET /api/v1/changes/{id}", reviewer, api(s, s.change)},
		{"POST /changes/{id}/rollback", engineer, form(s, s.rollBackForm)},
		{"POST /api/v1/changes/{id}/rollback", engineer, api(s, withBody(s.rollBack))},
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
	{"Models", "/models", engineer},
	{"Changes", "/changes", reviewer},
	{"Findings", "/findings", reviewer},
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
			current := r.URL.Path == entry.path || strings.HasPrefix(r.URL.Path, entry.path+"/") ||
				entry.path == "/models" && (strings.HasPrefix(r.URL.Path, "/trials/") || strings.HasPrefix(r.URL.Path, "/rollouts/"))
			frame.Nav = append(frame.Nav, pagekit.Link{Text: entry.text, Path: entry.path, Current: current})
		}
	}
	if s.Disconnected != nil && s.Disconnected() {
		frame.Notice = "The hub cannot reach its broker, so nothing new arrives. Its log says why. The stations keep their records meanwhile."
	} else if until, err := s.Store.SimulatedUntil(r.Context()); err == nil && !until.IsZero() {
		frame.Notice = "The history up to " + pagekit.When(until.Time) + " is simulated."
	}
	return frame
}
