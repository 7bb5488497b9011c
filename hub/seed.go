package hub

import (
	"context"
	"net/http"
	"slices"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/core"
)

// Past is a made-up inspection. It needs an id and a time, and no seq.
type Past struct {
	wire.Inspection
	Picture []byte // a JPEG or a PNG, if its frame was sent
	// Label, if any, is as from the review queue.
	Label      core.Label
	LabelClass string
}

// Seed stores a station's made-up history. The pages say that it is simulated.
func (h *Hub) Seed(ctx context.Context, station string, history []Past) error {
	for some := range slices.Chunk(history, 10_000) {
		var (
			deliveries []ingest.Delivery
			labels     []store.Label
		)
		for _, past := range some {
			past.Kind = wire.InspectionKind
			deliveries = append(deliveries, ingest.Delivery{Station: station, Header: past.Header, JSON: wire.Encode(past.Inspection)})
			if past.Picture != nil {
				frame := wire.Frame{
					ID: past.ID + "-frame", Kind: wire.FrameKind, Time: past.Time,
					Inspection: past.ID, SHA256: wire.SHA256(past.Picture), Bytes: len(past.Picture), Type: http.DetectContentType(past.Picture),
				}
				deliveries = append(deliveries, ingest.Delivery{Station: station, Header: frame.Header, JSON: wire.Encode(frame), Picture: past.Picture})
			}
			if past.Label != "" {
				labels = append(labels, store.Label{
					Station: station, Inspection: past.ID, ID: "simulated", Time: store.At(past.Time),
					Source: store.FromQueue, Label: past.Label, Class: past.LabelClass, Author: "simulator",
				})
			}
		}
		if err := h.Store.KeepSimulated(ctx, deliveries); err != nil {
			return err
		}
		if _, err := h.Store.AddLabels(ctx, labels); err != nil {
			return err
		}
	}
	return nil
}

// FirstLink is a one-time link whose holder becomes the first engineer. It is "" once there is one.
func (h *Hub) FirstLink(ctx context.Context) (string, error) {
	path, err := h.Guard.FirstLink(ctx)
	if path == "" {
		return "", err
	}
	return h.URL + path, err
}
