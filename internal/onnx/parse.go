package onnx

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxNesting bounds how deep graphs may lie inside the nodes of other graphs.
const maxNesting = 32

// Parse reads an ONNX file's bytes. The tensors point into data, which must not change afterwards.
func Parse(data []byte) (*Model, error) {
	var p parser
	m := &Model{Opsets: map[string]int64{}, Metadata: map[string]string{}}
	for f := range p.fields(data) {
		switch f.number {
		case modelIRVersion:
			m.IRVersion = f.integer
		case modelProducer:
			m.Producer = string(f.bytes)
		case modelGraph:
			m.Graph = p.graph(f.bytes)
		case modelOpset:
			domain, version := p.pair(f.bytes)
			m.Opsets[string(domain.bytes)] = version.integer
		case modelMetadata:
			key, value := p.pair(f.bytes)
			m.Metadata[string(key.bytes)] = string(value.bytes)
		default:
			m.rest = append(m.rest, f.whole...)
		}
	}
	if p.err == nil && len(m.Graph.Outputs) == 0 {
		p.err = errors.New("it holds no graph")
	}
	if p.err != nil {
		return nil, fmt.Errorf("not an ONNX model, or cut short: %w", p.err)
	}
	return m, nil
}

// pair reads a message that has the fields 1 and 2.
func (p *parser) pair(data []byte) (first, second field) {
	for f := range p.fields(data) {
		switch f.number {
		case 1:
			first = f
		case 2:
			second = f
		}
	}
	return first, second
}

func (p *parser) graph(data []byte) (g Graph) {
	if p.depth++; p.depth > maxNesting {
		p.err = fmt.Errorf("its graphs are nested more than %d deep", maxNesting)
	}
	defer func() { p.depth-- }()
	for f := range p.fields(data) {
		switch f.number {
		case graphNode:
			g.Nodes = append(g.Nodes, p.node(f.bytes))
		case graphName:
			g.Name = string(f.bytes)
		case graphInitializer:
			g.Initializers = append(g.Initializers, p.tensor(f.bytes))
		case graphInput:
			g.Inputs = append(g.Inputs, p.value(f.bytes))
		case graphOutput:
			g.Outputs = append(g.Outputs, p.value(f.bytes))
		case graphValue:
			g.Values = append(g.Values, p.value(f.bytes))
		default:
			g.rest = append(g.rest, f.whole...)
		}
	}
	return g
}

func (p *parser) node(data []byte) (n Node) {
	for f := range p.fields(data) {
		switch f.number {
		case nodeInput:
			n.Inputs = append(n.Inputs, string(f.bytes))
		case nodeOutput:
			n.Outputs = append(n.Outputs, string(f.bytes))
		case nodeName:
			n.Name = string(f.bytes)
		case nodeOp:
			n.Op = string(f.bytes)
		case nodeAttribute:
			n.Attributes = append(n.Attributes, p.attribute(f.bytes))
		case nodeDomain:
			n.Domain = string(f.bytes)
		default:
			n.rest = append(n.rest, f.whole...)
		}
	}
	return n
}

func (p *parser) attribute(data []byte) (a Attribute) {
	for f := range p.fields(data) {
		switch f.number {
		case attributeName:
			a.Name = string(f.bytes)
		case attributeInt:
			a.Int = f.integer
		case attributeInts:
			a.Ints = p.integers(a.Ints, f)
		case attributeTensor:
			a.Tensor = new(p.tensor(f.bytes))
		case attributeGraph:
			a.Graph = new(p.graph(f.bytes))
		case attributeKind:
			a.kind = f.integer
		default:
			a.rest = append(a.rest, f.whole...)
		}
	}
	return a
}

func (p *parser) tensor(data []byte) (t Tensor) {
	location, external := map[string]string{}, false
	for f := range p.fields(data) {
		switch f.number {
		case tensorShape:
			t.Shape = p.integers(t.Shape, f)
		case tensorType:
			t.Type = DataType(f.integer)
		case tensorName:
			t.Name = string(f.bytes)
		case tensorRaw:
			t.Raw = f.bytes
		case tensorExternal:
			key, value := p.pair(f.bytes)
			location[string(key.bytes)] = string(value.bytes)
		case tensorIsExternal:
			external = f.integer != 0
		default:
			t.rest = append(t.rest, f.whole...)
		}
	}
	if external {
		t.external = location
	}
	return t
}

func (p *parser) value(data []byte) Value {
	name, kind := p.pair(data)
	v := Value{Name: string(name.bytes)}
	tensor, _ := p.pair(kind.bytes)
	if tensor.number == 0 {
		v.otherType = kind.bytes
		return v
	}
	element, shape := p.pair(tensor.bytes)
	v.Type = DataType(element.integer)
	if shape.number != 0 {
		v.Shape = []int64{}
	}
	for axis := range p.fields(shape.bytes) {
		length, _ := p.pair(axis.bytes)
		if length.number == 0 || length.integer < 0 {
			length.integer = Dynamic
		}
		v.Shape = append(v.Shape, length.integer)
	}
	return v
}

// integers appends a repeated field's numbers, which a writer may or may not have packed.
func (p *parser) integers(list []int64, f field) []int64 {
	if f.bytes == nil {
		return append(list, f.integer)
	}
	for packed := f.bytes; len(packed) > 0; {
		number, size := protowire.ConsumeVarint(packed)
		if size < 0 {
			p.err = protowire.ParseError(size)
			break
		}
		list, packed = append(list, int64(number)), packed[size:]
	}
	return list
}
