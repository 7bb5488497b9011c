package infer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/onnx"
)

// Runtime is the library that does a model's arithmetic.
type Runtime string

// The runtimes. OpenCV and OpenVINO are two back ends of GoCV's DNN module.
const (
	ONNXRuntime Runtime = "onnxruntime"
	OpenCV      Runtime = "opencv"
	OpenVINO    Runtime = "openvino"
)

// UnmarshalText accepts a runtime's name in any letter case.
func (r *Runtime) UnmarshalText(text []byte) error {
	return oneOf(r, "runtime", text, ONNXRuntime, OpenCV, OpenVINO)
}

// Options says how to run a model. The zero value is ONNX Runtime on one thread.
type Options struct {
	Runtime Runtime
	// Threads is how many share the work on one picture. Many pictures go faster with one thread each.
	Threads int
}

// Tensor is an array of any number of axes, the last one varying fastest.
type Tensor struct {
	Shape []int
	Data  []float32
}

// width is the length of the last axis. A lone number has none.
func (t Tensor) width() int {
	if len(t.Shape) == 0 {
		return 1
	}
	return t.Shape[len(t.Shape)-1]
}

// engine runs a graph whose input and outputs are float32. It is safe for concurrent use.
type engine interface {
	run(input Tensor) ([]Tensor, error)
	close() error
}

var errNotFinite = errors.New("the model returned NaN or an infinity")

// Network is a graph in a runtime, with its pre-processing: pictures in, raw tensors out.
type Network struct {
	input   *preparer
	batched bool
	buffers sync.Pool

	closing sync.RWMutex
	engine  engine // nil once closed
}

// Open starts a graph that has no card of its own, such as a backbone. Run returns all its outputs.
func Open(model *onnx.Model, input Input, opts Options) (*Network, error) {
	return open(model, nil, input, outputNames(model), opts)
}

func outputNames(model *onnx.Model) (names []string) {
	for _, output := range model.Graph.Outputs {
		names = append(names, output.Name)
	}
	return names
}

// open takes the model's encoding too, if there is one, which saves writing it again.
func open(model *onnx.Model, encoded []byte, input Input, outputs []string, opts Options) (*Network, error) {
	feeds := model.Graph.Feeds()
	if len(feeds) != 1 {
		return nil, core.Invalidf("it has %d inputs: export it with the picture as its only one", len(feeds))
	}
	input, err := input.fittedTo(feeds[0])
	if err != nil {
		return nil, core.Invalid(err)
	}
	if strings.EqualFold(string(opts.Runtime), string(OpenVINO)) && ranksTwice(model) {
		return nil, core.Invalidf("the runtime %s gives wrong results where two TopK nodes read one tensor, as they do here; use %s", OpenVINO, ONNXRuntime)
	}
	graph, err := inFloat32(model, encoded, feeds[0], outputs)
	if err != nil {
		return nil, core.Invalid(err)
	}
	n := &Network{input: newPreparer(input), batched: len(feeds[0].Shape) != 3}
	n.buffers.New = func() any { return new(Tensor) }
	if n.engine, err = start(graph, opts); err != nil {
		return nil, err
	}
	return n, nil
}

func start(graph floatGraph, opts Options) (engine, error) {
	runtime, threads := cmp.Or(opts.Runtime, ONNXRuntime), max(opts.Threads, 1)
	if err := runtime.UnmarshalText([]byte(runtime)); err != nil {
		return nil, core.Invalid(err)
	}
	if runtime == ONNXRuntime {
		return startONNXRuntime(graph, threads)
	}
	return startDNN(graph, runtime, threads)
}

// Run takes an 8-bit BGR picture. It is safe for concurrent use.
func (n *Network) Run(img gocv.Mat) ([]Tensor, error) {
	outputs, _, err := n.run(img)
	return outputs, err
}

func (n *Network) run(img gocv.Mat) ([]Tensor, placement, error) {
	if err := checkPicture(img); err != nil {
		return nil, placement{}, err
	}
	input := n.buffers.Get().(*Tensor)
	defer n.buffers.Put(input)
	at, err := n.input.prepare(img, input)
	if err != nil {
		return nil, at, err
	}
	if !n.batched {
		input.Shape = input.Shape[1:]
	}
	n.closing.RLock()
	defer n.closing.RUnlock()
	if n.engine == nil {
		return nil, at, errors.New("the model is closed")
	}
	outputs, err := n.engine.run(*input)
	if err == nil && slices.ContainsFunc(outputs, hasNonFinite) {
		err = errNotFinite
	}
	return outputs, at, err
}

func hasNonFinite(t Tensor) bool {
	const exponent = 0x7f800000
	for _, value := range t.Data {
		if math.Float32bits(value)&exponent == exponent {
			return true
		}
	}
	return false
}

// Close waits for the runs in progress. Later ones fail.
func (n *Network) Close() error {
	n.closing.Lock()
	defer n.closing.Unlock()
	if n.engine == nil {
		return nil
	}
	defer func() { n.engine = nil }()
	return n.engine.close()
}

// floatGraph is what an engine loads.
type floatGraph struct {
	encoded []byte
	input   string
	outputs []string
}

// inFloat32 puts casts around a graph whose ends have other types, so that the runtime converts
// fp16, bytes and integer labels, and everything here deals in one type. model is left as it is.
func inFloat32(model *onnx.Model, encoded []byte, feed onnx.Value, outputs []string) (floatGraph, error) {
	wrapped, result := *model, floatGraph{input: feed.Name}
	g := &wrapped.Graph
	g.Nodes, g.Initializers, g.Outputs = slices.Clip(g.Nodes), slices.Clip(g.Initializers), nil
	if feed.Type != onnx.Float32 {
		g.Inputs = slices.DeleteFunc(slices.Clone(g.Inputs), func(v onnx.Value) bool { return v.Name == feed.Name })
		result.input = g.Input("andon/picture", onnx.Float32, feed.Shape...)
		g.Nodes = append([]onnx.Node{{
			Op: "Cast", Inputs: []string{result.input}, Outputs: []string{feed.Name},
			Attributes: []onnx.Attribute{onnx.Int("to", int64(feed.Type))},
		}}, g.Nodes...)
	}
	for _, name := range outputs {
		index := slices.Index(outputNames(model), name)
		if index < 0 {
			return result, fmt.Errorf("it has no output %q, only %s: correct `tensors` in the card", name, strings.Join(outputNames(model), ", "))
		}
		output := model.Graph.Outputs[index]
		if output.Type != onnx.Float32 {
			name = g.Op("Cast", []string{name}, onnx.Int("to", int64(onnx.Float32)))
		}
		if output.Shape != nil && len(output.Shape) == 0 { // ONNX Runtime's binding cannot return a scalar
			name, output.Shape = g.Op("Reshape", []string{name, g.Int64s(1)}), nil
		}
		g.Output(name, name, onnx.Float32, output.Shape...)
		result.outputs = append(result.outputs, name)
	}
	if result.encoded = encoded; encoded == nil || len(g.Nodes) > len(model.Graph.Nodes) {
		result.encoded = wrapped.Marshal()
	}
	return result, nil
}
