package e2e

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"

	"andon/infer"
	"andon/internal/onnx"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/rig/tinymodel"
)

// scoreFolder is a folder with m.onnx, a model that scores brightness.
type scoreFolder struct {
	t    *testing.T
	path string
}

func newScoreFolder(t *testing.T) scoreFolder {
	f := scoreFolder{t, t.TempDir()}
	tinymodel.Brightness(t, f.at("m.onnx"), 1)
	return f
}

func (f scoreFolder) at(name string) string { return filepath.Join(f.path, name) }

func (f scoreFolder) write(name string, data []byte) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.at(name)), 0o755))
	require.NoError(f.t, os.WriteFile(f.at(name), data, 0o644))
}

func (f scoreFolder) grey(name string, side int, level float64) []byte {
	img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(level, level, level, 0), side, side, gocv.MatTypeCV8UC3)
	defer img.Close()
	encoded, err := gocv.IMEncode(gocv.FileExt(strings.ToLower(filepath.Ext(name))), img)
	require.NoError(f.t, err)
	defer encoded.Close()
	f.write(name, encoded.GetBytes())
	return bytes.Clone(encoded.GetBytes())
}

func (f scoreFolder) rows(table string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	require.NoError(f.t, err)
	require.Equal(f.t, []string{"file", "score", "class", "label", "model"}, rows[0])
	return rows[1:]
}

func TestScoreKeepsOrderLabelsAndEveryDigit(t *testing.T) {
	f := newScoreFolder(t)
	var names, labels []string
	for i := range 40 {
		folder, label := "parts/Defect/crack", "defect"
		if i >= 20 {
			folder, label = "parts/good", "good"
		}
		names, labels = append(names, fmt.Sprintf("%s/%02d, ü.PNG", folder, i)), append(labels, label)
		f.grey(names[i], 8+i%3*300, float64(5*i))
	}
	f.write("parts/good/notes.txt", nil)
	f.write("parts/good/._01.png", nil)
	require.NoError(t, os.Symlink("..", f.at("parts/good/loop")))

	result := rig.Andon(t, "score", "--model", f.at("m.onnx"), f.at("parts"))
	require.Zero(t, result.Status, result.Stderr)
	assert.Empty(t, result.Stderr)
	model, err := infer.Load(f.at("m.onnx"), infer.Options{})
	require.NoError(t, err)
	defer model.Close()
	rows := f.rows(result.Stdout)
	require.Len(t, rows, len(names))
	for i, row := range rows {
		assert.Equal(t, []string{f.at(names[i]), row[1], "defect", labels[i], string(model.Hash())}, row)
		img, err := picture.Load(row[0])
		require.NoError(t, err)
		evidence, err := model.Score(img)
		require.NoError(t, err)
		img.Close()
		printed, err := strconv.ParseFloat(row[1], 64)
		require.NoError(t, err)
		assert.Equal(t, float64(evidence.Top().Score), printed)
		assert.InDelta(t, float64(5*i)/255, printed, 1e-5)
	}
}

func TestScoreGoesOnAfterBrokenImagesWithoutNativeNoise(t *testing.T) {
	f := newScoreFolder(t)
	jpeg, tiff, png := f.grey("in/z.jpg", 256, 51), f.grey("in/y.tif", 64, 51), f.grey("in/x.png", 64, 51)
	f.write("in/a-half.jpg", jpeg[:len(jpeg)-200])
	f.write("in/b-hole.jpg", append(jpeg[:len(jpeg)-200], 0xff, 0xd9))
	f.write("in/c-text.png", []byte("no image"))
	copy(tiff[8:], bytes.Repeat([]byte{0xff}, 40))
	f.write("in/d-scrambled.tif", tiff)
	f.write("in/x.png", append(append(png[:33:33], "\x00\x00\x00\x01iCCPxxxxx"...), png[33:]...)) // libpng warns of this profile

	result := rig.Andon(t, "score", "--model", f.at("m.onnx"), f.at("in"))
	assert.Equal(t, 1, result.Status)
	assert.Regexp(t, `^andon: \S+a-half.jpg: the image is cut short
andon: \S+b-hole.jpg: the image is damaged: .*
andon: \S+c-text.png: not an image .*
andon: \S+d-scrambled.tif: the image is damaged: .*
andon: 4 of 7 images could not be scored
$`, result.Stderr)
	rows := f.rows(result.Stdout)
	require.Len(t, rows, 7)
	for i, row := range rows {
		assert.Equal(t, i < 4, row[1] == "", row)
	}

	result = rig.Andon(t, "score", "--json", "--model", f.at("m.onnx"), f.at("in/c-text.png"))
	assert.Regexp(t, `^\{"file":".*","score":null,"class":"","label":"","model":"sha256:\w+","detections":\[\],"error":".*not an image.*"\}\n$`, result.Stdout)
}

func TestScoreRefusesWrongUsage(t *testing.T) {
	f := newScoreFolder(t)
	f.grey("a.png", 8, 0)
	model, image := "--model="+f.at("m.onnx"), f.at("a.png")
	for message, args := range map[string][]string{
		"gone.onnx: no such file": {"--model", f.at("gone.onnx"), image},
		"gone.png: no such file":  {model, image, f.at("gone.png")},
		"there is no JPEG":        {model, t.TempDir()},
		"none of onnxruntime":     {model, "--runtime", "cuda", image},
		"has no heat map":         {model, "--heat-maps", f.at("heat"), image},
		"between 0 and 1":         {model, "--min-score", "25", image},
	} {
		result := rig.Andon(t, append([]string{"score"}, args...)...)
		assert.Equal(t, 2, result.Status)
		assert.Contains(t, result.Stderr, message)
		assert.Empty(t, result.Stdout)
	}
}

func TestScoreKeepsNamesFromBecomingFormulas(t *testing.T) {
	f := newScoreFolder(t)
	f.write("m.yaml", []byte("classes: [good, '=2+2']"))
	for _, name := range []string{"+a.png", "-a.png", "=1+1.png", "@a.png"} {
		f.grey(name, 8, 0)
	}
	command := exec.CommandContext(t.Context(), rig.Binary(), "score", "--model", "m.onnx", ".")
	command.Dir = f.path
	table, err := command.Output()
	require.NoError(t, err)
	require.Len(t, f.rows(string(table)), 4)
	for _, row := range f.rows(string(table)) {
		assert.Regexp(t, `^\./`, row[0])
		assert.FileExists(t, f.at(row[0]))
		assert.Equal(t, "'=2+2", row[2])
	}
}

func TestScoreSavesHeatMapsAndPrintsDetections(t *testing.T) {
	f := newScoreFolder(t)
	model := onnx.New()
	model.Graph.Output("map", model.Graph.Input("picture", onnx.Float32, 1, 1, 8, 8), onnx.Float32, 1, 1, 8, 8)
	f.write("m.onnx", model.Marshal())
	f.write("m.yaml", []byte("classes: [glare]\noutput: probabilities\ninput: {color: gray, resize: stretch, filter: area}"))
	f.grey("in/defect/1.png", 40, 255)
	f.grey("in/good/1.png", 40, 51)

	for range 2 { // the second run must not score the first one's maps
		result := rig.Andon(t, "score", "--json", "--heat-maps", f.at("in/heat"), "--model", f.at("m.onnx"), f.at("in"))
		require.Zero(t, result.Status, result.Stderr)
		var detections []string
		for line := range strings.Lines(result.Stdout) {
			var row struct{ Detections json.RawMessage }
			require.NoError(t, json.Unmarshal([]byte(line), &row))
			detections = append(detections, string(row.Detections))
		}
		assert.Equal(t, []string{`[{"class":"glare","score":1,"box":[0,0,40,40]}]`, `[]`}, detections)
	}
	for name, red := range map[string]bool{"defect": true, "good": false} {
		img, err := picture.Load(f.at("in/heat/" + name + "/1.png.heat.png"))
		require.NoError(t, err)
		assert.Equal(t, red, img.Mean().Val3 > img.Mean().Val1)
		img.Close()
	}
}

func TestScoreShowsProgressOnATerminal(t *testing.T) {
	f := newScoreFolder(t)
	f.grey("a.png", 8, 0)
	f.grey("b.png", 8, 0)
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer screen.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	command := exec.CommandContext(t.Context(), rig.Binary(), "score", "--model", f.at("m.onnx"), f.path)
	command.Stderr = terminal
	table, err := command.Output()
	require.NoError(t, err)
	require.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // a closed terminal ends in an error
	assert.Regexp(t, `scoring.*1/2`, string(shown))
	assert.Len(t, f.rows(string(table)), 2)
}
