package main

import (
	"cmp"
	"fmt"
	"runtime"

	"gocv.io/x/gocv"

	"andon/infer"
)

// release is set by scripts/build, from scripts/version.
var release string

type versionCommand struct {
	JSON bool `help:"Print JSON."`
}

type versions struct {
	Andon       string `json:"andon"`
	Go          string `json:"go"`
	OpenCV      string `json:"opencv"`
	ONNXRuntime string `json:"onnxruntime"`
}

// Run loads ONNX Runtime, so it also shows whether an installation is whole.
func (c versionCommand) Run() error {
	onnxRuntime, err := infer.ONNXRuntimeVersion()
	if err != nil {
		return err
	}
	v := versions{cmp.Or(release, "0.0.0+unknown"), runtime.Version(), gocv.OpenCVVersion(), onnxRuntime}
	if c.JSON {
		return printJSON(v)
	}
	fmt.Printf("andon %s\n%s, OpenCV %s, ONNX Runtime %s\n", v.Andon, v.Go, v.OpenCV, v.ONNXRuntime)
	return nil
}
