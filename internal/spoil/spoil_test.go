package spoil

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

func TestAnAmountMeansWhatItsKindSays(t *testing.T) {
	for fault, want := range map[Fault][3]float64{
		{Dim, 0.25}: {75, 75, 75}, {Brighten, 2}: {255, 255, 255}, {Tint, 0.1}: {90, 100, 110},
		{Obstruct, 0.5}: {69, 70, 72}, {Noise, 5}: {100, 100, 100}, {Move, 0.2}: {100, 100, 100}, {Blur, 0}: {100, 100, 100},
	} {
		img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(100, 100, 100, 0), 200, 300, gocv.MatTypeCV8UC3)
		require.NoError(t, fault.Apply(&img, 1))
		mean := img.Mean()
		assert.InDeltaSlice(t, want[:], []float64{mean.Val1, mean.Val2, mean.Val3}, 1, fault)
		assert.ErrorIs(t, Fault{"melt", 1}.Apply(&img, 1), core.ErrInvalid)
		img.Close()
	}
}
