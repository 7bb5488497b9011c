//go:build reference

package bench

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/rig/site"
)

// station inspects a file or a folder to its end, starting from an empty data folder.
func station(b *testing.B, source, model, trigger string) command {
	return func() *exec.Cmd {
		s := site.New(b, fmt.Sprintf("cameras: [{id: c, source: %q}]\nrules: [%s]", source, rule("c", model, trigger)))
		return andon("run", "--once", "--json", "-c", s.Path("andon.yaml"))()
	}
}

func rule(camera, model, trigger string) string {
	return fmt.Sprintf("{id: %s, camera: %[1]s, model: %q, review_at: 0.35, reject_at: 0.8, %s}", camera, model, trigger)
}

const onParts = "trigger: part, zone: " + beltZone

// eachPart inspects a clip of the belt. Its floor is told which frames to score.
func eachPart(b *testing.B, clip string) (ours, floor *runner) {
	ours = &runner{name: "Andon, each part", command: station(b, clip, yolo, onParts)}
	args := []string{yolo, clip}
	for _, found := range ours.command.run(b).answers(b) {
		args = append(args, found.Source)
	}
	return ours, &runner{name: "Floor: decode all, score the parts", command: peer(b, "plain.py", args...)}
}

// BenchmarkBelt takes the clip of the belt through each pipeline.
func BenchmarkBelt(b *testing.B) {
	parts, partsFloor := eachPart(b, belt)
	var (
		looks       = &runner{name: "Andon, every 2 s", command: station(b, belt, yolo, "trigger: interval, every: 2s, zone: "+beltZone)}
		looksFloor  = &runner{name: "Floor: keyframes only", command: peer(b, "keyframes.py", yolo, belt)}
		frigate     = &runner{name: "Frigate's method", command: peer(b, "frigate_method.py", yolo, belt)}
		plain       = &runner{name: "OpenCV and ONNX Runtime, every frame", command: peer(b, "plain.py", yolo, belt)}
		ultralytics = &runner{name: "Ultralytics, every frame", command: peer(b, "with_ultralytics.py", yolo, belt)}
		all         = []*runner{parts, looks, partsFloor, looksFloor, frigate, plain, ultralytics}
	)
	race(b, all...)

	require.Len(b, parts.answers(b), beltParts)
	require.Len(b, looks.answers(b), len(looksFloor.answers(b)))
	agree(b, parts, partsFloor, 0)
	agree(b, looks, looksFloor, 0)
	for _, ours := range []*runner{parts, looks} {
		agree(b, ours, plain, 0)
		agree(b, ours, ultralytics, ultralyticsFloor)
	}
	var rows []string
	for _, r := range all {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%.2f\t%.2f\t%.2f\t", r.name, len(r.answers(b)), r.cpu, r.cpu/parts.cpu, r.cpu/looks.cpu))
	}
	table("The belt, with YOLO11n\tPictures scored\tCPU s\tx each part\tx every 2 s\t", rows...)
}
