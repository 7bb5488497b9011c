package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"andon/internal/core"
)

// The parameters that several calls of the API share.
var (
	figureFilters = []string{"period", "from", "to", "station", "rule", "sku", "shift", "lot"}
	listFilters   = slices.Concat(figureFilters, []string{"part", "verdict", "label", "flagged", "overridden", "disputed", "has_frame"})
	ruleOptions   = []string{"period", "model"}
)

// queried is a call of the API with the parameters that it takes. Any other call takes none.
type queried struct {
	http.Handler
	parameters []string
}

func taking(call http.Handler, shared []string, own ...string) queried {
	return queried{call, slices.Concat(shared, own)}
}

// strictQuery refuses what a call would ignore, since a misspelt filter would give the figures of
// all parts. Pages are lenient: their links carry one query from page to page.
func (s *server) strictQuery(call http.Handler) http.Handler {
	known, _ := call.(queried)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkQuery(r.URL.RawQuery, known.parameters); err != nil {
			s.fail(w, r, err)
		} else {
			call.ServeHTTP(w, r)
		}
	})
}

func checkQuery(raw string, known []string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return core.Invalidf("the query is malformed: %w; write %% as %%25 and ; as %%3B", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case len(known) == 0:
			return core.Invalidf("unknown parameter %.60q; this call takes none in its query", name)
		case !slices.Contains(known, name):
			return core.Invalidf("unknown parameter %.60q; this call takes %s", name, strings.Join(known, ", "))
		case len(query[name]) > 1:
			return core.Invalidf("the parameter %s is given more than once; it takes one value", name)
		}
	}
	return nil
}
