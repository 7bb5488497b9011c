//go:build reference

package bench

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rtspcam"
)

// The clip of the belt has so many frames, at 25 a second.
const beltFrames, beltSeconds = 1035, beltFrames / 25.0

// A load is what a pipeline took for one pass of the belt on each of its cameras.
type load struct {
	cameras, missed  int
	cores, megabytes float64
}

func (l load) row(name string) string {
	return fmt.Sprintf("%s\t%d\t%d\t%.3f\t%.0f\t", name, l.cameras, l.missed, l.cores/float64(l.cameras), l.megabytes)
}

// watch measures a process that reads the cameras, from its start until each has shown the whole belt.
func watch(b *testing.B, process *rig.Process, cameras ...*rtspcam.Camera) load {
	rig.Wait(b, "the end of the belt", func() bool {
		return !slices.ContainsFunc(cameras, func(c *rtspcam.Camera) bool { return c.FramesSent() < beltFrames })
	})
	seconds, megabytes := usage(b, process.PID())
	return load{cameras: len(cameras), cores: seconds / beltSeconds, megabytes: megabytes}
}

// carry runs a station on so many live cameras. Their servers and the broker take from the same cores.
func carry(b *testing.B, model string, count int) load {
	var servers []*rtspcam.Camera
	var cameras, rules []string
	for i := range count {
		id := fmt.Sprint("c", i)
		servers = append(servers, play(b, belt))
		cameras, rules = append(cameras, fmt.Sprintf("{id: %s, source: %q}", id, servers[i].URL())), append(rules, rule(id, model, onParts))
	}
	s := linkedStation(b, cameras, rules).Start()
	result := watch(b, s.Process, servers...)
	// A station that is further behind than this is not keeping up.
	time.Sleep(time.Second)
	inspections := s.Inspections()
	s.Kill()
	for i, server := range servers {
		require.NoError(b, server.Close())
		inspected := slices.DeleteFunc(slices.Clone(inspections), func(in wire.Inspection) bool {
			return in.Camera != fmt.Sprint("c", i) || in.Verdict == core.Error
		})
		result.missed += max(0, beltParts-len(inspected))
	}
	return result
}

// BenchmarkCameras finds the most live cameras that a station carries with no part missed.
func BenchmarkCameras(b *testing.B) {
	taught := filepath.Join(b.TempDir(), "cookies.onnx")
	andon("teach", rig.Reference("parts/cookies/teach"), "-o", taught, "--backbone", rig.Reference("models/backbones/mobilenetv3_embed_batch.onnx")).run(b)
	cores := float64(runtime.NumCPU())
	var rows []string
	for _, model := range []struct{ name, path string }{{"Andon, YOLO11n", yolo}, {"Andon, a taught model", taught}} {
		one, four := carry(b, model.path, 1), carry(b, model.path, 4)
		rows = append(rows, one.row(model.name), four.row(model.name))
		for count := int(cores / (four.cores / 4)); count > 4; count-- {
			full := carry(b, model.path, count)
			if rows = append(rows, full.row(model.name)); full.missed == 0 {
				break
			}
		}
	}
	table("Live 1080p cameras\tCameras\tParts missed\tCores for each\tMB\t", rows...)

	rows = nil
	for _, other := range []struct{ name, script string }{{"Frigate's method", "frigate_method.py"}, {"OpenCV and ONNX Runtime", "plain.py"}, {"Ultralytics", "with_ultralytics.py"}} {
		camera := play(b, belt)
		process := rig.Start(b, peer(b, other.script, yolo, camera.URL())())
		result := watch(b, process, camera)
		process.Kill()
		require.NoError(b, camera.Close())
		rows = append(rows, fmt.Sprintf("%s\t%d\t%.3f\t%.0f\t%d\t", other.name, len(rig.JSONLines[answer](b, process.Stdout())), result.cores, result.megabytes, int(cores/result.cores)))
	}
	once(b)
	table("One live camera, YOLO11n\tPictures scored\tCores\tMB\tSo at most, cameras\t", rows...)
}
