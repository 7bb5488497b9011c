package ingest

import (
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/mqtt"
)

var quiet = Receiver{Log: slog.New(slog.DiscardHandler)}

func frameRecord(id, picture string) []byte {
	frame := wire.Frame{ID: id, Kind: wire.FrameKind, SHA256: wire.SHA256([]byte(picture)), Bytes: len(picture)}
	return wire.Encode(wire.Records{Records: []json.RawMessage{wire.Encode(frame)}})
}

func TestAnotherReplicasChunksAreForgottenAndASlowFrameIsNot(t *testing.T) {
	frames, start := newAssembler(), time.Now()
	take := func(after time.Duration, topic string, payload []byte) []Delivery {
		return quiet.unpack(nil, mqtt.Message{Topic: "andon/v1/s/" + topic, Payload: payload, Arrived: start.Add(after)}, frames)
	}
	take(0, "records", frameRecord("ours", "ab"))
	take(0, "frames/ours/0/2", []byte("a"))
	take(0, "frames/theirs/0/1", []byte("c"))
	whole := take(time.Minute, "frames/ours/1/2", []byte("b"))
	require.Len(t, whole, 1)
	assert.Equal(t, "ab", string(whole[0].Picture))
	assert.Empty(t, frames.partials)
	assert.Zero(t, frames.bytes)
}

func FuzzOnlyNamedRecordsAndWholeFramesComeOutOfMessages(f *testing.F) {
	f.Add(frameRecord("f", "ab"), "f/0/2", []byte("a"), "f/1/2", []byte("b"))
	f.Add([]byte(`{"records": [7, null, {"id": "x", "time": 1}, {"id": "f", "kind": "frame", "bytes": -1}]}`), "f/0/1", []byte{}, "f/9/3", []byte("b"))
	f.Fuzz(func(t *testing.T, records []byte, first string, firstBytes []byte, second string, secondBytes []byte) {
		var deliveries []Delivery
		frames := newAssembler()
		for _, m := range []mqtt.Message{{Topic: "frames/" + first, Payload: firstBytes}, {Topic: "records", Payload: records}, {Topic: "frames/" + second, Payload: secondBytes}} {
			m.Topic = "andon/v1/s/" + m.Topic
			deliveries = quiet.unpack(deliveries, m, frames)
		}
		for _, d := range deliveries {
			require.NotEmpty(t, d.ID)
			if d.Kind == wire.FrameKind && d.fault == nil {
				var frame wire.Frame
				require.NoError(t, json.Unmarshal(d.JSON, &frame))
				require.Equal(t, frame.SHA256, wire.SHA256(d.Picture))
			}
		}
		for key := range frames.partials {
			frames.take(key)
		}
		require.Zero(t, frames.bytes)
	})
}
