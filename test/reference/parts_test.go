//go:build reference

package reference

import (
	"encoding/csv"
	"log/slog"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/capture"
	"andon/internal/core"
)

// This runs before TestMain, so that a camera's worker does not build the binary or run the tests.
func init() { capture.ServeIfWorker() }

var cookieZone = core.Rectangle(0.33, 0.15, 0.67, 0.85)

func TestEachCookieIsSeenOnceWhenCentred(t *testing.T) {
	const stopFrom, stopTo = 314, 414
	file, err := os.Open(data("video/cookie-belt.csv"))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)

	camera, err := capture.Open(capture.Spec{ID: "belt", Source: data("video/cookie-belt.mp4"), Once: true},
		[]capture.Watch{{Rule: "cookie", Trigger: core.OnPart, Zone: cookieZone}}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer camera.Close()
	var seen []int
	for look := range camera.Looks() {
		_, err := look.Frames()
		require.NoError(t, err)
		frame, err := strconv.Atoi(look.Source)
		require.NoError(t, err)
		seen = append(seen, frame)
		look.Release()
	}

	require.Len(t, seen, 36)
	worst := 0
	for i, row := range rows[1:] {
		centred, err := strconv.Atoi(row[1])
		require.NoError(t, err)
		if centred == stopFrom && seen[i] >= stopFrom && seen[i] <= stopTo {
			continue
		}
		assert.InDelta(t, centred, seen[i], 3, "part %s", row[0])
		worst = max(worst, seen[i]-centred, centred-seen[i])
	}
	t.Logf("the largest distance from the centred frame is %d", worst)
}
