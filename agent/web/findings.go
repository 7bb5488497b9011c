package web

import (
	"net/http"

	"andon/agent/wire"
)

// Findings is the answer about a station's open findings.
type Findings struct {
	Findings []wire.Finding `json:"findings"`
}

func (a api) diagnosisRoutes(mux *http.ServeMux) {
	mux.Handle("GET "+prefix+"/findings", answer(func(*http.Request) (Findings, error) { return Findings{a.Findings()}, nil }))
	mux.Handle("GET "+prefix+"/trends", answer(func(r *http.Request) ([]wire.Trend, error) { return a.Trends(r.FormValue("rule")) }))
	mux.Handle("POST "+prefix+"/baseline", answer(withJSON(a.TakeBaseline)))
	mux.HandleFunc("GET "+prefix+"/evidence/{id}", func(w http.ResponseWriter, r *http.Request) {
		picture, err := a.Evidence(r.PathValue("id"))
		writePicture(w, picture, err)
	})
}
