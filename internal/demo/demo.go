// Package demo sets up a whole site in one process: a simulated belt, a model fitted to its parts,
// and a hub with some history. Nothing in it is scripted; the station sees only pixels.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"andon/agent"
	"andon/config"
	"andon/hub"
	"andon/hub/access/enrol"
	"andon/infer"
	"andon/internal/simline"
	"andon/internal/spoil"
)

// Options say how to set a site up.
type Options struct {
	Folder  string // an empty one
	History int    // how many parts the past week had
	// Rate, unless 0, replaces the camera's stream by this many posted pictures a second, one of each part.
	Rate float64
	Log  *slog.Logger
	// Tell gets a sentence about each thing that happens.
	Tell func(string)
}

// Site is everything around the demo's station.
type Site struct {
	Options
	Config   *config.Config // the station's
	HubURL   string
	Link     string // makes its holder the hub's first engineer
	Controls string // the URL under which each Action can be posted

	hub    *hub.Hub
	line   *line
	past   *simline.Belt
	server *http.Server
	crew   crew
	// baselined is set once the station knows what a sound picture looks like.
	baselined atomic.Bool
	heldBack  atomic.Pointer[spoil.Fault] // until then
}

const (
	stationName = "press-3"
	cameraID    = "belt"
	ruleID      = "surface"
	modelFile   = "surface.onnx"
	anyPort     = "127.0.0.1:0"

	// The audit rate is far above a real line's, so that minutes show what takes days there.
	reviewAt, rejectAt, auditRate = 0.33, 0.65, 0.3
)

const stationConfig = `station: %s
listen: %s
shifts:
  timezone: UTC
  timetable:
    - {name: early, from: "06:00", to: "14:00"}
    - {name: late, from: "14:00", to: "22:00"}
    - {name: night, from: "22:00", to: "06:00"}
cameras:
  - id: %s
    name: Flange line, exit belt
    source: %s
rules:
  - id: %s
    camera: %[3]s
    model: %[6]s
    trigger: %s
    zone: [%.4f, %.4f, %.4f, %.4f]
    review_at: %v
    reject_at: %v
    audit_rate: %v
`

// Start builds the site. The caller opens a station with its Config, calls Run, and at last Close.
func Start(ctx context.Context, options Options) (_ *Site, err error) {
	s := &Site{Options: options, past: newBelt(pastSeed, func(*simline.Options) {}), crew: newCrew()}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	var starting errgroup.Group
	starting.Go(func() error { return teachModel(ctx, filepath.Join(s.Folder, modelFile)) })
	starting.Go(func() error { return s.startHub(ctx) })
	if err = starting.Wait(); err != nil {
		return nil, err
	}
	// With the model in the hub, its pages can show heat maps.
	bundle, model, err := infer.Bundle(filepath.Join(s.Folder, modelFile))
	if err == nil {
		err = s.hub.Store.KeepModel(ctx, model, bundle)
	}
	if err != nil {
		return nil, err
	}
	s.line = newLine()
	if err = s.serve(); err != nil {
		return nil, err
	}
	return s, s.enrolStation(ctx)
}

func (s *Site) startHub(ctx context.Context) (err error) {
	if s.hub, err = hub.Start(ctx, hub.Options{Data: filepath.Join(s.Folder, "hub"), Listen: anyPort, BrokerListen: anyPort, Log: s.Log}); err != nil {
		return err
	}
	s.HubURL = s.hub.URL
	s.Link, err = s.hub.FirstLink(ctx)
	return err
}

func (s *Site) serve() error {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	s.Controls = "http://" + listener.Addr().String()
	s.server = &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.server.Serve(listener) }()
	return nil
}

// enrolStation writes the station's config, and joins it to the hub as `andon join` would.
func (s *Site) enrolStation(ctx context.Context) error {
	path, zone := filepath.Join(s.Folder, "andon.yaml"), s.past.Zone()
	source, trigger := s.Controls+streamPath, "part"
	if s.Rate > 0 {
		source, trigger = "api", "external"
	}
	text := fmt.Appendf(nil, stationConfig, stationName, anyPort, cameraID, source, ruleID, modelFile, trigger,
		zone[0][0], zone[0][1], zone[2][0], zone[2][1], reviewAt, rejectAt, auditRate)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	issued, err := s.hub.Guard.FirstJoinToken(ctx)
	if err != nil {
		return err
	}
	token, err := enrol.ParseToken(issued)
	if err != nil {
		return err
	}
	if _, err = enrol.Join(ctx, token, path, stationName); err == nil {
		s.Config, err = config.Load(path)
	}
	return err
}

// Run fills in the history, and works the line around a station until ctx ends. That is no error.
func (s *Site) Run(ctx context.Context, station *agent.Station) error {
	work, working := errgroup.WithContext(ctx)
	work.Go(func() error { return s.seed(working) })
	work.Go(func() error { return s.followDiagnosis(working, station) })
	work.Go(func() error { return every(working, time.Second/2, func() error { return s.review(working) }) })
	work.Go(func() error { return s.override(working, station) })
	work.Go(func() error {
		if s.Rate > 0 {
			return s.line.post(working, station, s.Rate)
		}
		return s.line.scan(working, station)
	})
	if err := work.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// every does a job at once, and then at intervals, until it fails or ctx ends.
func every(ctx context.Context, interval time.Duration, job func() error) error {
	for ticks := time.Tick(interval); ; {
		if err := job(); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close stops what Start started.
func (s *Site) Close() {
	if s.server != nil {
		_ = s.server.Close()
	}
	if s.hub != nil {
		s.hub.Close()
	}
}
