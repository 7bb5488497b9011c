//go:build reference

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

// recode writes the belt in another form.
func recode(b *testing.B, path string, options ...string) {
	command(func() *exec.Cmd {
		return exec.Command(rig.Tool(b, "ffmpeg"), append(append([]string{"-v", "error", "-i", belt}, options...), path)...)
	}).run(b)
}

// BenchmarkStills scores JPEGs of 12 megapixels, with a sensor's grain.
func BenchmarkStills(b *testing.B) {
	stills := b.TempDir()
	recode(b, filepath.Join(stills, "%d.jpg"), "-vf", "framestep=29,scale=4000:3000,noise=c0s=6", "-fps_mode", "vfr", "-frames:v", "10", "-q:v", "3")
	folder := linkedFolder(b, stills, 200)
	ours := &runner{name: "Andon", command: andon("score", "--json", "--model", yolo, folder)}
	ultralytics := &runner{name: "Ultralytics", command: peer(b, "with_ultralytics.py", yolo, folder)}
	race(b, ours, ultralytics)
	agree(b, ours, ultralytics, ultralyticsFloor)
	var rows []string
	for _, r := range []*runner{ours, ultralytics} {
		rows = append(rows, fmt.Sprintf("%s\t%.1f\t%.1f\t%.0f\t", r.name, float64(len(r.answers(b)))/r.wall, r.cpu, r.peak))
	}
	table("200 stills of 12 megapixels, YOLO11n\tImages a second\tCPU s\tMB at the peak\t", rows...)
}

// BenchmarkCodecs inspects the first parts of the belt, in other sizes and encodings.
func BenchmarkCodecs(b *testing.B) {
	const seconds = 12
	type form struct {
		name        string
		ours, floor *runner
	}
	var forms []form
	var all []*runner
	for _, size := range []struct{ name, pixels, rate string }{{"720p", "1280x720", "1.5M"}, {"1080p", "1920x1080", "3M"}, {"4K", "3840x2160", "12M"}} {
		for _, codec := range []struct{ name, encoder string }{{"H.264", "libx264"}, {"H.265", "libx265"}} {
			clip := filepath.Join(b.TempDir(), "belt.mp4")
			recode(b, clip, "-t", fmt.Sprint(seconds), "-s", size.pixels, "-c:v", codec.encoder, "-preset", "superfast", "-b:v", size.rate, "-g", "50", "-bf", "0")
			ours, floor := eachPart(b, clip)
			forms, all = append(forms, form{size.name + ", " + codec.name, ours, floor}), append(all, ours, floor)
		}
	}
	race(b, all...)
	var rows []string
	for _, f := range forms {
		require.Len(b, f.ours.answers(b), len(forms[0].ours.answers(b)), f.name)
		agree(b, f.ours, f.floor, 0)
		rows = append(rows, fmt.Sprintf("%s\t%d\t%.2f\t%.2f\t%.2f\t", f.name, len(f.ours.answers(b)), f.ours.cpu, f.floor.cpu, f.ours.cpu/f.floor.cpu))
	}
	table(fmt.Sprint(seconds, " s of the belt, YOLO11n\tParts\tCPU s\tThe floor\tx the floor\t"), rows...)
}
