package onnx

import "slices"

// Prune removes the nodes and constants that no output depends on.
func (g *Graph) Prune() {
	needed := map[string]bool{}
	for _, output := range g.Outputs {
		needed[output.Name] = true
	}
	var kept []Node
	for _, node := range slices.Backward(g.Nodes) {
		if slices.ContainsFunc(node.Outputs, func(name string) bool { return name != "" && needed[name] }) {
			kept = append(kept, node)
			node.markInputs(needed)
		}
	}
	slices.Reverse(kept)
	g.Nodes = kept
	g.Initializers = slices.DeleteFunc(slices.Clone(g.Initializers), func(t Tensor) bool { return !needed[t.Name] })
}

// markInputs includes what the graphs inside a node take from around it.
func (n Node) markInputs(needed map[string]bool) {
	for _, input := range n.Inputs {
		needed[input] = true
	}
	for _, attribute := range n.Attributes {
		if attribute.Graph == nil {
			continue
		}
		for _, inner := range attribute.Graph.Nodes {
			inner.markInputs(needed)
		}
		for _, output := range attribute.Graph.Outputs {
			needed[output.Name] = true
		}
	}
}
