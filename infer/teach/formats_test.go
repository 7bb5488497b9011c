package teach

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/rig"
)

// A policy names its model by the hash, so that must stay the same as well as the scores.
func TestATaughtModelOfEveryFormatKeepsItsHashAndScores(t *testing.T) {
	t.Parallel()
	describe := func(t *testing.T, folder string) (hash core.ModelHash, good, cracked core.Score) {
		model, err := infer.Load(filepath.Join(folder, "taught.onnx"), infer.Options{})
		require.NoError(t, err)
		defer model.Close()
		scores := scoresOf(t, model, []Example{strip(core.Good, 100, nil), strip(core.Defect, 101, hairline)})
		return model.Hash(), scores[0].Score, scores[1].Score
	}
	write := func(t *testing.T, folder string) {
		rig.WriteFile(t, folder, "taught.onnx", string(fit(t, strips(core.Good, 0, 12, nil), tiny(Builtin(), 64)).ONNX))
		rig.WriteFile(t, folder, "then.txt", fmt.Sprintln(describe(t, folder)))
	}
	rig.Fixtures(t, "taught", fmt.Sprint(infer.CardVersion), write, func(t *testing.T, folder string) {
		then, err := os.ReadFile(filepath.Join(folder, "then.txt"))
		require.NoError(t, err)
		var (
			hashThen   core.ModelHash
			scoresThen [2]float64
		)
		_, err = fmt.Sscan(string(then), &hashThen, &scoresThen[0], &scoresThen[1])
		require.NoError(t, err)
		hash, good, cracked := describe(t, folder)
		assert.Equal(t, hashThen, hash)
		assert.InDeltaSlice(t, scoresThen[:], []float64{float64(good), float64(cracked)}, 0.002)
	})
}
