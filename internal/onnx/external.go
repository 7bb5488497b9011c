package onnx

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
)

// Inline moves into the model the weights that it keeps in other files, so that it stands alone.
// It calls read once for each such file, with the name that the model gives.
func (m *Model) Inline(read func(name string) ([]byte, error)) error {
	files := map[string][]byte{}
	for tensor := range m.Graph.tensors() {
		if tensor.external == nil {
			continue
		}
		name := tensor.external["location"]
		data, known := files[name]
		if !known {
			var err error
			if data, err = read(name); err != nil {
				return err
			}
			files[name] = data
		}
		size := uint64(len(data))
		offset, badOffset := strconv.ParseUint(cmp.Or(tensor.external["offset"], "0"), 10, 63)
		length, badLength := strconv.ParseUint(cmp.Or(tensor.external["length"], fmt.Sprint(size-offset)), 10, 63)
		if badOffset != nil || badLength != nil || offset+length > size {
			return fmt.Errorf("the weights %q do not lie within the %d bytes of %s: copy that file again", tensor.Name, size, name)
		}
		tensor.Raw, tensor.external = data[offset:offset+length], nil
	}
	return nil
}

// tensors yields every constant, those inside nodes and nested graphs too.
func (g *Graph) tensors() iter.Seq[*Tensor] {
	return func(yield func(*Tensor) bool) {
		for i := range g.Initializers {
			if !yield(&g.Initializers[i]) {
				return
			}
		}
		for _, node := range g.Nodes {
			for _, attribute := range node.Attributes {
				if attribute.Tensor != nil && !yield(attribute.Tensor) {
					return
				}
				if attribute.Graph == nil {
					continue
				}
				for tensor := range attribute.Graph.tensors() {
					if !yield(tensor) {
						return
					}
				}
			}
		}
	}
}

// External makes a tensor's elements refer to a stretch of another file.
func (t *Tensor) External(name string, offset, length int) {
	t.Raw = nil
	t.external = map[string]string{"location": name, "offset": strconv.Itoa(offset), "length": strconv.Itoa(length)}
}
