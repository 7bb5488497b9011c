package web

import (
	"bytes"
	"image"
	"image/png"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/access"
	"andon/hub/models"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

// openRoutes is all that a stranger may reach. An addition here is a decision about security.
var openRoutes = []string{
	"GET /assets/", "GET /healthz", "GET /signin", "POST /signin", "POST /api/v1/signin",
	"GET /welcome", "POST /welcome", "POST /api/v1/welcome", "POST /api/v1/join",
}

// reviewersChanges is all that a reviewer may do beyond reading. Each may also stand under /api/v1.
var reviewersChanges = []string{
	"/signout", "/account/password", "/account/tokens", "/account/tokens/{id}/revoke",
	"/queue/claim", "/inspections/pull", "/inspections/{station}/{id}/pull",
	"/inspections/{station}/{id}/labels", "/inspections/{station}/{id}/labels/{label}/undo",
}

const markup = `<script>alert(1)</script>`

// guarded is the hub's whole handler, on a store in which every name that people give is markup.
type guarded struct {
	http.Handler
	routes []route
	tokens map[access.Role]string
	guard  *access.Guard
	store  *store.Store
}

func newGuarded(t *testing.T) guarded {
	dir := t.TempDir()
	kept := stock.Open(t, dir)
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	stock.Fill(t, kept, markup+"camera", stock.Frame{Picture: picture.Bytes(), Label: core.Defect, LabelClass: markup,
		ID: "one", Time: time.Now(), Score: new(core.Score(0.5)), Class: markup, Source: markup, Reason: markup,
		Context: core.Context{core.Part: markup, core.Lot: markup, core.SKU: markup, core.Shift: markup, core.Supplier: markup}})
	options := Options{Store: kept, Guard: access.New(kept, dir), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	var err error
	options.Models, err = models.Open(models.Options{Store: kept, Log: options.Log})
	require.NoError(t, err)
	t.Cleanup(options.Models.Close)
	g := guarded{New(options), (&server{Options: options}).routes(), map[access.Role]string{}, options.Guard, kept}
	for _, role := range []access.Role{reviewer, engineer} {
		person := access.Person{Name: markup + string(role), Role: role}
		_, err := g.guard.AddPerson(t.Context(), person)
		require.NoError(t, err)
		token, err := g.guard.NewAPIToken(access.WithPerson(t.Context(), person), markup)
		require.NoError(t, err)
		g.tokens[role] = token.Token
	}
	return g
}

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// ask calls a route, with its wildcards naming things that exist. headers are pairs of a name and a value.
func (g guarded) ask(pattern, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, ok := strings.Cut(pattern, " ")
	if !ok {
		method, path = http.MethodGet, pattern+"nowhere"
	}
	path = wildcard.ReplaceAllString(strings.NewReplacer("{$}", "", "{station}", stock.Station, "{rule}", "crack").Replace(path), "one")
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	g.ServeHTTP(w, r)
	return w
}

func (g guarded) as(role access.Role) []string {
	return []string{"Authorization", "Bearer " + g.tokens[role]}
}

func TestAStrangerReadsAndChangesNothing(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	require.Equal(t, "image/png", g.ask("GET /api/v1/inspections/{station}/{id}/frame", "", g.as(reviewer)...).Header().Get("Content-Type"))
	for _, route := range g.routes {
		for _, headers := range [][]string{nil, {"Authorization", "Bearer andon_api_wrong"}, {"Cookie", "andon_hub=" + g.tokens[engineer]}} {
			answer := g.ask(route.pattern, "{}", headers...)
			assert.NotRegexp(t, `alert\(1\)|\b`+stock.Station+`\b.*crack`, answer.Body.String(), route.pattern)
			switch {
			case slices.Contains(openRoutes, route.pattern):
			case strings.Contains(route.pattern, "/api/"):
				assert.Equal(t, http.StatusUnauthorized, answer.Code, route.pattern)
			default:
				assert.Equal(t, http.StatusSeeOther, answer.Code, route.pattern)
				assert.Regexp(t, `^/signin\b`, answer.Header().Get("Location"), route.pattern)
			}
		}
	}
}

func TestAReviewerOnlyLooksAndLabels(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	private := regexp.MustCompile(`/(people|enrolment|export|dispositions|models|rollouts|trials)\b`)
	for _, route := range g.routes {
		method, path, _ := strings.Cut(route.pattern, " ")
		allowed := slices.Contains(openRoutes, route.pattern) || slices.Contains(reviewersChanges, strings.TrimPrefix(path, "/api/v1")) ||
			path == "" || method == http.MethodGet && !private.MatchString(path)
		if !allowed {
			assert.Equal(t, http.StatusForbidden, g.ask(route.pattern, "{}", g.as(reviewer)...).Code, route.pattern)
		}
		assert.NotEqual(t, http.StatusForbidden, g.ask(route.pattern, "{}", g.as(engineer)...).Code, route.pattern)
	}
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	for _, route := range g.routes {
		if !strings.HasPrefix(route.pattern, "GET ") && route.pattern != "/" {
			for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
				assert.Equal(t, http.StatusForbidden, g.ask(route.pattern, "{}", append(from, g.as(engineer)...)...).Code, route.pattern)
			}
		}
	}
}

func TestMarkupStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	g, showing := newGuarded(t), []string{}
	for _, route := range g.routes {
		if !strings.HasPrefix(route.pattern, "GET ") {
			continue
		}
		answer := g.ask(route.pattern, "", g.as(engineer)...)
		assert.Less(t, answer.Code, http.StatusInternalServerError, route.pattern)
		if strings.HasPrefix(answer.Header().Get("Content-Type"), "text/html") {
			assert.NotContains(t, answer.Body.String(), markup, route.pattern)
			if strings.Contains(answer.Body.String(), "&lt;/script&gt;camera") {
				showing = append(showing, route.pattern)
			}
		}
	}
	assert.Subset(t, showing, []string{"GET /{$}", "GET /stations/{station}", "GET /inspections/{station}/{id}"}, "the pages that name the camera")
}

func TestSigningInLeadsOnlyToThisHub(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	link, err := g.guard.AddPerson(t.Context(), access.Person{Name: "Ada", Role: reviewer})
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, g.ask("GET "+link, "").Code)
	short := g.ask("POST "+link, "password=short")
	assert.Equal(t, http.StatusBadRequest, short.Code)
	assert.Contains(t, short.Body.String(), "at least 10 characters")
	require.Equal(t, http.StatusSeeOther, g.ask("POST "+link, "password=a+few+plain+words").Code)

	var session string
	for next, want := range map[string]string{"/account?a=b%20c": "/account?a=b%20c", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/", "https://other.example": "/"} {
		answer := g.ask("POST /signin", "name=ada&password=a+few+plain+words&next="+url.QueryEscape(next))
		assert.Equal(t, want, answer.Header().Get("Location"))
		session, _, _ = strings.Cut(answer.Header().Get("Set-Cookie"), ";")
	}
	assert.Equal(t, http.StatusOK, g.ask("GET /account", "", "Cookie", session).Code)
	g.ask("POST /signout", "", "Cookie", session)
	assert.Equal(t, "/signin?next=%2Faccount", g.ask("GET /account", "", "Cookie", session).Header().Get("Location"))
	assert.Equal(t, http.StatusUnauthorized, g.ask("POST /signin", "name=ada&password=wrong").Code)
}
