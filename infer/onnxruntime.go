package infer

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"andon/internal/core"
)

// The library is found through the binary's run path. Its errors come back as values, so its log adds nothing.
var loadONNXRuntime = sync.OnceValue(func() error {
	ort.SetSharedLibraryPath("libonnxruntime.so")
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("ONNX Runtime is not installed beside this program; scripts/build installs it: %w", err)
	}
	return ort.DisableTelemetry()
})

// ONNXRuntimeVersion loads the library to ask it.
func ONNXRuntimeVersion() (string, error) {
	if err := loadONNXRuntime(); err != nil {
		return "", err
	}
	return ort.GetVersion(), nil
}

type onnxRuntime struct {
	session *ort.DynamicAdvancedSession
	outputs int
}

func startONNXRuntime(graph floatGraph, threads int) (engine, error) {
	if err := loadONNXRuntime(); err != nil {
		return nil, err
	}
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // it fails only when called twice
	err = errors.Join(
		options.SetIntraOpNumThreads(threads),
		options.SetInterOpNumThreads(1),
		options.SetLogSeverityLevel(ort.LoggingLevelFatal),
		// Otherwise its threads burn a core each while they wait for the next picture.
		options.AddSessionConfigEntry("session.intra_op.allow_spinning", "0"),
		// All weights are inline and hashed by now. The runtime must find no others by itself.
		options.AddSessionConfigEntry("session.model_external_initializers_file_folder_path", os.DevNull),
	)
	if err != nil {
		return nil, err
	}
	session, err := ort.NewDynamicAdvancedSessionWithONNXData(graph.encoded, []string{graph.input}, graph.outputs, options)
	if err != nil {
		return nil, core.Invalidf("ONNX Runtime cannot load it; export it again, with an operator set from 11 to 21 (%s)", oneSpaced(err))
	}
	return &onnxRuntime{session, len(graph.outputs)}, nil
}

func oneSpaced(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func (r *onnxRuntime) run(input Tensor) (outputs []Tensor, err error) {
	tensor, err := ort.NewTensor(convert[int64](input.Shape), input.Data)
	if err != nil {
		return nil, err
	}
	values := append(make([]ort.Value, r.outputs, r.outputs+1), tensor)
	defer func() {
		for _, value := range values {
			if value != nil {
				err = errors.Join(err, value.Destroy())
			}
		}
	}()
	if err := r.session.Run(values[r.outputs:], values[:r.outputs]); err != nil {
		clear(values[:r.outputs]) // the binding may have left a typed nil there
		return nil, fmt.Errorf("ONNX Runtime: %s", oneSpaced(err))
	}
	for _, value := range values[:r.outputs] {
		floats, is := value.(*ort.Tensor[float32])
		if !is {
			return nil, errors.New("an output of the model is not an array of numbers")
		}
		// The data is a copy in Go's memory, and outlives Destroy.
		outputs = append(outputs, Tensor{convert[int](floats.GetShape()), floats.GetData()})
	}
	return outputs, nil
}

func convert[To, From int | int64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}

func (r *onnxRuntime) close() error { return r.session.Destroy() }
