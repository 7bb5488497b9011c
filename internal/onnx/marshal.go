package onnx

import (
	"maps"
	"slices"
)

// Marshal returns the file's bytes, which are the same for the same model.
func (m *Model) Marshal() []byte {
	out := message{}.integer(modelIRVersion, m.IRVersion).text(modelProducer, m.Producer).bytes(modelGraph, m.Graph.encode())
	for _, domain := range sortedKeys(m.Opsets) {
		out = out.bytes(modelOpset, message{}.text(1, domain).integer(2, m.Opsets[domain]))
	}
	return append(out.dictionary(modelMetadata, m.Metadata), m.rest...)
}

func sortedKeys[T any](entries map[string]T) []string { return slices.Sorted(maps.Keys(entries)) }

func (g *Graph) encode() message {
	out := appendEach(nil, graphNode, g.Nodes, Node.encode).text(graphName, g.Name)
	out = appendEach(out, graphInitializer, g.Initializers, Tensor.encode)
	out = appendEach(out, graphInput, g.Inputs, Value.encode)
	out = appendEach(out, graphOutput, g.Outputs, Value.encode)
	return append(appendEach(out, graphValue, g.Values, Value.encode), g.rest...)
}

func (n Node) encode() (out message) {
	for _, input := range n.Inputs {
		out = out.text(nodeInput, input)
	}
	for _, output := range n.Outputs {
		out = out.text(nodeOutput, output)
	}
	out = appendEach(out.text(nodeName, n.Name).text(nodeOp, n.Op), nodeAttribute, n.Attributes, Attribute.encode)
	if n.Domain != "" {
		out = out.text(nodeDomain, n.Domain)
	}
	return append(out, n.rest...)
}

func (a Attribute) encode() message {
	out := message{}.text(attributeName, a.Name).integers(attributeInts, a.Ints).integer(attributeKind, a.kind)
	if a.kind == kindInt || a.Int != 0 {
		out = out.integer(attributeInt, a.Int)
	}
	if a.Tensor != nil {
		out = out.bytes(attributeTensor, a.Tensor.encode())
	}
	if a.Graph != nil {
		out = out.bytes(attributeGraph, a.Graph.encode())
	}
	return append(out, a.rest...)
}

func (t Tensor) encode() message {
	out := message{}.integers(tensorShape, t.Shape).integer(tensorType, int64(t.Type)).text(tensorName, t.Name)
	if t.Raw != nil {
		out = out.bytes(tensorRaw, t.Raw)
	}
	if t.external != nil {
		out = out.dictionary(tensorExternal, t.external).integer(tensorIsExternal, 1)
	}
	return append(out, t.rest...)
}

func (v Value) encode() message {
	out := message{}.text(1, v.Name)
	if v.otherType != nil {
		return out.bytes(2, v.otherType)
	}
	if v.Type == 0 {
		return out
	}
	tensor := message{}.integer(1, int64(v.Type))
	if v.Shape != nil {
		tensor = tensor.bytes(2, appendEach(nil, 1, v.Shape, func(length int64) message {
			if length == Dynamic {
				return nil
			}
			return message{}.integer(1, length)
		}))
	}
	return out.bytes(2, message{}.bytes(1, tensor))
}
