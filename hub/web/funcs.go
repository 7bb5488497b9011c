package web

import (
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"andon/agent/wire"
	"andon/hub/access"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
)

var funcs = template.FuncMap{
	"link":       link,
	"inspection": inspectionPath,
	"rule":       rulePath,
	"attention":  attentionPath,
	"json":       func(v viewing) string { return string(wire.Encode(v)) },
	"verdicts":   func() []core.Verdict { return core.Verdicts },
	"periods":    func() []period { return periods },
	"reversible": thresholds.Reversible,
	"minus":      func(a, b int64) int64 { return a - b },
}

// link is a path with a query, in which pairs of a key and a value are changed. An empty value removes its key.
func link(path string, query url.Values, pairs ...string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	for pair := range slices.Chunk(pairs, 2) {
		changed.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(changed, func(key string, _ []string) bool { return changed.Get(key) == "" })
	return (&url.URL{Path: path, RawQuery: changed.Encode()}).String()
}

func inspectionPath(ref store.Ref) string {
	return "/inspections/" + url.PathEscape(ref.Station) + "/" + url.PathEscape(ref.ID)
}

func framePath(ref store.Ref) string { return "/api/v1" + inspectionPath(ref) + "/frame" }

func rulePath(ref store.RuleRef) string {
	return "/thresholds/" + url.PathEscape(ref.Station) + "/" + url.PathEscape(ref.Rule)
}

// author is who makes a request.
func author(r *http.Request) string { return access.PersonOf(r.Context()).Name }

// visit is what a page needs to know of its request, and the API leaves out.
type visit struct {
	Query    url.Values `json:"-"`
	Me       string     `json:"-"`
	Engineer bool       `json:"-"`
}

func visitOf(r *http.Request) visit {
	person := access.PersonOf(r.Context())
	return visit{r.URL.Query(), person.Name, person.Role.Covers(access.Engineer)}
}
