package onnx

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func example() *Model {
	m := New()
	g := &m.Graph
	picture := g.Input("picture", Float32, Dynamic, 3, 8, 8)
	weights := g.Floats([]float32{1, 2, 3}, 1, 3, 1, 1)
	conv := g.Op("Conv", []string{picture, weights, ""}, Ints("strides", 2, 2), Int("group", 1), String("auto_pad", "VALID"))
	g.Output("out", g.Op("LeakyRelu", []string{conv}), Float32, Dynamic, 1, 4, 4)
	m.Metadata["b"], m.Metadata["a"] = "2", "1"
	return m
}

func TestAModelSurvivesWritingAndReading(t *testing.T) {
	m := example()
	m.rest = message{}.text(6, "a field that this package does not know")
	parsed, err := Parse(m.Marshal())
	require.NoError(t, err)
	assert.Equal(t, m, parsed)
}

func TestPackedAndUnpackedListsReadAlike(t *testing.T) {
	var p parser
	assert.Equal(t, []int64{2, 300}, p.tensor(message{}.bytes(tensorShape, []byte{2, 0xac, 2})).Shape)
	assert.Equal(t, []int64{2, 300}, p.tensor(message{}.integers(tensorShape, []int64{2, 300})).Shape)
	assert.NoError(t, p.err)
}

func TestFeedsLeaveOutInitializers(t *testing.T) {
	g := example().Graph
	g.Input(g.Initializers[0].Name, Float32, 1, 3, 1, 1)
	assert.Equal(t, g.Inputs[:1], g.Feeds())
}

func TestWhatIsNoModelIsAnError(t *testing.T) {
	whole := example().Marshal()
	for _, data := range []string{"", "version https://git-lfs.github.com/spec/v1\n", "PK\x03\x04", string(whole[:len(whole)/2])} {
		_, err := Parse([]byte(data))
		assert.ErrorContains(t, err, "not an ONNX model")
	}
}

func TestNestingIsBounded(t *testing.T) {
	m := example()
	for range maxNesting {
		inner := m.Graph
		m.Graph.Nodes = []Node{{Op: "If", Attributes: []Attribute{{Name: "then_branch", Graph: &inner}}}}
	}
	_, err := Parse(m.Marshal())
	assert.ErrorContains(t, err, "nested")
}

func TestInlineFindsWeightsWhereverTheyAre(t *testing.T) {
	m, inner := example(), example().Graph
	var constant Tensor
	m.Graph.Initializers[0].External("weights", 0, 2)
	inner.Initializers[0].External("weights", 2, 3)
	constant.External("weights", 5, 1)
	m.Graph.Nodes[0].Attributes = []Attribute{{Graph: &inner}, {Tensor: &constant}}
	m, err := Parse(m.Marshal())
	require.NoError(t, err)

	missing := errors.New("missing")
	assert.ErrorIs(t, m.Inline(func(string) ([]byte, error) { return nil, missing }), missing)
	assert.ErrorContains(t, m.Inline(func(string) ([]byte, error) { return []byte("a"), nil }), "within the 1 bytes of weights")
	var reads int
	require.NoError(t, m.Inline(func(string) ([]byte, error) { reads++; return []byte("abcdef"), nil }))
	var contents []string
	for tensor := range m.Graph.tensors() {
		contents = append(contents, string(tensor.Raw))
	}
	assert.Equal(t, []string{"ab", "cde", "f"}, contents)
	assert.Equal(t, 1, reads)
	assert.NotContains(t, string(m.Marshal()), "location")
}

func FuzzParse(f *testing.F) {
	f.Add(example().Marshal())
	external := example()
	external.Graph.Initializers[0].External("weights", 1, 2)
	f.Add(external.Marshal())
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(data)
		if err != nil || m.Inline(func(string) ([]byte, error) { return data, nil }) != nil {
			return
		}
		written := m.Marshal()
		again, err := Parse(written)
		require.NoError(t, err)
		require.Equal(t, written, again.Marshal())
	})
}

func TestPruneKeepsOnlyWhatTheOutputsNeed(t *testing.T) {
	want, g := example().Graph, example().Graph
	outer := g.Floats([]float32{1})
	g.Op("Add", []string{"out", outer})
	g.Prune()
	assert.Equal(t, want, g)

	outer = g.Floats([]float32{1})
	branch := &Graph{Nodes: []Node{{Op: "Neg", Inputs: []string{outer}}}}
	g.Output("chosen", g.Op("If", []string{"out"}, Attribute{Name: "then_branch", Graph: branch}), Float32)
	g.Prune()
	assert.Len(t, g.Initializers, 2, "a constant that only a nested graph uses")
}
