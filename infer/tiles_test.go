package infer

import (
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/internal/core"
	"andon/internal/onnx"
)

func TestTilesFindWhatShrinkingLoses(t *testing.T) {
	const card = "output: score\ninput: {color: gray, resize: stretch, filter: area}\n"
	img := spotted(t, 320, 256, image.Rect(201, 130, 202, 131))
	assert.Less(t, scored(t, mirror(onnx.Float32, 1, 1, 32, 32), card, img).Top().Score, core.Score(0.02))

	evidence, heat, err := loaded(t, save(t, mirror(onnx.Float32, 1, 1, 32, 32), card+"tiles: {}")).HeatMap(img)
	require.NoError(t, err)
	defer heat.Close()
	assertDetections(t, []core.Detection{at("defect", 1, 201, 130, 202, 131)}, evidence.Detections)
	assert.Equal(t, float32(1), heat.GetFloatAt(130, 201))
	assert.Equal(t, 1.0, heat.Sum().Val1)
}

func TestAnythingNoLargerThanTheOverlapIsWholeInSomeTile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		between := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(t, name) }
		size := image.Pt(between("width", 1, 900), between("height", 1, 900))
		tiles := Tiles{Width: between("w", 64, 300), Height: between("h", 64, 300), Overlap: new(rapid.Float64Range(0, 0.75).Draw(t, "overlap"))}
		cut, err := tiles.cut(size)
		require.NoError(t, err)
		frame := image.Rectangle{Max: size}
		defect := image.Rect(0, 0, max(1, int(*tiles.Overlap*float64(tiles.Width))), max(1, int(*tiles.Overlap*float64(tiles.Height))))
		require.True(t, slices.ContainsFunc(cut, defect.Add(image.Pt(between("x", 0, size.X-1), between("y", 0, size.Y-1))).Intersect(frame).In))
		for _, tile := range cut {
			require.True(t, tile.In(frame))
		}
	})
}

func TestTooManyTilesAreRefused(t *testing.T) {
	_, err := loaded(t, save(t, redness(), rednessCard+"tiles: {width: 8, height: 8}")).Score(black(t, 640, 480))
	assert.ErrorContains(t, err, "enlarge the tiles")
	assert.Contains(t, refusal(t, save(t, redness(), rednessCard+"tiles: {overlap: 20}")), "from 0 to 0.75")
}

func TestAnObjectInSeveralTilesIsOneDetection(t *testing.T) {
	left, middle, right := core.Box{0, 0, 100, 100}, core.Box{80, 0, 180, 100}, core.Box{160, 0, 260, 100}
	assertDetections(t, []core.Detection{
		at("scratch", 0.9, 20, 10, 240, 20),
		at("bottle", 0.7, 60, 30, 95, 50),
		at("bottle", 0.6, 85, 45, 120, 70),
		at("cap", 0.5, 80, 30, 95, 50),
	}, joinAcrossTiles([]tiledDetection{
		{at("scratch", 0.9, 20, 10, 100, 20), left}, {at("scratch", 0.8, 160, 10, 240, 20), right}, {at("scratch", 0.5, 80, 10, 180, 20), middle},
		{at("bottle", 0.7, 60, 30, 95, 50), left}, {at("bottle", 0.4, 80, 35, 88, 42), middle}, // a piece, cut by the tile's edge
		{at("bottle", 0.6, 85, 45, 120, 70), middle}, {at("bottle", 0.3, 85, 45, 100, 70), left},
		{at("cap", 0.5, 80, 30, 95, 50), middle},
	}))
}
