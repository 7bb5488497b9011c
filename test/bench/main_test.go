//go:build reference

// Package bench times the real binary beside its peers, on third-party data. Run it with scripts/bench.
package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"andon/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.MainWithBinary(m)) }

var (
	yolo       = rig.Reference("models/yolo11n-320.onnx")
	classifier = rig.Reference("models/ballscrew-classifier.onnx")
	belt       = rig.Reference("video/cookie-belt.mp4")
)

// What the clip of the belt shows. The peers have the same zone.
const (
	beltZone  = "[0.33, 0.15, 0.67, 0.85]"
	beltParts = 36
)

// A command is made anew for each run.
type command func() *exec.Cmd

func andon(args ...string) command {
	return func() *exec.Cmd { return exec.Command(rig.Binary(), args...) }
}

// peer runs a script of the folder peers. Ultralytics is kept from calling out and from installing anything.
func peer(b *testing.B, script string, args ...string) command {
	settings := b.TempDir()
	return func() *exec.Cmd {
		python := exec.Command(filepath.Join(os.Getenv("ANDON_PEERS"), "bin", "python"), append([]string{filepath.Join("peers", script)}, args...)...)
		python.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1",
			"YOLO_OFFLINE=true", "YOLO_AUTOINSTALL=false", "YOLO_VERBOSE=false", "YOLO_CONFIG_DIR="+settings)
		return python
	}
}
