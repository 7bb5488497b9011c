package web

import (
	"io"
	"net/http"

	"andon/hub/late"
	"andon/internal/core"
)

type dispositionsView struct{ Result *late.Result }

func (s *server) dispositions(*http.Request) (dispositionsView, error) {
	return dispositionsView{}, nil
}

func (s *server) dispositionsForm(r *http.Request) (dispositionsView, error) {
	file, err := upload(r)
	if err != nil {
		return dispositionsView{}, err
	}
	defer file.Close()
	result, err := s.importLate(r, file, r.FormValue)
	return dispositionsView{&result}, err
}

func (s *server) dispositionsAPI(r *http.Request) (late.Result, error) {
	return s.importLate(r, r.Body, r.URL.Query().Get)
}

func (s *server) importLate(r *http.Request, file io.Reader, option func(string) string) (late.Result, error) {
	defaults := late.Defaults{Station: option("station"), Rule: option("rule"), Label: core.Label(option("label"))}
	return late.Import(r.Context(), s.Store, file, defaults, author(r))
}
