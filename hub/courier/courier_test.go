package courier

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/mqtt"
	"andon/internal/rig/stock"
)

// A message that the store choked on would take the statuses of other stations with it.
func FuzzNoMessageFailsTheStore(f *testing.F) {
	f.Add([]byte(`{"online": true, "epoch": "\u0000", "time": "2027-01-01T00:00:00Z", "policy_version": 9223372036854775807, "refused": {}, "rules": {"r": {"review_at": 1e308}}}`))
	f.Add([]byte(`{"online": true, "time": "2027-01-01T00:00:00+24:00"}`))
	f.Add([]byte(`{"version": 1, "note": "\ud800", "rules": {}}`))
	f.Add([]byte(`{"id": "", "ok": false, "error": "no"}`))
	kept := stock.Open(f, f.TempDir())
	f.Fuzz(func(t *testing.T, payload []byte) {
		var log strings.Builder
		c := Courier{Store: kept, Log: slog.New(slog.NewTextHandler(&log, nil)), heard: map[string]presence{}}
		for _, channel := range []string{"policy", "status", "reply"} {
			c.hear(t.Context(), []mqtt.Message{{Topic: "andon/v1/s/" + channel, Payload: payload}})
		}
		require.Empty(t, log.String())
		_, err := kept.Stations(t.Context())
		require.NoError(t, err)
	})
}
