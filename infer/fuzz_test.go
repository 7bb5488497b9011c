package infer

import (
	"encoding/binary"
	"encoding/json"
	"image"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/core"
	"andon/internal/onnx"
)

// tensorOf reads a rank, that many lengths, and then values, which repeat. The runtime's own check
// keeps values that are not finite from the decoders.
func tensorOf(data []byte) Tensor {
	if len(data) == 0 {
		return Tensor{Data: []float32{0}}
	}
	rank := min(int(data[0])%5, len(data)-1)
	t, size, values := Tensor{}, 1, data[1+rank:]
	for _, length := range data[1 : 1+rank] {
		if size*int(length) > 1<<14 {
			length = 1
		}
		t.Shape, size = append(t.Shape, int(length)), size*int(length)
	}
	t.Data = make([]float32, size)
	for i := 0; i < size && len(values) >= 2; i++ {
		// The upper half of a float32 reaches every sign and magnitude.
		value := math.Float32frombits(uint32(binary.BigEndian.Uint16(values[2*(i%(len(values)/2)):])) << 16)
		if !hasNonFinite(Tensor{Data: []float32{value}}) {
			t.Data[i] = value
		}
	}
	return t
}

func FuzzOutputs(f *testing.F) {
	const boxes, half, one = threeDefects + "output: boxes\nboxes: {order: cxcywh, units: fractions}\n", "\x3f\x00", "\x3f\x80"
	cases := []struct{ card, first, second, third string }{
		{card: twoClasses + "output: logits", first: "\x02\x01\x02" + half},
		{card: twoClasses + "output: probabilities", first: "\x04\x01\x02\x05\x05" + half},
		{card: threeDefects + "output: logits\nmulti_label: true", first: "\x04\x01\x05\x05\x03" + half},
		{card: "output: score", first: "\x03\x01\x04\x04" + half},
		{card: "output: score\ntensors: {heat_map: b}", first: "\x01\x01" + half, second: "\x02\x04\x04" + half},
		{card: threeDefects + "output: yolov5", first: "\x03\x01\x09\x08" + half},
		{card: threeDefects + "output: yolov8", first: "\x03\x01\x07\x09" + half},
		{card: threeDefects + "output: yolov10", first: "\x03\x01\x09\x06" + one},
		{card: threeDefects + "output: yolox", first: "\x03\x01\x54\x08" + half},
		{card: boxes + "tensors: {boxes: a, scores: b}", first: "\x02\x02\x04" + half, second: "\x02\x02\x03" + half},
		{boxes + "tensors: {boxes: a, scores: b, labels: c}", "\x02\x02\x04" + half, "\x01\x02" + half, "\x01\x02" + one},
	}
	var decoders []decoder
	var wanted [][]string
	var bounded []bool
	for i, c := range cases {
		graph, card := returning(constant{"a", shape(1), []float32{0}}), Card{}
		_, err := card.overlay([]byte(c.card))
		require.NoError(f, err)
		classes, err := newClasses(card)
		require.NoError(f, err)
		decode, outputs, err := newDecoder(graph, card, classes)
		require.NoError(f, err)
		decoders, wanted, bounded = append(decoders, decode), append(wanted, outputs), append(bounded, card.Output != RawScore)
		f.Add(uint8(i), uint8(127), []byte(c.first), []byte(c.second), []byte(c.third))
	}
	f.Fuzz(func(t *testing.T, kind, width uint8, first, second, third []byte) {
		i, source := int(kind)%len(cases), image.Pt(1+int(width), 64)
		outputs := []Tensor{tensorOf(first), tensorOf(second), tensorOf(third)}[:len(wanted[i])]
		found, err := decoders[i](outputs, Input{Width: 64, Height: 64, Resize: Letterbox}.place(source))
		if err != nil {
			return
		}
		require.NotEmpty(t, found.Classes)
		_, err = json.Marshal(found.Evidence)
		require.NoError(t, err, "a record could not hold it")
		for _, class := range found.Classes {
			require.True(t, !bounded[i] || class.Score >= 0 && class.Score <= 1, class)
		}
		for _, d := range found.Detections {
			require.True(t, min(d.Box[0], d.Box[1], d.Box[2], d.Box[3]) >= 0 && max(d.Box[0], d.Box[2]) <= float64(source.X) && max(d.Box[1], d.Box[3]) <= float64(source.Y), d)
		}
	})
}

func FuzzExportersMetadata(f *testing.F) {
	f.Add("detect", threeNames, "[64, 64]", "32", "False", "")
	f.Add("pose", "{0: 'a'}", "[32, 96]", "8", "True", "[1, 2]")
	f.Fuzz(func(t *testing.T, task, names, size, stride, endToEnd, keypoints string) {
		graph := with(returning(v8(0)), map[string]string{"task": task, "names": names, "imgsz": size, "stride": stride, "end2end": endToEnd, "kpt_shape": keypoints})
		graph.Graph.Inputs = nil
		graph.Graph.Input("picture", onnx.Float32, 1, 3, -1, -1)
		model, err := Load(save(t, graph, ""), Options{})
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
			return
		}
		defer model.Close()
		evidence, err := model.Score(black(t, 128, 64))
		require.NoError(t, err)
		require.NotEmpty(t, evidence.Classes)
	})
}
