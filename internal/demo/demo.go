package demo

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"andon/agent/wire"
	"andon/hub/broker"
	"andon/hub/ingest"
	"andon/internal/mqtt"
	"andon/internal/simline"
)

// Site is everything around the demo's station.
type Site struct {
	Config string // the station's config file
	Broker string // the broker's URL

	line            *line
	records, frames atomic.Int64
	cleanUps        []func()
}

const stationConfig = `station: demo
listen: 127.0.0.1:0
mqtt:
  url: %s
cameras:
  - id: belt
    name: Flange line, exit belt
    source: %s
rules:
  - id: surface
    camera: belt
    model: surface.onnx
    trigger: part
    zone: [%.4f, %.4f, %.4f, %.4f]
    review_at: 0.33
    reject_at: 0.65
    audit_rate: 0.1
`

// Start builds the site in an empty folder. The caller runs the station, and then calls Close.
func Start(ctx context.Context, folder string, log *slog.Logger) (_ *Site, err error) {
	s := &Site{Config: filepath.Join(folder, "andon.yaml")}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err = teachModel(ctx, filepath.Join(folder, "surface.onnx")); err != nil {
		return nil, err
	}
	if err = s.startCentre(filepath.Join(folder, "broker"), log); err != nil {
		return nil, err
	}
	if s.line, err = startLine(); err != nil {
		return nil, err
	}
	s.cleanUps = append(s.cleanUps, func() { _ = s.line.server.Close() })
	topLeft, bottomRight := s.line.zone[0], s.line.zone[2]
	return s, os.WriteFile(s.Config, fmt.Appendf(nil, stationConfig, s.Broker, s.line.url, topLeft[0], topLeft[1], bottomRight[0], bottomRight[1]), 0o640)
}

func (s *Site) startCentre(folder string, log *slog.Logger) error {
	embedded, err := broker.Start(broker.Options{Listen: "127.0.0.1:0", Dir: folder})
	if err != nil {
		return err
	}
	s.Broker = embedded.URL()
	seen := map[string]bool{}
	receiver := ingest.Receiver{Broker: mqtt.Broker{URL: s.Broker}, ClientID: "demo-centre", Log: log, Store: func(deliveries []ingest.Delivery) error {
		for _, d := range deliveries {
			if !seen[d.ID] && d.Kind == wire.FrameKind {
				s.frames.Add(1)
			} else if !seen[d.ID] {
				s.records.Add(1)
			}
			seen[d.ID] = true
		}
		return nil
	}}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { receiver.Run(ctx, func() {}) })
	s.cleanUps = append(s.cleanUps, embedded.Close, running.Wait, stop)
	return nil
}

// Truth is the part that was under the camera at a moment, which only the simulator knows.
func (s *Site) Truth(at time.Time) (simline.Part, bool) { return s.line.PartAt(at) }

// Received counts what the centre has acked.
func (s *Site) Received() (records, frames int64) { return s.records.Load(), s.frames.Load() }

// Close stops what Start started, in reverse.
func (s *Site) Close() {
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		cleanUp()
	}
}
