// Package stock fills a hub's store with labelled frames, for tests.
package stock

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/internal/core"
)

// Station is the one that all frames come from. Its rule "crack" watches the camera "cam".
const Station = "press"

// Frame is an inspection, which needs an id and a time, with its picture and a reviewer's label.
type Frame struct {
	wire.Inspection
	Picture    []byte
	Label      core.Label
	LabelClass string
}

// Open returns the store in a folder, until the test ends.
func Open(t testing.TB, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Fill stores the frames, and the status that names their camera.
func Fill(t testing.TB, s *store.Store, cameraName string, frames ...Frame) {
	t.Helper()
	var (
		deliveries []ingest.Delivery
		labels     []store.Label
	)
	for _, f := range frames {
		f.Kind, f.Camera, f.Rule, f.Verdict, f.Sample = wire.InspectionKind, "cam", "crack", core.Review, core.Sample{Reason: core.ForReview, Probability: 1}
		record := wire.Frame{
			ID: f.ID + "-frame", Kind: wire.FrameKind, Time: f.Time,
			Inspection: f.ID, SHA256: wire.SHA256(f.Picture), Bytes: len(f.Picture), Type: http.DetectContentType(f.Picture),
		}
		deliveries = append(deliveries,
			ingest.Delivery{Station: Station, Header: f.Header, JSON: wire.Encode(f.Inspection)},
			ingest.Delivery{Station: Station, Header: record.Header, JSON: wire.Encode(record), Picture: f.Picture})
		labels = append(labels, store.Label{Station: Station, Inspection: f.ID, Source: store.FromQueue, Author: "reviewer", Label: f.Label, Class: f.LabelClass})
	}
	require.NoError(t, s.Keep(t.Context(), deliveries))
	_, err := s.AddLabels(t.Context(), labels)
	require.NoError(t, err)
	require.NoError(t, s.NoteStatuses(t.Context(), []store.Report{{Station: Station,
		Presence: wire.Presence{Online: true, Station: Station}, Time: frames[0].Time, Epoch: "e",
		Rules: map[string]wire.RuleStatus{"crack": {Camera: "cam"}}, Cameras: map[string]wire.CameraStatus{"cam": {Name: cameraName}}}}))
}
