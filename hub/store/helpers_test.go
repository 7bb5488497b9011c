package store

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/internal/core"
)

var noon = time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)

func opened(t testing.TB) *Store { return replicas(t)() }

// replicas returns a function that opens one new store, again at each call.
func replicas(t testing.TB) func() *Store {
	dir := t.TempDir()
	open := func() (*Store, error) { return Open(t.Context(), dir) }
	if os.Getenv(serversVariable) != "" {
		place := newPlace(t)
		open = func() (*Store, error) { return Connect(t.Context(), place) }
	}
	return func() *Store {
		s, err := open()
		require.NoError(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
}

func delivery[T any](record T) ingest.Delivery {
	d := ingest.Delivery{Station: "s", JSON: wire.Encode(record)}
	_ = json.Unmarshal(d.JSON, &d.Header)
	return d
}

func inspected(id string, verdict core.Verdict, reason core.SampleReason) wire.Inspection {
	i := wire.Inspection{
		ID: id, Kind: wire.InspectionKind, Time: noon, Camera: "cam", Rule: "crack",
		Verdict: verdict, Score: new(core.Score(0.5)), Sample: core.Sample{Reason: reason, Probability: 0.1},
	}
	if reason == core.ForReview {
		i.Sample.Probability = 1
	}
	return i
}

func frameFor(inspection, id string) ingest.Delivery {
	picture := []byte("a picture")
	d := delivery(wire.Frame{ID: id, Kind: wire.FrameKind, Time: noon, Inspection: inspection, SHA256: wire.SHA256(picture), Bytes: len(picture)})
	d.Picture = picture
	return d
}

func lineLabel(i wire.Inspection, id string, label core.Label, at time.Time) ingest.Delivery {
	return delivery(wire.Label{
		ID: id, Kind: wire.LabelKind, Time: at, Inspection: i.ID, Label: label, By: "line",
		Camera: i.Camera, Rule: i.Rule, Verdict: i.Verdict, Score: i.Score, Context: i.Context,
	})
}

func keepFramed(t testing.TB, s *Store, inspections ...wire.Inspection) {
	var deliveries []ingest.Delivery
	for _, i := range inspections {
		deliveries = append(deliveries, delivery(i), frameFor(i.ID, i.ID+"-frame"))
	}
	require.NoError(t, s.Keep(t.Context(), deliveries))
}

func give(t testing.TB, s *Store, id string, source Source, label core.Label) Label {
	labels := []Label{{Station: "s", Inspection: id, Source: source, Label: label, Author: "ada"}}
	_, err := s.AddLabels(t.Context(), labels)
	require.NoError(t, err)
	return labels[0]
}

// must is for calls whose error would only be the database's.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
