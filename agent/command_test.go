package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/capture"
	"andon/config"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/mats"
	"andon/internal/rig/tinymodel"
)

func TestMain(m *testing.M) {
	capture.ServeIfWorker()
	os.Exit(mats.NoneLeft(m.Run()))
}

// runningStation has a camera whose parts score about 0.25: "crack" passes them, and "dent" rejects them.
func runningStation(t testing.TB) *Station {
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		noise := image.NewGray(image.Rect(0, 0, 32, 32)) // so that the camera is neither blank nor frozen
		for i := range noise.Pix {
			noise.Pix[i] = rand.N[uint8](128)
		}
		_ = png.Encode(w, noise)
	}))
	t.Cleanup(camera.Close)
	folder := t.TempDir()
	tinymodel.Brightness(t, filepath.Join(folder, "model.onnx"), 1)
	cfg, err := config.Load(rig.WriteFile(t, folder, "andon.yaml", `
station: s
cameras: [{id: cam, source: "`+camera.URL+`"}, {id: bench, source: api}]
rules:
  - {id: crack, camera: cam, model: model.onnx, trigger: external, deadline: 30s, review_at: 0.5, reject_at: 0.8}
  - {id: dent, camera: cam, model: model.onnx, trigger: external, deadline: 30s, review_at: 0.1, reject_at: 0.1}
  - {id: posted, camera: bench}`))
	require.NoError(t, err)
	s, err := Open(cfg, Options{Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, s.Run(ctx, nil)) })
	t.Cleanup(func() {
		stop()
		running.Wait()
		assert.NoError(t, s.Close())
	})
	<-s.opened
	return s
}

// repliesTo returns all that a command is ever answered, as its sender reads it.
func repliesTo(t testing.TB, s *Station, payload string) []wire.Reply {
	sent := make(chan []byte, 8)
	s.runCommand([]byte(payload), time.Now(), func(reply wire.Reply) { sent <- wire.Encode(reply) })
	s.answering.Wait()
	replies := make([]wire.Reply, len(sent))
	for i := range replies {
		require.NoError(t, wire.Decode(<-sent, &replies[i]))
	}
	return replies
}

func commandWith(id, fields string) string {
	return fmt.Sprintf(`{"id": %q, "expires": "2999-01-01T00:00:00Z", %s}`, id, fields)
}

func TestACommandsReply(t *testing.T) {
	s := runningStation(t)
	for payload, want := range map[string]wire.Reply{
		commandWith("a", `"type": "trigger", "rule": "crack"`):                          {ID: "a", OK: true, Verdict: core.Pass},
		commandWith("b", `"type": "trigger", "newer": "field"`):                         {ID: "b", OK: true, Verdict: core.Reject},
		commandWith("c", `"type": "trigger", "part": 7`):                                {ID: "c", Error: "malformed", Verdict: core.Error},
		`{"expires": "tomorrow", "id": "d", "type": "trigger"}`:                         {ID: "d", Error: "malformed", Verdict: core.Error},
		`{"type": 7, "id": "e"}`:                                                        {ID: "e", Error: "malformed"},
		`{"id": 7, "type": "trigger"}`:                                                  {Error: "malformed", Verdict: core.Error},
		`{"id": "f", "type": "set_context", "expires": "2999-01-01T00:00:00+24:00"}`:    {ID: "f", Error: "malformed"},
		commandWith(strings.Repeat("g", 129), `"type": "set_context"`):                  {ID: strings.Repeat("g", 128), Error: "up to 128 bytes"},
		commandWith("h", `"type": "label", "label": "`+strings.Repeat("x", 50_000)+`"`): {ID: "h", Error: `"` + strings.Repeat("x", 40) + `" is neither`},
	} {
		replies := repliesTo(t, s, payload)
		require.Len(t, replies, 1, want.ID)
		got := replies[0]
		assert.Contains(t, got.Error, want.Error, want.ID)
		got.Error, got.Inspections = want.Error, nil
		assert.Equal(t, want, got)
	}
	assert.Empty(t, repliesTo(t, s, `{"id": "a", "type": "trigger", "expires": 0}`), "it would contradict the first reply")
}

// FuzzCommands sends two commands in turn, each twice, as QoS 1 may.
func FuzzCommands(f *testing.F) {
	trigger, hash := commandWith("a", `"type": "trigger", "rule": "crack", "part": "P1"`), strings.Repeat("0", 64)
	for _, second := range []string{
		commandWith("b", `"type": "trigger", "camera": "cam", "context": {"lot": "L7"}, "deadline_ms": 1`),
		commandWith("b", `"type": "trigger", "rule": "posted"`),
		commandWith("b", `"type": "pull_frame", "part": "P1", "rule": "crack"`),
		commandWith("b", `"type": "pull_frame", "inspection": "label/x"`),
		commandWith("b", `"type": "label", "part": "P1", "rule": "crack", "label": "Defect", "by": "ada", "disposition": "scrap", "seconds": 1.5`),
		commandWith("b", `"type": "set_context", "camera": "cam", "context": {"sku": "A", "lot": ""}`),
		commandWith("b", `"type": "stage_model", "rule": "crack", "model": "sha256:`+hash+`", "sha256": "`+hash+`", "bytes": 9, "max_ms": 1`),
		commandWith("a", `"type": "trigger", "rule": "dent"`),
		`{"id": "a", "type": "trigger", "expires": "soon"}`,
		`{"id": "b", "type": "trigger", "expires": "2020-01-01T00:00:00Z"}`,
	} {
		f.Add(trigger, second)
	}
	s := runningStation(f)
	f.Fuzz(func(t *testing.T, first, second string) {
		clear(s.commands.expires) // or nearly every input would be a repeat
		ran, refused := map[string]bool{}, map[string]bool{}
		for _, payload := range []string{first, second, first, second} {
			replies := repliesTo(t, s, payload)
			require.LessOrEqual(t, len(replies), 1)
			if len(replies) == 0 {
				require.NotEmpty(t, ran, "only a repeat goes unanswered")
				continue
			}
			reply := replies[0]
			require.False(t, ran[reply.ID], "a second reply for an id that has run")
			require.False(t, refused[payload] && reply.OK, "what was refused ran when it came again")
			if refused[payload] = !reply.OK; reply.OK || s.commands.ran(reply.ID) {
				ran[reply.ID] = true
			}
			checkReply(t, s, payload, reply)
		}
	})
}

func checkReply(t *testing.T, s *Station, payload string, reply wire.Reply) {
	const leastMaxMessage = 32_000
	require.Equal(t, reply.OK, reply.Error == "")
	require.Less(t, len(reply.Error), leastMaxMessage/2)
	var fields map[string]any
	if json.Unmarshal([]byte(payload), &fields) == nil && reply.OK {
		require.Equal(t, fields["id"], reply.ID)
		require.Equal(t, fields["type"] == "trigger", reply.Verdict != "")
	}
	if !reply.OK {
		require.Contains(t, []core.Verdict{"", core.Error}, reply.Verdict)
	}
	if reply.Verdict == core.Pass {
		require.NotEmpty(t, reply.Inspections)
	}
	for _, inspection := range reply.Inspections {
		require.False(t, inspection.Verdict.WorseThan(reply.Verdict))
		recorded, err := s.findID(inspection.ID)
		require.NoError(t, err)
		require.Equal(t, inspection.Verdict, recorded.Verdict)
		if inspection.Verdict == core.Pass {
			require.Equal(t, "crack", inspection.Rule)
			require.Less(t, *inspection.Score, *inspection.ReviewAt)
		}
	}
}
