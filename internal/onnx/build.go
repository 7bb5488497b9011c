package onnx

import (
	"encoding/binary"
	"fmt"
)

// New returns an empty model that uses operator set 17.
func New() *Model {
	return &Model{
		IRVersion: 8,
		Producer:  "andon",
		Opsets:    map[string]int64{"": 17},
		Graph:     Graph{Name: "andon"},
		Metadata:  map[string]string{},
	}
}

// Input declares an input. Like the other builders it returns the tensor's name, for later nodes to use.
func (g *Graph) Input(name string, element DataType, shape ...int64) string {
	g.Inputs = append(g.Inputs, Value{Name: name, Type: element, Shape: shape})
	return name
}

// Output publishes the tensor `from` under a name.
func (g *Graph) Output(name, from string, element DataType, shape ...int64) {
	if name != from {
		g.Nodes = append(g.Nodes, Node{Name: name, Op: "Identity", Inputs: []string{from}, Outputs: []string{name}})
	}
	g.Outputs = append(g.Outputs, Value{Name: name, Type: element, Shape: shape})
}

// Op appends a node with one output.
func (g *Graph) Op(op string, inputs []string, attributes ...Attribute) string {
	return g.OpN(op, 1, inputs, attributes...)[0]
}

// OpN appends a node with several outputs, such as TopK.
func (g *Graph) OpN(op string, outputs int, inputs []string, attributes ...Attribute) []string {
	node := Node{Name: g.freshName(op), Op: op, Inputs: inputs, Attributes: attributes}
	for i := range outputs {
		node.Outputs = append(node.Outputs, fmt.Sprintf("%s.%d", node.Name, i))
	}
	g.Nodes = append(g.Nodes, node)
	return node.Outputs
}

// Floats adds a constant. Without a shape it is a scalar, and takes one value.
func (g *Graph) Floats(values []float32, shape ...int64) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // fails only for types without a fixed size
	return g.constant(Tensor{Type: Float32, Shape: shape, Raw: raw})
}

// Int64s adds a constant with one axis, which is how operators take shapes, axes and indices.
func (g *Graph) Int64s(values ...int64) string {
	raw, _ := binary.Append([]byte{}, binary.LittleEndian, values)
	return g.constant(Tensor{Type: Int64, Shape: []int64{int64(len(values))}, Raw: raw})
}

func (g *Graph) constant(tensor Tensor) string {
	tensor.Name = g.freshName("constant")
	g.Initializers = append(g.Initializers, tensor)
	return tensor.Name
}

func (g *Graph) freshName(stem string) string {
	return fmt.Sprintf("andon/%s_%d", stem, len(g.Nodes)+len(g.Initializers))
}

// Int makes an attribute, as do Ints, Float and String.
func Int(name string, value int64) Attribute {
	return Attribute{Name: name, kind: kindInt, Int: value}
}

func Ints(name string, values ...int64) Attribute {
	return Attribute{Name: name, kind: kindInts, Ints: values}
}

func String(name, value string) Attribute {
	return Attribute{Name: name, kind: kindString, rest: message{}.text(attributeString, value)}
}
