package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"andon/agent"
	"andon/agent/wire"
	"andon/buffer"
	"andon/config"
	"andon/internal/core"
)

// ErrRunning means that a station is running on the data folder.
var ErrRunning = errors.New("a station is already running on it")

// Open is agent.Open that waits out a command, which holds the data folder for a moment, and fails
// at once, with ErrRunning, if a station holds it.
func Open(ctx context.Context, cfg *config.Config, options agent.Options) (*agent.Station, error) {
	const patience = 15 * time.Second
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if conn, err := dialSocket(ctx, cfg.Data); err == nil {
			_ = conn.Close()
			return nil, fmt.Errorf("data folder %s: %w; stop that one, or give this one its own `data`", cfg.Data, ErrRunning)
		} else if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("data folder %s: %w; run this as the user that the station runs as", cfg.Data, fs.ErrPermission)
		}
		station, err := agent.Open(cfg, options)
		if !errors.Is(err, buffer.ErrLocked) || time.Since(start) > patience || ctx.Err() != nil {
			return station, err
		}
	}
}

// Client is how a command reaches a station. It works the same whether or not that is running.
type Client struct {
	http    http.Client
	stopped *agent.Station
}

// Connect uses the running station's socket, or else opens the data folder itself.
func Connect(ctx context.Context, cfg *config.Config) (*Client, error) {
	station, err := Open(ctx, cfg, agent.Options{Mode: agent.Stopped, Log: slog.Default()})
	if errors.Is(err, ErrRunning) {
		dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialSocket(ctx, cfg.Data) }
		return &Client{http: http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: 2 * config.MaxDeadline}}, nil
	} else if err != nil {
		return nil, err
	}
	return &Client{http.Client{Transport: inProcess{api{station}.localRoutes()}}, station}, nil
}

type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// Close frees the data folder, if Connect opened it.
func (c *Client) Close() error {
	if c.stopped == nil {
		return nil
	}
	return c.stopped.Close()
}

// Get calls a path of the API, such as "/status".
func Get[Result any](ctx context.Context, c *Client, path string) (Result, error) {
	return call[Result](ctx, c, http.MethodGet, path, nil)
}

// Post sends a request to a path of the API.
func Post[Result, Request any](ctx context.Context, c *Client, path string, request Request) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, path, wire.Encode(request))
}

// Fetch returns what the station serves at a whole path, such as "/metrics".
func (c *Client) Fetch(ctx context.Context, path string) ([]byte, error) {
	return c.send(ctx, http.MethodGet, path, nil)
}

func call[Result any](ctx context.Context, c *Client, method, path string, body []byte) (result Result, err error) {
	answer, err := c.send(ctx, method, prefix+path, body)
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(answer, &result)
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://station"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the station does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return io.ReadAll(response.Body)
	}
	failure := Failure{Error: response.Status}
	_ = json.NewDecoder(response.Body).Decode(&failure)
	if err = errors.New(failure.Error); response.StatusCode == http.StatusBadRequest {
		err = core.Invalid(err)
	}
	return nil, err
}
