package infer

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"andon/internal/core"
	"andon/internal/onnx"
	"andon/internal/picture"
)

func hashOf(t *testing.T, path string) core.ModelHash {
	t.Helper()
	hash, err := Hash(path)
	require.NoError(t, err)
	return hash
}

func TestAModelWithoutACardIsRefusedWithOneToFillIn(t *testing.T) {
	path := save(t, redness(), "")
	message := refusal(t, path)
	assert.Contains(t, message, "picture [1 3 64 64]")
	assert.Contains(t, message, "Save this as x.yaml")
	_, form, _ := strings.Cut(message, "\n\n")

	beside(t, path, "x.yaml", form)
	assert.Contains(t, refusal(t, path), "line 1: fill in")
	for _, answer := range []string{"[good, defect]", "probabilities", "rgb", "stretch", "pil-bilinear", "1", "[0]", "[1]"} {
		form = strings.Replace(form, "?", answer, 1)
	}
	assert.InDelta(t, 0.2, float64(scored(t, redness(), form, flat(t, 9, 9, 51, 0, 0)).Top().Score), 1e-4)

	for _, key := range []string{"color: rgb, ", "resize: stretch, ", ", filter: linear"} {
		assert.Contains(t, refusal(t, save(t, redness(), strings.Replace(rednessCard, key, "", 1))), "a guess would change the scores")
	}
}

func TestABadCardNamesItsFault(t *testing.T) {
	for card, message := range map[string]string{
		rednessCard + "clases: [a]":                   `card x.yaml: line 4: unknown key "clases"; did you mean "classes"?`,
		rednessCard + "output: logits":                `"output" already defined`,
		"version: 2\nnovelty: 1\n" + rednessCard:      "knows only 1",
		rednessCard + "version: 2":                    "knows only 1",
		rednessCard + "---\ntiles: {}":                "line 5: a second YAML document",
		rednessCard + "tiles:":                        "`tiles` has no value",
		rednessCard + "good: &a [good]\nx: *a":        "without a YAML alias",
		"input: {filter: bilinear}":                   `filter: "bilinear" is none of pil-bilinear,`,
		"input: {std: [.nan]}":                        "not finite",
		"classes: good, defect":                       "write the names as a list",
		"input: {pad: 300}":                           "line 1",
		"classes: " + strings.Repeat("[", 100_000):    "nested more than",
		"classes: [a]\n" + strings.Repeat("- ", 9999): "nested too deeply",
	} {
		got := refusal(t, save(t, redness(), card))
		assert.Contains(t, got, message)
		assert.Contains(t, got, "x.yaml")
	}
}

func TestClassNamesStayAsTyped(t *testing.T) {
	model := loaded(t, save(t, vector(1, 2, 3, 4, 5), "classes: [0, 007, 1.10, no, true]\ngood: [0]\noutput: logits\n"+plainInput))
	assert.Equal(t, []string{"007", "1.10", "no", "true"}, model.Classes())
}

func TestTheCardBesideOverlaysTheOneInside(t *testing.T) {
	inside, err := Card{
		Classes: []string{"good", "it's: red"}, Output: Probabilities,
		Input: Input{Color: RGB, Resize: Stretch, Filter: PILBicubic},
	}.Marshal()
	require.NoError(t, err)
	model, img := with(redness(), map[string]string{CardKey: string(inside)}), flat(t, 9, 9, 51, 0, 204)
	assertClasses(t, []core.ClassScore{is("it's: red", 0.2)}, scored(t, model, "", img).Classes)
	assertClasses(t, []core.ClassScore{is("it's: red", 0.8)}, scored(t, model, "input: {color: bgr}", img).Classes)
}

func TestTheHashFollowsContentAlone(t *testing.T) {
	model := with(redness(), map[string]string{CardKey: rednessCard})
	path := save(t, model, "")
	assert.EqualValues(t, fmt.Sprintf("sha256:%x", sha256.Sum256(model.Marshal())), hashOf(t, path))
	assert.Equal(t, hashOf(t, path), loaded(t, path).Hash())

	carded := hashOf(t, save(t, model, rednessCard))
	assert.NotEqual(t, hashOf(t, path), carded)
	assert.NotEqual(t, carded, hashOf(t, save(t, model, strings.Replace(rednessCard, "rgb", "bgr", 1))))
	assert.NotEqual(t, carded, hashOf(t, save(t, redness(), rednessCard)))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(rednessCard)
	require.NoError(t, err)
	for _, same := range []string{
		"# from the March run\n---\noutput:   'probabilities'\nclasses:\n  - good\n\n  - defect  # any kind\n" + plainInput,
		"\ufeff" + strings.ReplaceAll(rednessCard, "\n", "\r\n"),
		wide,
	} {
		assert.Equal(t, carded, loaded(t, save(t, model, same)).Hash())
	}
}

// Policies name models by hash, so this form can never change.
func TestTheFormThatIsHashed(t *testing.T) {
	canonical, err := new(Card).overlay([]byte("classes: [007, 1.10]\ninput: {std: [0.50, 1e-3], width: 64, pad: 114}\nmulti_label: true\n"))
	require.NoError(t, err)
	assert.Equal(t, `[{"classes":[7,1.1],"input":{"pad":114,"std":[0.5,"1e-3"],"width":64},"multi_label":true},["007","1.10"],null]`, string(canonical))
}

func TestClassesMayStandInAFile(t *testing.T) {
	path := save(t, redness(), "classes_file: names.txt\noutput: probabilities\n"+plainInput)
	assert.Contains(t, refusal(t, path), "needs names.txt")
	beside(t, path, "names.txt", "\ufeffgood\r\nhair line\r\n\r\n")
	first := loaded(t, path)
	assert.Equal(t, []string{"hair line"}, first.Classes())
	beside(t, path, "names.txt", "hair line\rgood\r")
	assert.NotEqual(t, first.Hash(), hashOf(t, path))
	assert.Equal(t, first.Classes(), loaded(t, path).Classes())
}

func TestWeightsInASecondFile(t *testing.T) {
	weights := string(redness().Graph.Initializers[0].Raw)
	split := func(name string) *onnx.Model {
		model := redness()
		model.Graph.Initializers[0].External(name, 4, len(weights))
		return model
	}
	path := save(t, split("x.data"), rednessCard)
	assert.Contains(t, refusal(t, path), "needs x.data")
	beside(t, path, "x.data", "head"+weights)
	model := loaded(t, path)
	evidence, err := model.Score(flat(t, 9, 9, 51, 0, 0))
	require.NoError(t, err)
	assert.InDelta(t, 0.2, float64(evidence.Top().Score), 1e-4)

	outside := filepath.Join(filepath.Dir(path), "x.data")
	assert.Contains(t, refusal(t, save(t, split(outside), rednessCard)), "outside its folder")
	assert.Contains(t, refusal(t, save(t, split("../001/x.data"), rednessCard)), "outside its folder")
	linked := save(t, split("link"), rednessCard)
	require.NoError(t, os.Symlink(outside, filepath.Join(filepath.Dir(linked), "link")))
	assert.Contains(t, refusal(t, linked), "escapes")

	beside(t, path, "x.data", "head"+weights[4:]+weights[:4])
	assert.NotEqual(t, model.Hash(), hashOf(t, path))
}

func TestAModelThatMissesItsReferencesIsRefused(t *testing.T) {
	img := flat(t, 9, 9, 51, 0, 204)
	lossless, err := picture.EncodePNG(img)
	require.NoError(t, err)
	lossy, err := picture.EncodeJPEG(img)
	require.NoError(t, err)
	withImage := func(card string, file []byte) string {
		path := save(t, redness(), card)
		beside(t, path, "part.png", string(file))
		return path
	}
	const references = "references: [{image: part.png, score: 0.21}]"
	loaded(t, withImage(rednessCard+references, lossless))
	assert.Contains(t, refusal(t, withImage(strings.Replace(rednessCard, "rgb", "bgr", 1)+references, lossless)),
		"reference part.png scores 0.8000 here, and the card expects 0.21")
	assert.Contains(t, refusal(t, withImage(rednessCard+references, lossy)), "save it as PNG")
	assert.Contains(t, refusal(t, withImage(rednessCard+"references: [{image: part.png}]", lossless)), "needs a `score`")

	embedded := rednessCard + "references: [{score: 0.21, tolerance: %g, base64: '" + base64.StdEncoding.EncodeToString(lossless) + "'}]"
	loaded(t, save(t, redness(), fmt.Sprintf(embedded, 0.011)))
	assert.Contains(t, refusal(t, save(t, redness(), fmt.Sprintf(embedded, 0.009))), "reference 1 scores 0.2000")
}

func FuzzCard(f *testing.F) {
	f.Add(rednessCard + "tiles: {whole: true}\nreferences:\n  - {image: a.png, score: 1}\ngood:\n- good")
	f.Fuzz(func(t *testing.T, text string) {
		var card Card
		if _, err := card.overlay([]byte(text)); err != nil {
			require.NotEmpty(t, err.Error())
			return
		}
		if c, err := newClasses(card); err == nil {
			require.NotEmpty(t, c.ranked(make([]float64, len(c.names))))
		}
	})
}
