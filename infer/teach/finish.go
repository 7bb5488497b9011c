package teach

import (
	"context"
	"encoding/base64"
	"errors"
	"math/rand/v2"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/onnx"
	"andon/internal/picture"
)

// The names of a taught model's outputs.
const scoreOutput, heatOutput = "score", "heat_map"

// referenceTolerance is tight, since the test pattern scores near 1, where a runtime's fault moves a score little.
const referenceTolerance = 0.0005

// finish writes the whole model, and scores some photos with it.
func (d *draft) finish(ctx context.Context, mix blend, photos []*photo, done func()) ([]byte, []Scored, error) {
	model, whole, cells := d.build()
	g := graphOf(model)
	rows, columns := int64(d.middle.grid.Y), int64(d.middle.grid.X)
	g.Output(scoreOutput, mix.build(g, whole), onnx.Float32, 1, 1)
	g.Output(heatOutput, g.reshape(mix.build(g, cells), 1, 1, rows, columns), onnx.Float32, 1, 1, rows, columns)
	pattern, png, err := testPattern()
	if err != nil {
		return nil, nil, err
	}
	outputs, err := d.run(ctx, model, append([]*photo{pattern}, photos...), done)
	if err != nil {
		return nil, nil, err
	}
	card, err := infer.Card{
		Classes: []string{string(core.Good), string(core.Defect)}, Output: infer.Probabilities,
		Input: d.input, Tensors: infer.Tensors{Scores: scoreOutput, HeatMap: heatOutput},
		References: []infer.Reference{{Base64: base64.StdEncoding.EncodeToString(png), Score: new(float64(outputs[0][0])), Tolerance: referenceTolerance}},
	}.Marshal()
	model.Metadata = map[string]string{infer.CardKey: string(card)}
	scores := make([]Scored, len(photos))
	for i, p := range photos {
		scores[i] = Scored{p.index, p.Label, core.Score(outputs[1+i][0])}
	}
	return model.Marshal(), scores, err
}

// testPattern is the card's reference image, by which a station checks its runtime. A picture of a
// part would travel wherever the model does.
func testPattern() (*photo, []byte, error) {
	const side = 12
	img := gocv.NewMatWithSize(side, side, gocv.MatTypeCV8UC3)
	defer img.Close()
	pixels, err := img.DataPtrUint8()
	random := rand.New(rand.NewPCG(1, 1))
	for i := range pixels {
		pixels[i] = byte(96 + random.IntN(64))
	}
	png, failure := picture.EncodePNG(img)
	return &photo{Load: func() (gocv.Mat, error) { return picture.Decode(png) }}, png, errors.Join(err, failure)
}
