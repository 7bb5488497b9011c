package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/export"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/rig/stock"
	"andon/internal/simline"
)

// flangesWithTies are 60 flanges in 12 lots. In the last lot, one part comes back from the first, and
// two of the first lots' pictures come again, darker and compressed. Source tells which flange it is.
func flangesWithTies(t *testing.T) (frames []stock.Frame) {
	options := simline.Default()
	options.DefectRate = 0.3
	belt, err := simline.New(options)
	require.NoError(t, err)
	for i := range 60 {
		flange, part, encode := i+1, i, picture.EncodePNG
		if i >= 58 {
			flange, encode = i-50, picture.EncodeJPEG
		} else if i == 57 {
			part = 2
		}
		still := belt.Still(flange)
		if i >= 58 {
			still.MultiplyFloat(0.85)
		}
		encoded, err := encode(still)
		require.NoError(t, err)
		require.NoError(t, still.Close())
		frames = append(frames, stock.Frame{Picture: encoded, Label: belt.Part(flange).Label,
			ID: fmt.Sprint(i), Time: time.Date(2027, 1, 1, i, 0, 0, 0, time.UTC),
			Context: core.Context{core.Lot: fmt.Sprint("L", i/5), core.Part: fmt.Sprint("P", part)}, Source: fmt.Sprint(flange)})
	}
	return frames
}

func TestExportKeepsTiesOnOneSideAndTakesLabelsBack(t *testing.T) {
	t.Parallel()
	data, out, frames := t.TempDir(), filepath.Join(t.TempDir(), "set"), flangesWithTies(t)
	stock.Fill(t, stock.Open(t, data), "=1+1", frames...)
	h := startGuardedHub(t, data, "")
	report := askHubFolder[export.Report](h, "export", "-o", out)
	assert.Equal(t, 1, report.LeftOut.SamePart)
	assert.LessOrEqual(t, report.LeftOut.NearDuplicate, 5, "flanges that lie at the same angle may be taken for copies, but most do not")

	// The sides are read from the files themselves, and not from what the export says of them.
	sideOf, files := map[string]string{}, map[string]int{}
	paths, _ := fs.Glob(os.DirFS(out), "*/*/*")
	require.Len(t, paths, 59-report.LeftOut.NearDuplicate)
	for _, path := range paths {
		content, err := os.ReadFile(filepath.Join(out, path))
		require.NoError(t, err)
		side, _, _ := strings.Cut(path, "/")
		for _, f := range frames {
			if bytes.Equal(f.Picture, content) {
				assert.Equal(t, filepath.Join(side, string(f.Label)), filepath.Dir(path))
				for _, tie := range []string{f.Context[core.Lot], f.Context[core.Part], f.Source} {
					assert.Contains(t, []string{"", side}, sideOf[tie], tie)
					sideOf[tie] = side
				}
				files[side]++
			}
		}
	}
	assert.Len(t, files, 3)
	manifest, err := os.ReadFile(filepath.Join(out, "manifest.csv"))
	require.NoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(manifest)).ReadAll()
	require.NoError(t, err)
	assert.Contains(t, rows[1], "'=1+1")

	status, zipped := h.call(http.MethodGet, "/export/set.zip?station=press&rule=crack", "")
	require.Equal(t, http.StatusOK, status)
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	require.NoError(t, err)
	inArchive, _ := fs.Glob(archive, "*/*/*")
	assert.Equal(t, paths, inArchive)

	good, _ := filepath.Glob(filepath.Join(out, "train/good/*"))
	require.NoError(t, os.Rename(good[0], filepath.Join(out, "train/defect", filepath.Base(good[0]))))
	imported := askHubFolder[export.Imported](h, "import", out)
	require.Len(t, imported.Changed, 1)
	assert.Equal(t, core.Defect, imported.Changed[0].Label)
	assert.Len(t, postToHub[export.Imported](h, "/export/import", string(manifest)).Stale, 1)

	for says, args := range map[string][]string{
		"exists; give a new name": {"--data", data, "-o", out},
		"there is no hub":         {"--data", t.TempDir(), "-o", out + ".zip"},
		"add up to less than 1":   {"--data", data, "-o", out + ".zip", "--test", "15"},
		"there is no frame":       {"--data", data, "-o", out + ".zip", "--to", "2026-12-30"},
	} {
		refused := rig.Andon(t, append([]string{"export"}, args...)...)
		assert.Equal(t, 2, refused.Status)
		assert.Contains(t, refused.Stderr, says)
	}
	left, err := os.ReadDir(filepath.Dir(out))
	require.NoError(t, err)
	assert.Len(t, left, 1, "a failed export must leave nothing behind")
}
