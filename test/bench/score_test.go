//go:build reference

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

var screws = rig.Reference("parts/ballscrew/test/good")

// linkedFolder holds so many links to the images of another, taken in turn.
func linkedFolder(b *testing.B, from string, count int) string {
	images, _ := filepath.Glob(filepath.Join(from, "*"))
	require.NotEmpty(b, images)
	folder := b.TempDir()
	for i := range count {
		image := images[i%len(images)]
		require.NoError(b, os.Symlink(image, filepath.Join(folder, fmt.Sprintf("%06d%s", i, filepath.Ext(image)))))
	}
	return folder
}

// BenchmarkFolder scores a folder. The times of Andon and Ultralytics include their start.
func BenchmarkFolder(b *testing.B) {
	type job struct{ ours, bare *runner }
	newJob := func(name, model string, images int) job {
		return job{
			&runner{name: fmt.Sprintf("%s, %d images", name, images), command: andon("score", "--json", "--model", model, linkedFolder(b, screws, images))},
			&runner{command: peer(b, "bare.py", model, strconv.Itoa(images))},
		}
	}
	jobs := []job{newJob("YOLO11n", yolo, 250), newJob("YOLO11n", yolo, 2500), newJob("MobileNetV3", classifier, 250), newJob("MobileNetV3", classifier, 2500)}
	ultralytics := &runner{name: "Ultralytics", command: peer(b, "with_ultralytics.py", yolo, linkedFolder(b, screws, 250))}
	all := []*runner{ultralytics}
	for _, job := range jobs {
		all = append(all, job.ours, job.bare)
	}
	race(b, all...)

	agree(b, jobs[0].ours, ultralytics, ultralyticsFloor)
	rate := func(r *runner) float64 { return float64(len(r.answers(b))) / r.wall }
	var rows []string
	for _, job := range jobs {
		bare, err := strconv.ParseFloat(strings.TrimSpace(job.bare.output), 64)
		require.NoError(b, err)
		rows = append(rows, fmt.Sprintf("Andon: %s\t%.0f\t%.0f\t%.0f %%\t", job.ours.name, rate(job.ours), bare, 100*rate(job.ours)/bare))
	}
	rows = append(rows, fmt.Sprintf("Ultralytics: %s\t%.0f\tAndon does %.1f times that\t\t", jobs[0].ours.name, rate(ultralytics), rate(jobs[0].ours)/rate(ultralytics)))
	table("A folder\tImages a second\tThe bare runtime\tShare of that\t", rows...)
}

// BenchmarkStart scores a single image.
func BenchmarkStart(b *testing.B) {
	one := linkedFolder(b, screws, 1)
	ours := &runner{name: "Andon", command: andon("score", "--json", "--model", yolo, one)}
	ultralytics := &runner{name: "Ultralytics", command: peer(b, "with_ultralytics.py", yolo, one)}
	race(b, ours, ultralytics)
	agree(b, ours, ultralytics, ultralyticsFloor)
	table("From start to first score\tSeconds\tx Andon\t",
		fmt.Sprintf("Andon\t%.2f\t1\t", ours.wall), fmt.Sprintf("Ultralytics\t%.2f\t%.1f\t", ultralytics.wall, ultralytics.wall/ours.wall))
}
