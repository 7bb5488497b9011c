//go:build reference

package reference

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/rig"
	"andon/internal/rig/site"
	"andon/internal/rtspcam"
)

// usage adds up a station and its camera workers: processor seconds so far, and megabytes of PSS.
func usage(b *testing.B, s *site.Station) (seconds, megabytes float64) {
	pids := []string{fmt.Sprint(s.PID())}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.PID()))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(children))...)
	}
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(b, err)
		return value
	}
	for _, pid := range pids {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		require.NoError(b, err)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))
		memory, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
		require.NoError(b, err)
		const ticksPerSecond = 100
		seconds += (number(fields[12]) + number(fields[13])) / ticksPerSecond
		megabytes += number(regexp.MustCompile(`Pss:\s+(\d+)`).FindStringSubmatch(string(memory))[1]) / 1000
	}
	return seconds, megabytes
}

// BenchmarkStation runs a station with a broker and a centre. Its figures count the station's
// processes alone, from their start.
func BenchmarkStation(b *testing.B) {
	yolo := `model: "` + data("models/yolo11n-320.onnx") + `", review_at: 0.25, reject_at: 0.85`
	for _, job := range []struct {
		name, source, rule string
		inspections        int
	}{
		{"folder", "parts/ballscrew/test", `model: "` + data("models/ballscrew-classifier.onnx") + `", review_at: 0.35, reject_at: 0.8`, 370},
		{"people", "video/people.mp4", yolo + ", trigger: each, classes: [person]", 360},
		{"belt", "video/cookie-belt.mp4", yolo + ", trigger: part, zone: [0.33, 0.15, 0.67, 0.85]", 36},
	} {
		b.Run(job.name, func(b *testing.B) {
			for b.Loop() {
				source := data(job.source)
				if filepath.Ext(source) == ".mp4" {
					camera, err := rtspcam.Start(rtspcam.Options{File: source, Loop: true, WaitForReader: true})
					require.NoError(b, err)
					b.Cleanup(func() { _ = camera.Close() })
					source = camera.URL()
				}
				s, _ := linkedStation(b, fmt.Sprintf("cameras: [{id: c, source: %q}]\nrules: [{id: r, camera: c, %s}]", source, job.rule))
				start := time.Now()
				s.Start()
				rig.Wait(b, "the inspections", func() bool { return strings.Count(s.Stdout(), "\n") >= job.inspections })
				took := time.Since(start).Seconds()
				s.AwaitStatus("delivery", func(status wire.Status) bool { return status.Outbox.Records == 0 })
				seconds, megabytes := usage(b, s)
				s.Stop()
				b.ReportMetric(float64(job.inspections)/took, "inspections/s")
				b.ReportMetric(seconds, "CPU-s")
				b.ReportMetric(megabytes, "MB")
			}
		})
	}
}
