package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/rig/centre"
	"andon/internal/rig/site"
)

// The fixture is a station that was pushed a policy, and then inspected and was overridden while offline.
func TestAStationOfEveryFormatGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	write := func(t *testing.T, folder string) {
		broker := rig.StartMosquitto(t)
		s := site.New(t, linkedTo(broker.URL())+folderRule).Start()
		pushByHand(t, broker, broker.Subscribe("andon/v1/s/status"), crackPolicy(3, `"review_at": 0.4, "reject_at": 0.6, "audit_rate": 0`))
		broker.Kill()
		require.Zero(t, s.Andon("context", "lot=L7").Status)
		require.Zero(t, s.Andon("override", s.Inspect("pass.png", 0.1).ID, "defect").Status)
		s.Inspect("review.png", 0.5)
		s.Inspect("recent.png", 0.2)
		s.Stop()
		for _, name := range []string{"in", "andon.yaml", "data/control.sock"} {
			require.NoError(t, os.RemoveAll(s.Path(name)))
		}
		require.NoError(t, os.CopyFS(folder, os.DirFS(s.Folder)))
	}
	rig.Fixtures(t, "station", fmt.Sprint(buffer.Format), write, func(t *testing.T, folder string) {
		broker := rig.StartMosquitto(t)
		c, s := centre.Start(t, mqtt.Broker{URL: broker.URL()}), site.New(t, linkedTo(broker.URL())+folderRule)
		for _, name := range []string{"data", "model.onnx"} {
			require.NoError(t, os.Rename(filepath.Join(folder, name), s.Path(name)))
		}
		next := s.Start().Inspect("next.png", 0.7)
		assert.Equal(t, []any{core.Reject, int64(3), "L7"}, []any{next.Verdict, next.PolicyVersion, next.Context[core.Lot]})
		awaitDelivered(s)
		assert.Len(t, c.All(), int(s.Status().Outbox.LastSeq))

		ids := map[string]string{}
		for _, inspection := range centre.Records[wire.Inspection](c, wire.InspectionKind) {
			ids[inspection.Source] = inspection.ID
			assert.Equal(t, next.Epoch, inspection.Epoch)
		}
		assert.Equal(t, ids["pass.png"], centre.Records[wire.Label](c, wire.LabelKind)[0].Inspection)
		require.Zero(t, s.Andon("override", ids["recent.png"], "defect").Status)
		for name, score := range map[string]float64{"pass.png": 0.1, "review.png": 0.5, "recent.png": 0.2} {
			assert.InDelta(t, score, brightnessOf(t, c.AwaitPicture(ids[name])), 0.01, name)
		}
	})
}

func brightnessOf(t *testing.T, encoded []byte) float64 {
	img, err := picture.Decode(encoded)
	require.NoError(t, err)
	defer img.Close()
	return img.Mean().Val1 / 255
}
