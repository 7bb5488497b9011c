package web

import (
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"time"

	"andon/agent"
	"andon/internal/pagekit"
)

//go:embed templates/*.html assets
var files embed.FS

// pages are the station's own. They only show: what a person does on them goes to the API.
type pages struct {
	api
	templates pagekit.Pages
}

func (a api) boardRoutes(mux *http.ServeMux) {
	mux.Handle("GET "+prefix+"/board", answer(func(*http.Request) (agent.Board, error) { return a.Board(), nil }))
	mux.Handle("GET "+prefix+"/cameras/{id}/live", answer(func(r *http.Request) (agent.Live, error) { return a.Live(r.Context(), r.PathValue("id")) }))
}

func (a api) withPages(mux *http.ServeMux) *http.ServeMux {
	p := pages{a, pagekit.Parse(files, "templates/*.html", template.FuncMap{"clock": clock})}
	mux.Handle("GET /assets/", pagekit.NewAssets(files))
	mux.HandleFunc("GET "+signInPath, p.signIn)
	mux.HandleFunc("POST "+signInPath, p.signIn)
	mux.HandleFunc("POST /signout", p.signOut)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { p.render(w, r, http.StatusOK, "line", p.line(r)) })
	mux.HandleFunc("GET /review", func(w http.ResponseWriter, r *http.Request) { p.render(w, r, http.StatusOK, "review", p.line(r)) })
	mux.HandleFunc("GET /maintenance", p.maintenance)
	mux.HandleFunc("GET /maintenance/{camera}", p.maintenance)
	return mux
}

// person is whom a label from the page is by.
func (p pages) person(r *http.Request) string {
	if name, _, signedIn := p.session(r); signedIn && name != "" {
		return name
	}
	return "the station's page"
}

func (p pages) render(w http.ResponseWriter, r *http.Request, status int, template string, data any) {
	var frame pagekit.Frame
	if template != "signin" {
		frame.Product = p.Config().Station
		for _, link := range []pagekit.Link{{Text: "Line", Path: "/"}, {Text: "Review", Path: "/review"}, {Text: "Maintenance", Path: "/maintenance"}} {
			link.Current = r.URL.Path == link.Path || strings.HasPrefix(r.URL.Path, link.Path+"/")
			frame.Nav = append(frame.Nav, link)
		}
		if name, _, signedIn := p.session(r); signedIn {
			frame.Account, frame.SignOut = &pagekit.Link{Text: cmp.Or(name, "Signed in"), Path: signInPath}, "/signout"
		}
	}
	if err := p.templates.Render(w, status, template, frame, data); err != nil {
		p.Log.Error("a page could not be made", "page", template, "cause", err)
		fail(w, err, "")
	}
}

// clock writes a time as people on the floor say it, with the day only if that is not today.
func clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("2 Jan, 15:04")
}
