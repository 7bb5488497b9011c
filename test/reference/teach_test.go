//go:build reference

package reference

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/infer/teach"
	"andon/internal/core"
	"andon/internal/rig"
)

const teachBackbone = "models/backbones/mobilenetv3_embed_batch.onnx"

// teachAndRank teaches on a folder, and returns the AUROC on a set's test images.
func teachAndRank(t *testing.T, folder, set string) float64 {
	model := filepath.Join(t.TempDir(), "model.onnx")
	taught := rig.Andon(t, "teach", folder, "-o", model, "--backbone", data(teachBackbone))
	require.Zero(t, taught.Status, taught.Stderr)

	scored := rig.Andon(t, "score", "--model", model, data("parts/"+set+"/test"))
	require.Zero(t, scored.Status, scored.Stderr)
	rows, err := csv.NewReader(strings.NewReader(scored.Stdout)).ReadAll()
	require.NoError(t, err)
	var scores []teach.Scored
	for _, row := range rows[1:] {
		score, err := strconv.ParseFloat(row[1], 64)
		require.NoError(t, err)
		scores = append(scores, teach.Scored{Label: core.Label(row[3]), Score: core.Score(score)})
	}
	auroc := teach.Judge(scores).AUROC
	t.Logf("%s, %s: AUROC %.3f", t.Name(), set, auroc)
	return auroc
}

var teachSets = []string{"figures", "cookies", "ballscrew", "tile"}

func teachGoodAlone(t *testing.T, set string) string {
	folder := t.TempDir()
	require.NoError(t, os.Symlink(data("parts/"+set+"/teach/good"), filepath.Join(folder, "good")))
	return folder
}

// TestTeachRanksRealDefects logs the figures of docs/teach.md. The first floor is PatchCore's mean.
// The second guards what is reached today, which is short of the 0.94 aimed for.
func TestTeachRanksRealDefects(t *testing.T) {
	for name, c := range map[string]struct {
		folder func(t *testing.T, set string) string
		floor  float64
	}{
		"good alone":   {teachGoodAlone, 0.911},
		"with defects": {func(_ *testing.T, set string) string { return data("parts/" + set + "/teach") }, 0.92},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mean := 0.0
			for _, set := range teachSets {
				mean += teachAndRank(t, c.folder(t, set), set) / float64(len(teachSets))
			}
			t.Logf("%s: mean %.4f", name, mean)
			assert.GreaterOrEqual(t, mean, c.floor)
		})
	}
}
