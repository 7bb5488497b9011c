//go:build reference

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/centre"
	"andon/internal/rig/site"
	"andon/internal/rtspcam"
)

// linkedStation has a broker, and a centre that acks.
func linkedStation(b *testing.B, cameras, rules []string) *site.Station {
	broker := rig.StartMosquitto(b)
	centre.Start(b, mqtt.Broker{URL: broker.URL()})
	return site.New(b, fmt.Sprintf("mqtt: {url: %s}\ncameras: [%s]\nrules: [%s]", broker.URL(), strings.Join(cameras, ", "), strings.Join(rules, ", ")))
}

// play starts a camera that shows a clip over and over, from when its first reader comes.
func play(b *testing.B, clip string) *rtspcam.Camera {
	camera, err := rtspcam.Start(rtspcam.Options{File: clip, Loop: true, WaitForReader: true})
	require.NoError(b, err)
	b.Cleanup(func() { _ = camera.Close() })
	return camera
}

// BenchmarkStation inspects, and delivers the records. It counts the station's processes alone, from their start.
func BenchmarkStation(b *testing.B) {
	var rows []string
	for _, job := range []struct {
		name, source, model, trigger string
		inspections                  int
	}{
		{"A folder of ball screws, MobileNetV3", "parts/ballscrew/test", classifier, "trigger: each", 370},
		{"People over RTSP, each frame, YOLO11n", "video/people.mp4", yolo, "trigger: each, classes: [person]", 360},
	} {
		source := rig.Reference(job.source)
		if filepath.Ext(source) == ".mp4" {
			source = play(b, source).URL()
		}
		s := linkedStation(b, []string{fmt.Sprintf("{id: c, source: %q}", source)}, []string{rule("c", job.model, job.trigger)})
		start := time.Now()
		s.Start()
		rig.Wait(b, "the inspections", func() bool { return strings.Count(s.Stdout(), "\n") >= job.inspections })
		took := time.Since(start).Seconds()
		s.AwaitStatus("delivery", func(status wire.Status) bool { return status.Outbox.Records == 0 })
		seconds, megabytes := usage(b, s.PID())
		s.Stop()
		rows = append(rows, fmt.Sprintf("%s\t%d\t%.1f\t%.2f\t%.0f\t", job.name, job.inspections, float64(job.inspections)/took, seconds, megabytes))
	}
	once(b)
	table("A station\tInspections\tA second\tCPU s\tMB\t", rows...)
}
