package export_test

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/export"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

func (d dataSet) put(name, text string) { d.files[name] = &fstest.MapFile{Data: []byte(text)} }

func (d dataSet) move(id, folder string) {
	delete(d.files, d.rows[id]["file"])
	d.put(path.Join(d.rows[id]["split"], folder, d.name(id)+".png"), "")
}

func (d dataSet) importInto(t *testing.T, s *store.Store, options export.ImportOptions) (export.Imported, error) {
	claims, err := export.ReadFolder(d.files)
	if err != nil {
		return export.Imported{}, err
	}
	return export.Import(t.Context(), s, claims, options)
}

// changes imports, and returns what the store then says of each frame that was changed.
func (d dataSet) changes(t *testing.T, s *store.Store, newClasses ...string) map[string]string {
	t.Helper()
	result, err := d.importInto(t, s, export.ImportOptions{By: "importer", NewClasses: newClasses})
	require.NoError(t, err)
	now := map[string]string{}
	for _, change := range result.Changed {
		inspection, err := s.Inspection(t.Context(), change.Ref)
		require.NoError(t, err)
		now[change.ID] = strings.TrimSpace(string(inspection.Label) + " " + inspection.LabelClass)
	}
	return now
}

func TestAnUntouchedExportChangesNothing(t *testing.T) {
	t.Parallel()
	all := boxed()
	all[16].LabelClass = "=Deep scratch!"
	s := stocked(t, all)
	for _, format := range []export.Format{export.Folders, export.Classes, export.YOLO} {
		d := exported(t, s, format)
		result, err := d.importInto(t, s, export.ImportOptions{})
		require.NoError(t, err)
		untouched := export.Imported{Unchanged: 20, Changed: []export.Change{}, Stale: []export.Change{}}
		assert.Equal(t, untouched, result, format)

		manifest := d.files["manifest.csv"].Data
		claims, err := export.ReadFile(bytes.NewReader(manifest), int64(len(manifest)))
		require.NoError(t, err)
		result, err = export.Import(t.Context(), s, claims, export.ImportOptions{})
		require.NoError(t, err)
		assert.Equal(t, untouched, result, format)
	}
}

func TestFilesMovedBetweenFolders(t *testing.T) {
	t.Parallel()
	s := stocked(t, boxed())
	d := exported(t, s, export.Classes)
	d.move("0", "Good")
	d.move("1", "defect")
	d.move("12", "crack")
	d.move("2", "OK")
	d.put("__MACOSX/train/defect/._"+d.name("3")+".png", "")
	_, err := d.importInto(t, s, export.ImportOptions{})
	assert.ErrorContains(t, err, `the folder or tag "OK" is not good, defect or a class`)

	result, err := d.importInto(t, s, export.ImportOptions{NewClasses: []string{"OK"}, DryRun: true})
	require.NoError(t, err)
	assert.Len(t, result.Changed, 4)
	assert.Equal(t, map[string]string{"0": "good", "1": "defect", "12": "defect Crack", "2": "defect OK"}, d.changes(t, s, "OK"))
	assert.Empty(t, d.changes(t, s))

	d.move("5", "good")
	d.put("train/defect/"+d.name("5")+" - Copy.png", "")
	_, err = d.importInto(t, s, export.ImportOptions{})
	assert.ErrorContains(t, err, "both as good and as a defect")
}

func TestCVATsTagsOutrankTheFolders(t *testing.T) {
	t.Parallel()
	s := stocked(t, frames(20))
	d := exported(t, s, export.Folders)
	d.put("train/labels.json", fmt.Sprintf(`{"good/%s": {"path": "x", "labels": ["defect"]}, "defect/%s": {"labels": ["good"]}, "defect/%s": {"labels": []}}`, d.name("1"), d.name("0"), d.name("4")))
	assert.Equal(t, map[string]string{"0": "good", "1": "defect"}, d.changes(t, s))
}

func TestBoxesDrawnAndRemoved(t *testing.T) {
	t.Parallel()
	s := stocked(t, boxed())
	d := exported(t, s, export.YOLO)
	for name := range d.files {
		if strings.HasPrefix(name, "images/") {
			delete(d.files, name)
		}
	}
	d.put("data.yaml", "names: [chip, crack, defect, dent, burr]")
	d.put(d.boxFile("0"), "\r\n")
	delete(d.files, d.boxFile("4"))
	d.put(d.boxFile("1"), "4 0.5 0.5 0.1 0.1\r\n")
	d.put(d.boxFile("8"), "3 0.5 0.5 0.1 0.1 7")
	assert.Equal(t, map[string]string{"0": "good", "4": "good", "1": "defect burr", "8": "defect dent"}, d.changes(t, s))

	d.put(d.boxFile("8"), "5 0.5 0.5 0.1 0.1")
	_, err := d.importInto(t, s, export.ImportOptions{})
	assert.ErrorContains(t, err, "is not a class of data.yaml")
	for id := range d.rows {
		delete(d.files, d.boxFile(id))
	}
	_, err = d.importInto(t, s, export.ImportOptions{})
	assert.ErrorContains(t, err, "every frame would count as good")
}

func TestASideWithoutItsBoxesDoesNotTurnGood(t *testing.T) {
	t.Parallel()
	s := stocked(t, boxed())
	d := exported(t, s, export.YOLO)
	maps.DeleteFunc(d.files, func(name string, _ *fstest.MapFile) bool { return strings.HasPrefix(name, "labels/train/") })
	_, err := d.importInto(t, s, export.ImportOptions{})
	assert.ErrorContains(t, err, "images/train has a file of boxes")
}

func TestAnOldExportDoesNotUndoLaterWork(t *testing.T) {
	t.Parallel()
	s := stocked(t, frames(20))
	d := exported(t, s, export.Folders)
	_, err := s.AddLabels(t.Context(), []store.Label{
		{Station: stock.Station, Inspection: "1", Source: store.FromHub, Label: core.Defect},
		{Station: stock.Station, Inspection: "4", Source: store.FromLine, Label: core.Defect},
	})
	require.NoError(t, err)
	d.move("4", "good")
	d.put("train/good/holiday.jpg", "")
	result, err := d.importInto(t, s, export.ImportOptions{})
	require.NoError(t, err)
	assert.Equal(t, export.Imported{
		Stale:     []export.Change{{Station: stock.Station, ID: "1", Was: core.Defect, Label: core.Good}},
		Changed:   []export.Change{{Station: stock.Station, ID: "4", Was: core.Defect, Label: core.Good}},
		Unchanged: 18, Disputed: 1, Unknown: 1,
	}, result)
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("names:\n  0: a\n"), []byte("0 1 1 1 1"))
	f.Add([]byte(`{"0123456789abcdef0123": {"labels": ["good"]}}`), []byte("file;label\n0123456789abcdef0123.png;Defect"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		_, yolo := export.ReadFolder(fstest.MapFS{"data.yaml": {Data: first}, "0123456789abcdef0123.txt": {Data: second}})
		_, tags := export.ReadFolder(fstest.MapFS{"train/labels.json": {Data: first}})
		_, file := export.ReadFile(bytes.NewReader(second), int64(len(second)))
		for _, err := range []error{yolo, tags, file} {
			if err != nil {
				require.ErrorIs(t, err, core.ErrInvalid)
			}
		}
	})
}
