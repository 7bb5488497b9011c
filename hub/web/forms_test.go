package web

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

func (g guarded) engineerAsks(request, body string) *httptest.ResponseRecorder {
	return g.ask(request, body, g.as(engineer)...)
}

func answerOf[T any](t *testing.T, w *httptest.ResponseRecorder) (result T) {
	t.Helper()
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &result))
	return result
}

func TestTheCostsFormReadsWhatPeopleTypeAndKeepsWhatItCannotShow(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	const rule = "/thresholds/press/crack"
	terms := answerOf[estimate.Costs](t, g.engineerAsks("POST /api/v1"+rule+"/costs",
		`{"costs": {"escape": [{"amount": 60, "share": 1}], "false_alarm": [{"amount": 5, "share": 0.7}, {"amount": 2.5, "share": 0.3}]}, "parts_per_hour": 900}`))
	typed := url.Values{"escape": {" 1 250,5 "}, "false_alarm": {"4.25"}, "max_alarm_rate": {"7 %"}, "max_review_rate": {"0,5"}}
	require.Equal(t, http.StatusSeeOther, g.engineerAsks("POST "+rule+"/costs", typed.Encode()).Code)
	costs := answerOf[struct{ Costs estimate.Costs }](t, g.engineerAsks("GET /api/v1"+rule, "")).Costs
	assert.Equal(t, tune.Costs{Escape: tune.Flat(1250.5), FalseAlarm: terms.Costs.FalseAlarm}, costs.Costs)
	assert.Equal(t, tune.Limits{MaxAlarmRate: new(0.07), MaxReviewRate: new(0.005)}, costs.Limits)
	assert.EqualValues(t, 900, costs.PartsPerHour)
	assert.Contains(t, g.engineerAsks("GET "+rule, "").Body.String(), `name="max_alarm_rate" value="7"`)
}

func TestLabelsFromTheFormAndTheirUndo(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	const one = "/inspections/press/one"
	type page struct {
		Inspection store.Inspection
		Labels     []store.Label
	}
	require.Equal(t, one, g.engineerAsks("POST "+one+"/labels", "label=good&class=dent&disposition=release").Header().Get("Location"))
	labelled := answerOf[page](t, g.engineerAsks("GET /api/v1"+one, ""))
	assert.Equal(t, store.Standing{Label: core.Good, Disposition: "release"}, labelled.Inspection.Standing)
	assert.Equal(t, store.FromHub, labelled.Labels[1].Source)

	undo := "POST " + one + "/labels/" + labelled.Labels[1].ID + "/undo"
	assert.Equal(t, http.StatusNotFound, g.ask(undo, "", g.as(reviewer)...).Code, "it is not theirs")
	assert.Equal(t, http.StatusSeeOther, g.engineerAsks(undo, "").Code)
	assert.Equal(t, core.Defect, answerOf[page](t, g.engineerAsks("GET /api/v1"+one, "")).Inspection.Label)
}

func TestBadInputIsNamed(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	for _, c := range [][3]string{
		{"GET /?period=year", "", "period must be"},
		{"GET /?from=2027-02-01&to=2027-01-01", "", "ends before it begins"},
		{"GET /inspections?from=1/2/2027", "", "such as 2027-01-31"},
		{"GET /inspections?verdict=fine", "", "verdict must be one of"},
		{"GET /inspections?order=score", "", "only a lot"},
		{"GET /inspections?limit=99999999", "", "limit must be"},
		{"GET /api/v1/thresholds/press/crack/what-if?review_at=0.9&reject_at=0.1", "", "is above reject_at"},
		{"POST /inspections/pull", "", "name the lot"},
		{"POST /dispositions", "", "choose a file"},
		{"POST /thresholds/press/crack/costs", "escape=1,250&false_alarm=5", "decimal comma"},
		{"POST /thresholds/press/crack/costs", "escape=60", "both needed"},
		{"POST /thresholds/press/crack/costs", "escape=60&false_alarm=5&max_alarm_rate=150", "from 0 to 100"},
		{"POST /api/v1/thresholds/press/crack/costs", `{"costs": {"escape": [{"amount": 60}], "false_alarm": []}}`, "no share"},
		{"POST /changes", "station=press&rule=crack&review_at=0.2&reason=why", "the model that they were chosen for"},
		{"POST /api/v1/inspections/press/one/labels", `{"lable": "good"}`, "unknown key"},
		{"POST /api/v1/inspections/press/one/settle", `{"label": "unsure"}`, "as good or as defect"},
		{"POST /api/v1/queue/claim", `{"count": 5000}`, "count must be"},
	} {
		answer := g.engineerAsks(c[0], c[1])
		assert.Equal(t, http.StatusBadRequest, answer.Code, c[0])
		assert.Contains(t, answer.Body.String(), c[2], c[0])
	}
}

func TestTheAPIRefusesAQueryThatItWouldIgnore(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	for _, route := range g.routes {
		if strings.Contains(route.pattern, "/api/") {
			answer := g.engineerAsks(route.pattern+"?staton=press", "")
			assert.Equal(t, http.StatusBadRequest, answer.Code, route.pattern)
			assert.Contains(t, answer.Body.String(), `unknown parameter \"staton\"`, route.pattern)
		}
	}
	for query, says := range map[string]string{
		"verdict=reject": "this call takes period, from, to, station, rule, sku, shift, lot",
		"sku=A&sku=B":    "more than once",
		"lot=100%":       "malformed",
	} {
		assert.Contains(t, g.engineerAsks("GET /api/v1/overview?"+query, "").Body.String(), says)
	}

	const figures = "period=all&from=2020-01-01&to=2999-01-01&station=press&rule=crack&sku=A&shift=early&lot=L7"
	const list = figures + "&part=P&verdict=pass&label=good&flagged=true&overridden=true&disputed=true&has_frame=true"
	for _, request := range []string{
		"GET /api/v1/overview?" + figures,
		"GET /api/v1/inspections?" + list + "&order=score&skip=1&limit=1",
		"POST /api/v1/inspections/pull?" + list + "&order=score",
		"GET /api/v1/export/report?period=all&station=press&label=defect&format=yolo&val=0&test=0&keep_alike=true",
		"GET /api/v1/findings?station=press&rule=crack",
		"GET /api/v1/thresholds/press/crack?period=7d&model=",
		"GET /api/v1/changes?before=2027-01-31",
		"GET /?staton=press",
	} {
		answer := g.engineerAsks(request, "")
		assert.Equal(t, http.StatusOK, answer.Code, "%s: %s", request, answer.Body)
	}
}
