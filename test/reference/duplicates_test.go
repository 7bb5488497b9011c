//go:build reference

package reference

import (
	"image"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/hub/export"
	"andon/hub/export/split"
	"andon/internal/picture"
)

// shotAgain is the same scene a little darker, a pixel to the side, at 3/4 the size and badly compressed.
func shotAgain(t *testing.T, original []byte) []byte {
	img, err := picture.Decode(original)
	require.NoError(t, err)
	defer img.Close()
	moved, small := img.Region(image.Rect(1, 0, img.Cols(), img.Rows())), gocv.NewMat()
	defer moved.Close()
	defer small.Close()
	require.NoError(t, gocv.Resize(moved, &small, image.Point{}, 0.75, 0.75, gocv.InterpolationArea))
	small.MultiplyFloat(0.9)
	encoded, err := gocv.IMEncodeWithParams(gocv.JPEGFileExt, small, []int{gocv.IMWriteJpegQuality, 60})
	require.NoError(t, err)
	defer encoded.Close()
	return append([]byte(nil), encoded.GetBytes()...)
}

func TestNearDuplicatesAmongRealParts(t *testing.T) {
	for _, set := range []string{"figures", "cookies", "ballscrew", "tile"} {
		var items []split.Item
		add := func(lot string, encoded []byte) {
			thumbnail, _, err := export.Thumbnail(encoded)
			require.NoError(t, err)
			items = append(items, split.Item{Time: time.Unix(int64(len(items)), 0), Lot: lot, Thumbnail: thumbnail})
		}
		each := func(folder string, use func([]byte)) int {
			files, _ := filepath.Glob(data("parts/" + set + "/" + folder + "/*/*"))
			require.NotEmpty(t, files)
			for _, file := range files {
				encoded, err := picture.ReadFile(file)
				require.NoError(t, err)
				use(encoded)
			}
			return len(files)
		}
		taught := each("teach", func(encoded []byte) { add("early", encoded) })
		each("teach", func(encoded []byte) { add("late", shotAgain(t, encoded)) })
		others := each("test", func(encoded []byte) { add("late", encoded) })
		var found, suspected int
		for i, place := range split.Assign(items, split.Plan{Test: 0.5}) {
			if place.Side == split.LeftOut && i < 2*taught {
				found++
			} else if place.Side == split.LeftOut {
				suspected++
			}
		}
		t.Logf("%s: %d of %d copies found; %d of %d other pictures left out", set, found, taught, suspected, others)
		assert.GreaterOrEqual(t, float64(found), 0.95*float64(taught), set)
		assert.LessOrEqual(t, float64(suspected), 0.1*float64(others), set)
	}
}
