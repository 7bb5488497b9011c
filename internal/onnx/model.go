// Package onnx reads, builds and writes ONNX files. It spells out the fields that Andon works
// with and carries the others along as they are, so a parsed model can be changed and written again.
package onnx

// Model is one ONNX file.
type Model struct {
	IRVersion int64
	Producer  string
	// Opsets gives the version of each domain's operators. The standard domain is "".
	Opsets   map[string]int64
	Graph    Graph
	Metadata map[string]string
	rest     []byte
}

// Graph lists its nodes in an order in which they can run.
type Graph struct {
	Name         string
	Nodes        []Node
	Initializers []Tensor
	// In old files Inputs names the initializers too; Feeds leaves those out.
	Inputs, Outputs []Value
	// Values holds the types of inner tensors, where the exporter noted them.
	Values []Value
	rest   []byte
}

// Node applies one operator. An empty input name stands for an optional input that is left out.
type Node struct {
	Name, Op, Domain string
	Inputs, Outputs  []string
	Attributes       []Attribute
	rest             []byte
}

// Attribute is a constant argument of a node. Make one with Int, Ints, Float or String.
type Attribute struct {
	Name   string
	Int    int64
	Ints   []int64
	Tensor *Tensor
	Graph  *Graph // the body of an If, Loop or Scan
	kind   int64
	rest   []byte
}

// Dynamic stands in a shape for an axis whose length the file leaves open.
const Dynamic = -1

// Value declares a tensor that flows through a graph.
type Value struct {
	Name string
	// Type is 0 for what is no tensor, such as a sequence or a map.
	Type DataType
	// Shape is nil if even the number of axes is unknown.
	Shape     []int64
	otherType []byte
}

// Tensor is a constant.
type Tensor struct {
	Name  string
	Type  DataType
	Shape []int64
	// Raw holds the elements, little-endian. It is nil where the file lists them one by one.
	Raw []byte
	// external holds the location, offset and length of elements that lie in a second file.
	external map[string]string
	rest     []byte
}

// DataType is the type of a tensor's elements, numbered as in the ONNX standard.
type DataType int64

// The types that images and scores come in.
const (
	Float32 DataType = 1
	Uint8   DataType = 2
	Int32   DataType = 6
	Int64   DataType = 7
	Bool    DataType = 9
	Float16 DataType = 10
	Float64 DataType = 11
)

// Feeds returns the inputs that a caller must supply.
func (g *Graph) Feeds() []Value {
	constant := make(map[string]bool, len(g.Initializers))
	for _, tensor := range g.Initializers {
		constant[tensor.Name] = true
	}
	var feeds []Value
	for _, input := range g.Inputs {
		if !constant[input.Name] {
			feeds = append(feeds, input)
		}
	}
	return feeds
}
