package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/strictjson"
)

// The limits of a request's body.
const (
	maxUpload = 64 << 20
	maxJSON   = 4 << 20
)

// page shows what load returns, in the template of that name.
func page[T any](s *server, template string, load func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, err := load(r); err != nil {
			s.fail(w, r, err)
		} else {
			s.render(w, r, http.StatusOK, template, data)
		}
	})
}

// api answers with what call returns, as JSON.
func api[T any](s *server, call func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if result, err := call(r); err != nil {
			s.fail(w, r, err)
		} else {
			writeJSON(w, http.StatusOK, result)
		}
	})
}

// file answers with the bytes that load returns.
func file(s *server, contentType string, load func(*http.Request) ([]byte, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, err := load(r)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(content) // fails only if the caller has gone
	})
}

// form sends the browser on to the path that submit returns.
func form(s *server, submit func(*http.Request) (next string, err error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if next, err := submit(r); err != nil {
			s.fail(w, r, err)
		} else {
			http.Redirect(w, r, next, http.StatusSeeOther)
		}
	})
}

// withBody gives call the request's JSON, in which a misspelt field is an error.
func withBody[Body, Result any](call func(*http.Request, Body) (Result, error)) func(*http.Request) (Result, error) {
	return func(r *http.Request) (none Result, err error) {
		text, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxJSON))
		if err != nil {
			return none, err
		}
		body, err := strictjson.Decode[Body](text)
		if err != nil {
			return none, err
		}
		return call(r, body)
	}
}

func (s *server) render(w http.ResponseWriter, r *http.Request, status int, template string, data any) {
	if err := s.pages.Render(w, status, template, s.frame(r), data); err != nil {
		s.Log.Error("a page could not be drawn", "page", template, "cause", err)
		http.Error(w, "The page could not be drawn. The hub's log says why.", http.StatusInternalServerError)
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, result T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // fails only if the caller has gone
}

type failure struct {
	Title string `json:"-"`
	Error string `json:"error"`
}

// fail tells people of their own mistakes, and keeps the details of ours for the log.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, answer := http.StatusBadRequest, failure{"That did not work", err.Error()}
	switch tooLarge, is := errors.AsType[*http.MaxBytesError](err); {
	case is:
		status, answer.Error = http.StatusRequestEntityTooLarge, "the request is over the limit of "+humanize.IBytes(uint64(tooLarge.Limit))
	case errors.Is(err, store.ErrNotFound):
		status, answer.Title = http.StatusNotFound, "Not found"
	case refusalStatus(err) != 0:
		status, answer.Title = refusalStatus(err), "Not allowed"
	case errors.Is(err, core.ErrInvalid):
	case r.Context().Err() != nil:
		return
	default:
		s.Log.Error("a request failed", "route", r.Pattern, "cause", err)
		status, answer.Error = http.StatusInternalServerError, "the hub failed; its log says why"
	}
	if strings.HasPrefix(r.URL.Path, "/api/") {
		writeJSON(w, status, answer)
	} else {
		s.render(w, r, status, "failure", answer)
	}
}

func noSuchPage(r *http.Request) (struct{}, error) {
	return struct{}{}, fmt.Errorf("%s %.200s: %w", r.Method, r.URL.Path, store.ErrNotFound)
}
