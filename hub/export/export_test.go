package export_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/export"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig/mats"
	"andon/internal/rig/stock"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

func noisePicture(seed, side int) []byte {
	img := image.NewGray(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(img.Pix)
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, img)
	return encoded.Bytes()
}

// frames are in lots of four, an hour apart. The first of each lot is a defect.
func frames(n int) (all []stock.Frame) {
	for i := range n {
		f := stock.Frame{Picture: noisePicture(i, 40), Label: core.Good,
			ID: strconv.Itoa(i), Time: time.Date(2027, 1, 1, i, 0, 0, 0, time.UTC),
			Context: core.Context{core.Lot: fmt.Sprint("L", i/4)}, Score: new(core.Score(-0.5)), ReviewAt: new(core.Score(0.5))}
		if i%4 == 0 {
			f.Label = core.Defect
		}
		all = append(all, f)
	}
	return all
}

func stocked(t *testing.T, all []stock.Frame) *store.Store {
	s := stock.Open(t, t.TempDir())
	stock.Fill(t, s, "=1+1", all...)
	return s
}

// dataSet is an export's files, and its manifest by inspection.
type dataSet struct {
	export.Report
	files fstest.MapFS
	rows  map[string]map[string]string
}

func exported(t *testing.T, s *store.Store, format export.Format) dataSet {
	t.Helper()
	set, err := export.Prepare(t.Context(), s, export.Options{Format: format, Plan: export.DefaultPlan})
	require.NoError(t, err)
	var zipped bytes.Buffer
	require.NoError(t, set.WriteZip(t.Context(), &zipped))
	archive, err := zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	require.NoError(t, err)
	d := dataSet{set.Report, fstest.MapFS{}, map[string]map[string]string{}}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
		d.files[file.Name] = &fstest.MapFile{Data: content}
	}
	rows, err := csv.NewReader(strings.NewReader(d.text("manifest.csv"))).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		cells := map[string]string{}
		for i, name := range rows[0] {
			cells[name] = row[i]
		}
		d.rows[cells["inspection"]] = cells
	}
	return d
}

func (d dataSet) text(name string) string { return string(d.files[name].Data) }

func (d dataSet) name(id string) string {
	return strings.TrimSuffix(filepath.Base(d.rows[id]["file"]), ".png")
}

func (d dataSet) boxFile(id string) string {
	return "labels/" + d.rows[id]["split"] + "/" + d.name(id) + ".txt"
}

func TestOnlyCertainLabelsAndSoundPicturesAreExported(t *testing.T) {
	t.Parallel()
	all, dir := frames(20), t.TempDir()
	all[1].Label, all[3].Picture, all[19].Picture = store.Unsure, all[3].Picture[:100], all[5].Picture
	all[6].Context[core.Part], all[18].Context[core.Part] = "p", "p"
	s := stock.Open(t, dir)
	stock.Fill(t, s, "cam", all...)
	_, err := s.AddLabels(t.Context(), []store.Label{{Station: stock.Station, Inspection: "2", Source: store.FromLine, Label: core.Defect}})
	require.NoError(t, err)

	d := exported(t, s, export.Folders)
	assert.Equal(t, "No lot, part or near duplicate is on two sides. Frames left out: 1 whose part is on an earlier side, 1 with a near duplicate on an earlier side, "+
		"1 whose label is disputed, 1 that nobody could tell, 1 whose picture is lost or damaged.", d.Separation())
	assert.Len(t, d.files, 15+2)
	assert.Equal(t, all[4].Picture, d.files["train/defect/"+d.name("4")+".png"].Data)
	assert.Subset(t, d.rows["19"], map[string]string{"file": "", "split": "left_out", "left_out": "near_duplicate", "twin": d.rows["5"]["file"]})

	_, err = export.Prepare(t.Context(), s, export.Options{Format: export.Folders, Filter: store.Filter{Rule: "other"}})
	assert.ErrorIs(t, err, core.ErrInvalid)
}

func TestPeoplesTextStaysText(t *testing.T) {
	t.Parallel()
	all := frames(24)
	classes := map[string]string{"../../x": "x", "Good": "defect", "=cmd|' /C'!A0": "cmd_c_a0", "NUL": "defect_nul", "Riß: \"tief\"": "riß_tief", "no label": "defect"}
	folders := map[string]string{}
	for class, folder := range classes {
		i := 4 * len(folders)
		all[i].LabelClass, folders[all[i].ID] = class, folder
	}
	all[1].Context[core.SKU], all[1].Context[core.Part] = "@SUM(A1)", "a,\"b\"\n=1"
	d := exported(t, stocked(t, all), export.Classes)
	for id, folder := range folders {
		assert.Contains(t, d.files, d.rows[id]["split"]+"/"+folder+"/"+d.name(id)+".png")
	}
	assert.Subset(t, d.rows["1"], map[string]string{"camera_name": "'=1+1", "sku": "'@SUM(A1)", "part": "a,\"b\"\n=1", "score": "-0.5"})
}

func boxed() []stock.Frame {
	all := frames(20)
	for _, i := range []int{0, 1, 4, 12} {
		all[i].Crop = core.Box{100, 200, 300, 600}
		all[i].Detections = []core.Detection{
			{Class: "dent", Score: 0.9, Box: core.Box{150, 200, 250, 300}},
			{Class: "crack", Score: 0.6, Box: core.Box{250, 500, 400, 700}},
			{Class: "stain", Score: 0.4, Box: core.Box{100, 200, 110, 210}},
		}
	}
	all[4].LabelClass, all[12].LabelClass = "Crack", "chip"
	return all
}

func TestYOLOBoxesAreFractionsOfTheFrame(t *testing.T) {
	t.Parallel()
	d := exported(t, stocked(t, boxed()), export.YOLO)
	assert.Equal(t, "train: train.txt\nval: val.txt\ntest: test.txt\nnames:\n  0: \"chip\"\n  1: \"crack\"\n  2: \"defect\"\n  3: \"dent\"\n", d.text("data.yaml"))
	const dent, crack = " 0.500000 0.125000 0.500000 0.250000\n", " 0.875000 0.875000 0.250000 0.250000\n"
	for id, want := range map[string]string{
		"0": "3" + dent + "1" + crack, "1": "", "4": "1" + crack, "12": "0" + dent + "0" + crack, "8": "2 0.500000 0.500000 1.000000 1.000000\n",
	} {
		assert.Equal(t, want, d.text(d.boxFile(id)), id)
		assert.Contains(t, d.text(d.rows[id]["split"]+".txt"), "./"+d.rows[id]["file"]+"\n")
	}
	assert.Contains(t, strings.Join(d.Warnings, "\n"), "around the whole frame, since the model marked nothing: 2.")
}

func TestTheReportNamesWhatGivesTheLabelAway(t *testing.T) {
	t.Parallel()
	all := frames(120)
	assert.Empty(t, exported(t, stocked(t, all), export.Folders).Warnings)
	for i := range all {
		if all[i].Context[core.Shift] = []string{"night", "day"}[min(i/8, 1)]; all[i].Label == core.Defect {
			all[i].Picture = noisePicture(i, 48)
		}
	}
	all[119].Context[core.Lot] = "L0"
	warnings := exported(t, stocked(t, all), export.Folders).Warnings
	require.Len(t, warnings, 3)
	assert.Contains(t, warnings[0], "val begins before train ends")
	assert.Equal(t, "test says nothing of the shift night.", warnings[1])
	assert.Contains(t, warnings[2], "The image size predicts the label by itself")
}
