package onnx

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers of the ONNX standard's messages.
const (
	modelIRVersion, modelProducer, modelGraph, modelOpset, modelMetadata = 1, 2, 7, 8, 14

	graphNode, graphName, graphInitializer, graphInput, graphOutput, graphValue = 1, 2, 5, 11, 12, 13

	nodeInput, nodeOutput, nodeName, nodeOp, nodeAttribute, nodeDomain = 1, 2, 3, 4, 5, 7

	attributeName, attributeInt, attributeString                  = 1, 3, 4
	attributeTensor, attributeGraph, attributeInts, attributeKind = 5, 6, 8, 20

	tensorShape, tensorType, tensorName, tensorRaw, tensorExternal, tensorIsExternal = 1, 2, 8, 9, 13, 14
)

// The kinds of attribute that can be built.
const kindInt, kindString, kindInts = 2, 3, 7

// field is one field of a protobuf message.
type field struct {
	number  protowire.Number
	integer int64
	bytes   []byte // nil unless the field is length-delimited
	whole   []byte // tag and value as they stand in the file
}

// parser keeps the first error, after which it reads nothing more.
type parser struct {
	err   error
	depth int
}

func (p *parser) fields(data []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(data) > 0 && p.err == nil {
			number, kind, size := protowire.ConsumeField(data)
			if size < 0 {
				p.err = protowire.ParseError(size)
				return
			}
			f := field{number: number, whole: data[:size]}
			_, _, tagSize := protowire.ConsumeTag(data)
			switch kind {
			case protowire.VarintType:
				integer, _ := protowire.ConsumeVarint(data[tagSize:])
				f.integer = int64(integer)
			case protowire.BytesType:
				f.bytes, _ = protowire.ConsumeBytes(data[tagSize:])
			}
			if !yield(f) {
				return
			}
			data = data[size:]
		}
	}
}

// message is a protobuf message that is being written.
type message []byte

func (m message) integer(number protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(value))
}

func (m message) bytes(number protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

func (m message) text(number protowire.Number, value string) message {
	return m.bytes(number, []byte(value))
}

func (m message) integers(number protowire.Number, values []int64) message {
	for _, value := range values {
		m = m.integer(number, value)
	}
	return m
}

func (m message) dictionary(number protowire.Number, entries map[string]string) message {
	for _, key := range sortedKeys(entries) {
		m = m.bytes(number, message{}.text(1, key).text(2, entries[key]))
	}
	return m
}

func appendEach[T any](m message, number protowire.Number, items []T, encode func(T) message) message {
	for _, item := range items {
		m = m.bytes(number, encode(item))
	}
	return m
}
