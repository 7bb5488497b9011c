// Package web is the hub's pages and its JSON API. A page and its API call share one function,
// which returns what both show. routes.go lists them all.
package web

import (
	"embed"
	"log/slog"
	"net/http"
	"strings"

	"andon/hub/access"
	"andon/hub/models"
	"andon/hub/store"
	"andon/internal/pagekit"
	"andon/internal/report"
)

//go:embed templates/*.html assets
var files embed.FS

// Options are what the pages stand on.
type Options struct {
	Store  *store.Store
	Guard  *access.Guard
	Log    *slog.Logger
	Models *models.Workshop
	// Disconnected, if set, reports whether the hub is cut off from its broker.
	Disconnected func() bool
}

type server struct {
	Options
	pages  pagekit.Pages
	assets pagekit.Assets
}

// New returns the handler for all of the hub's addresses.
func New(options Options) http.Handler {
	s := &server{Options: options, pages: pagekit.Parse(files, "templates/*.html", funcs), assets: pagekit.NewAssets(files)}
	s.assets["report.css"] = []byte(report.Style)
	s.Guard.Refuse = s.refuse
	mux := http.NewServeMux()
	for _, route := range s.routes() {
		handler := route.handler
		if strings.Contains(route.pattern, " /api/") {
			handler = s.strictQuery(handler)
		}
		if route.role != anyone {
			handler = s.Guard.Require(route.role, handler)
		}
		mux.Handle(route.pattern, http.MaxBytesHandler(handler, maxUpload))
	}
	return pagekit.Secure(mux)
}
