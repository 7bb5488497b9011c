// Package web is a station's pages and its HTTP API. The API is on the network for other systems,
// and on a socket in the data folder for the commands.
package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"andon/agent"
	"andon/agent/wire"
	"andon/decide"
	"andon/internal/core"
	"andon/internal/strictjson"
)

const (
	prefix        = "/api/v1"
	maxJSONBytes  = 64 << 10
	maxImageBytes = 64 << 20
)

// Failure is the body of every answer that is not a success.
type Failure struct {
	Error string `json:"error"`
	// Verdict is `error` where the request was a trigger, for callers that look at nothing else.
	Verdict core.Verdict `json:"verdict,omitempty"`
}

// Confirmation names the rule whose thresholds to confirm; empty means all.
type Confirmation struct {
	Rule string `json:"rule,omitempty"`
}

type api struct{ *agent.Station }

func (a api) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", a.ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.Metrics(), promhttp.HandlerOpts{}))

	mux.Handle("GET "+prefix+"/status", answer(func(*http.Request) (wire.Status, error) { return a.Status(), nil }))
	mux.Handle("GET "+prefix+"/policy", answer(func(*http.Request) (decide.Policy, error) { return a.Policy(), nil }))
	mux.Handle("GET "+prefix+"/set-aside", answer(func(*http.Request) (wire.Records, error) { return a.SetAside() }))
	mux.Handle("GET "+prefix+"/inspections", answer(a.inspectionsOfPart))
	mux.Handle("GET "+prefix+"/inspections/{id}", answer(a.inspection))
	mux.HandleFunc("GET "+prefix+"/inspections/{id}/frame", a.frame)
	mux.Handle("POST "+prefix+"/labels", answer(withJSON(a.Label)))
	mux.Handle("POST "+prefix+"/context", answer(withJSON(a.SetContext)))
	mux.Handle("POST "+prefix+"/divert", answer(withJSON(a.Divert)))
	mux.Handle("POST "+prefix+"/trigger", answer(withJSON(func(t wire.TriggerRequest) (wire.Outcome, error) { return a.Trigger(t, nil) })))
	mux.Handle("POST "+prefix+"/image", answer(a.image))
	a.diagnosisRoutes(mux)
	a.boardRoutes(mux)
	return mux
}

// localRoutes adds what only someone with access to the data folder may do.
func (a api) localRoutes() *http.ServeMux {
	mux := a.routes()
	thenStatus := func(err error) (wire.Status, error) { return a.Status(), err }
	mux.Handle("POST "+prefix+"/policy/reset", answer(func(*http.Request) (wire.Status, error) { return thenStatus(a.ResetPolicy()) }))
	mux.Handle("POST "+prefix+"/model/rollback", answer(func(*http.Request) (wire.Status, error) { return thenStatus(a.RollBack()) }))
	mux.Handle("POST "+prefix+"/policy/confirm", answer(withJSON(func(c Confirmation) (wire.Status, error) { return thenStatus(a.ConfirmThresholds(c.Rule)) })))
	return mux
}

func (a api) ready(w http.ResponseWriter, _ *http.Request) {
	if reasons := a.Unready(); len(reasons) > 0 {
		http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

func (a api) inspectionsOfPart(r *http.Request) ([]agent.Past, error) {
	return a.Find(wire.Target{Part: r.FormValue("part"), Rule: r.FormValue("rule")})
}

func (a api) inspection(r *http.Request) (agent.Past, error) {
	found, err := a.Find(wire.Target{Inspection: r.PathValue("id")})
	if err != nil {
		return agent.Past{}, err
	}
	return found[0], nil
}

func (a api) frame(w http.ResponseWriter, r *http.Request) {
	past, err := a.inspection(r)
	if err == nil && len(past.Picture) == 0 {
		err = agent.ErrNoPicture
	}
	writePicture(w, past.Picture, err)
}

func writePicture(w http.ResponseWriter, picture []byte, err error) {
	if err != nil {
		fail(w, err, "")
		return
	}
	w.Header().Set("Content-Type", http.DetectContentType(picture))
	_, _ = w.Write(picture)
}

// image takes the trigger's fields from the query, where every other key is context.
func (a api) image(r *http.Request) (wire.Outcome, error) {
	var err error
	request := wire.TriggerRequest{Context: core.Context{}}
	for key, values := range r.URL.Query() {
		switch value := values[0]; key {
		case "rule":
			request.Rule = value
		case "camera":
			request.Camera = value
		case "deadline_ms":
			if request.DeadlineMS, err = strconv.ParseInt(value, 10, 64); err != nil {
				return wire.Outcome{}, core.Invalidf("deadline_ms must be a whole number")
			}
		default:
			request.Context[core.ContextKey(key)] = value
		}
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return wire.Outcome{}, core.Invalidf("send the image itself as the body, not a form: curl --data-binary @FILE")
	}
	body, err := readBody(r, maxImageBytes)
	if err != nil {
		return wire.Outcome{}, err
	}
	return a.Trigger(request, body)
}

func readBody(r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	return io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
}

// withJSON reads an empty body as an empty request.
func withJSON[Request, Result any](run func(Request) (Result, error)) func(*http.Request) (Result, error) {
	return func(r *http.Request) (result Result, err error) {
		var request Request
		body, err := readBody(r, maxJSONBytes)
		if err == nil && len(body) > 0 {
			request, err = strictjson.Decode[Request](body)
		}
		if err != nil {
			return result, err
		}
		return run(request)
	}
}

func answer[Result any](run func(*http.Request) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := run(r)
		if _, isTrigger := any(result).(wire.Outcome); err != nil && isTrigger {
			fail(w, err, core.Error)
		} else if err != nil {
			fail(w, err, "")
		} else {
			writeJSON(w, http.StatusOK, result)
		}
	}
}

func fail(w http.ResponseWriter, err error, verdict core.Verdict) {
	status := http.StatusServiceUnavailable
	if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("the body is larger than the limit of %d bytes", tooLarge.Limit)
	} else if errors.Is(err, core.ErrInvalid) {
		status = http.StatusBadRequest
	} else if errors.Is(err, agent.ErrNotFound) || errors.Is(err, agent.ErrNoPicture) {
		status = http.StatusNotFound
	}
	writeJSON(w, status, Failure{err.Error(), verdict})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(wire.Encode(body), '\n'))
}
