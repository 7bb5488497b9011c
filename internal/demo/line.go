// Package demo sets up a whole site in one process: a simulated belt, a model fitted to its parts,
// a broker and a centre. Nothing in it is scripted; the station sees only pixels.
package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"gocv.io/x/gocv"

	"andon/infer/teach"
	"andon/internal/core"
	"andon/internal/simline"
)

// line is the belt, with the camera above it.
type line struct {
	*simline.Live
	zone   core.Zone
	url    string
	server *http.Server
}

func startLine() (*line, error) {
	belt, err := simline.New(simline.Default())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	live := belt.Live(time.Now())
	l := &line{live, belt.Zone(), fmt.Sprintf("http://%s/belt", listener.Addr()), &http.Server{Handler: live, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = l.server.Serve(listener) }()
	return l, nil
}

// teachModel fits a model to good parts of another belt, so it has seen none that it will inspect.
func teachModel(ctx context.Context, path string) error {
	const parts = 64
	options := simline.Default()
	options.Seed, options.DefectRate = options.Seed+1, 0
	belt, err := simline.New(options)
	if err != nil {
		return err
	}
	examples := make([]teach.Example, parts)
	for i := range examples {
		examples[i] = teach.Example{Label: core.Good, Load: func() (gocv.Mat, error) { return belt.Still(i + 1), nil }}
	}
	result, err := teach.Fit(ctx, examples, teach.Builtin())
	if err != nil {
		return err
	}
	return os.WriteFile(path, result.ONNX, 0o640)
}
