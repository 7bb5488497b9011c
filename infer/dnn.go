package infer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"sync"

	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/onnx"
)

// On processors that have bfloat16, OpenVINO would use it unasked, which moves scores by 0.1 and more.
// OpenCV has no setting for the precision, but OpenVINO's kernels obey this variable.
func init() {
	if _, set := os.LookupEnv("ONEDNN_MAX_CPU_ISA"); !set {
		_ = os.Setenv("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_VNNI") // fails only for a malformed name
	}
}

// ranksTwice finds TopK nodes that OpenVINO would merge into one, even if their k differ.
func ranksTwice(model *onnx.Model) bool {
	ranked := map[string]bool{}
	for _, node := range model.Graph.Nodes {
		if node.Op == "TopK" && len(node.Inputs) > 0 {
			if ranked[node.Inputs[0]] {
				return true
			}
			ranked[node.Inputs[0]] = true
		}
	}
	return false
}

// sourceLocation matches what OpenCV's messages say about its own code.
var sourceLocation = regexp.MustCompile(`OpenCV\(\S+\) \S+ error: \([^)]*\) | ?in function '\w+'( >)?`)

// dnn runs a graph in GoCV's DNN module. A Net serves one caller at a time, so there is up to one
// for each core, made when it is first needed.
type dnn struct {
	graph   floatGraph
	runtime Runtime
	turns   chan struct{}

	mutex sync.Mutex
	idle  []*gocv.Net
}

func startDNN(graph floatGraph, backend Runtime, threads int) (engine, error) {
	// OpenCV has one thread count for the whole process.
	if threads > gocv.GetNumThreads() {
		gocv.SetNumThreads(threads)
	}
	d := &dnn{graph: graph, runtime: backend, turns: make(chan struct{}, runtime.GOMAXPROCS(0))}
	net, err := d.take()
	if err != nil {
		return nil, core.Invalid(err)
	}
	d.give(net)
	return d, nil
}

func (d *dnn) take() (*gocv.Net, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if last := len(d.idle) - 1; last >= 0 {
		net := d.idle[last]
		d.idle = d.idle[:last]
		return net, nil
	}
	net, err := gocv.ReadNetFromONNXBytes(d.graph.encoded)
	// After a failure the Net wraps a null pointer, on which even Empty would crash.
	if err != nil || net == (gocv.Net{}) {
		return nil, d.failure()
	}
	if d.runtime == OpenVINO {
		if err := net.SetPreferableBackend(gocv.NetBackendOpenVINO); err != nil {
			return nil, errors.Join(err, net.Close())
		}
	}
	return &net, nil
}

func (d *dnn) give(net *gocv.Net) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.idle = append(d.idle, net)
}

// failure words an error that was noticed by other means. All goroutines share GoCV's last
// exception, so it may explain a failure but never decides whether there was one.
func (d *dnn) failure() error {
	reason := cmp.Or(gocv.LastExceptionError(), errors.New("it gave no reason"))
	return fmt.Errorf("the runtime %s cannot run it; use %s (%s)", d.runtime, ONNXRuntime, sourceLocation.ReplaceAllString(oneSpaced(reason), ""))
}

func (d *dnn) run(input Tensor) ([]Tensor, error) {
	d.turns <- struct{}{}
	defer func() { <-d.turns }()
	net, err := d.take()
	if err != nil {
		return nil, err
	}
	defer d.give(net)
	blob := gocv.NewMatWithSizes(input.Shape, gocv.MatTypeCV32F)
	defer blob.Close()
	values, err := blob.DataPtrFloat32()
	if err != nil {
		return nil, err
	}
	copy(values, input.Data)
	net.SetInput(blob, d.graph.input)
	// ForwardLayers would fetch all outputs in one pass, but leaks memory on every call.
	outputs := make([]Tensor, len(d.graph.outputs))
	for i, name := range d.graph.outputs {
		if outputs[i], err = d.forward(net, name); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (d *dnn) forward(net *gocv.Net, name string) (Tensor, error) {
	output := net.Forward(name)
	defer output.Close()
	if output.Closed() || output.Empty() {
		return Tensor{}, d.failure()
	}
	values, err := output.DataPtrFloat32()
	return Tensor{output.Size(), slices.Clone(values)}, err
}

func (d *dnn) close() (err error) {
	for _, net := range d.idle {
		err = errors.Join(err, net.Close())
	}
	return err
}
