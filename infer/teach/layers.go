package teach

import (
	"fmt"
	"math"
	"slices"

	"andon/infer"
)

// layer is a map of features inside a network.
type layer struct {
	tensor string
	stride int
	// endsBlock is true where branches have just met, as after a residual or an Inception block.
	endsBlock bool
	// shortcut is the earlier of the two maps that a residual block adds.
	shortcut string
}

var (
	activations = []string{"Relu", "LeakyRelu", "PRelu", "Clip", "HardSwish", "Elu", "Selu", "Mish", "Gelu"}
	meetings    = []string{"Add", "Sum", "Concat"}
	otherLayers = []string{"Conv", "BatchNormalization", "Mul"}
)

// layers lists the maps that depend on the picture, in the order in which they are computed.
func (n network) layers(input infer.Input) (layers []layer, err error) {
	var tensors []string
	fromPicture := map[string]bool{n.feed.Name: true}
	for _, node := range n.whole.Graph.Nodes {
		branches := len(those(node.Inputs, func(name string) bool { return fromPicture[name] }))
		for _, output := range node.Outputs {
			fromPicture[output] = branches > 0 && node.Op != "Shape"
		}
		last := len(layers) - 1
		switch {
		case branches == 0 || len(node.Outputs) != 1 || !slices.Contains(slices.Concat(activations, meetings, otherLayers), node.Op):
		case slices.Contains(activations, node.Op) && last >= 0 && node.Inputs[0] == tensors[last]:
			layers[last].tensor, tensors[last] = node.Outputs[0], node.Outputs[0]
		default:
			layers = append(layers, layer{tensor: node.Outputs[0], endsBlock: branches > 1 && slices.Contains(meetings, node.Op)})
			if i := slices.IndexFunc(tensors, func(t string) bool { return slices.Contains(node.Inputs, t) }); i >= 0 && node.Op == "Add" {
				layers[last+1].shortcut = tensors[i]
			}
			tensors = append(tensors, node.Outputs[0])
		}
	}
	if tensors == nil {
		return nil, nil
	}
	shapes, err := shapesIn(n.sized(input), input, tensors)
	for i, shape := range shapes {
		layers[i].stride = strideOf(shape, input)
	}
	return layers, err
}

// strideOf is the pixels for each cell of a map, to the nearest power of two; 0 for what is no map.
func strideOf(shape []int, input infer.Input) int {
	if len(shape) != 4 || shape[0] != 1 || slices.Min(shape) < 1 {
		return 0
	}
	along := func(pixels, cells int) int {
		return int(math.Exp2(math.Round(math.Log2(float64(pixels) / float64(cells)))))
	}
	if stride := along(input.Height, shape[2]); stride == along(input.Width, shape[3]) && shape[2]*shape[3] > 1 {
		return stride
	}
	return 0
}

// cuts names the tensors that make up the fine, the middle and the coarse level.
type cuts struct {
	tensors [3][]string
	// poolCoarse is for a network that ends at stride 16, whose last layers then stand in.
	poolCoarse bool
}

// chooseCuts takes the last blocks at the strides 8, 16 and 32, on the way down only: a detector
// or a U-Net comes back up to those strides with features that serve its own task alone.
func chooseCuts(layers []layer) (c cuts, err error) {
	all, blocks, deepest := map[int][]string{}, map[int][]string{}, 0
	for _, l := range layers {
		if l.stride != 0 && l.stride < deepest && all[l.stride] != nil && all[16] != nil && l.endsBlock {
			break
		}
		if l.stride >= deepest && l.stride <= 32 {
			all[l.stride], deepest = append(all[l.stride], l.tensor), l.stride
			if l.endsBlock && blocks[l.stride] == nil && slices.Contains(all[l.stride], l.shortcut) {
				blocks[l.stride] = []string{l.shortcut} // which ended the block before
			}
			if l.endsBlock {
				blocks[l.stride] = append(blocks[l.stride], l.tensor)
			}
		}
	}
	var found [3][]string
	for i, stride := range []int{8, 16, 32} {
		if found[i] = blocks[stride]; found[i] == nil {
			found[i] = all[stride][max(0, len(all[stride])-1):]
		}
		if len(found[i]) == 0 && stride < 32 {
			return c, fmt.Errorf("it has no layer at 1/%d of the picture's size: use a convolutional network, such as a MobileNet or a ResNet", stride)
		}
	}
	if c.poolCoarse = len(found[2]) == 0; c.poolCoarse {
		found[1], found[2] = found[1][:(len(found[1])+1)/2], found[1]
	}
	for i, count := range []int{2, 2, 1} {
		c.tensors[i] = found[i][max(0, len(found[i])-count):]
	}
	return c, nil
}
