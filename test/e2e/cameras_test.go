package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
	"andon/internal/rtspcam"
)

const rushParts, rushPitch = 40, 8 // frames from one part to the next

// rushCamera plays ten parts a second, and then an empty belt for as long as any test may last.
func rushCamera(t *testing.T) *rtspcam.Camera {
	clip := filepath.Join(t.TempDir(), "rush.mp4")
	belt := fmt.Sprintf(`color=black:s=64x48:r=80:d=5[belt];color=white:s=20x20:r=80[part];`+
		`[belt][part]overlay=x=if(lt(n\,%d)\,mod(n\,%d)*12-26\,99):y=14:shortest=1,tpad=stop=1200:stop_mode=clone,`+
		`setpts=if(lt(N\,400)\,N/80\,5+(N-400)/5)/TB`, rushParts*rushPitch, rushPitch)
	out, err := exec.Command(rig.Tool(t, "ffmpeg"), "-filter_complex", belt, "-fps_mode", "vfr", "-c:v", "libx264", "-preset", "ultrafast", "-g", "1000", "-pix_fmt", "yuv420p", clip).CombinedOutput()
	require.NoError(t, err, "%s", out)
	camera, err := rtspcam.Start(rtspcam.Options{File: clip, WaitForReader: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = camera.Close() })
	return camera
}

func TestUnderASlowModelEveryPartIsOnRecordAndTheStreamStaysUp(t *testing.T) {
	t.Parallel()
	s := site.New(t, `
cameras: [{id: belt, source: "`+rushCamera(t).URL()+`"}]
rules: [{id: part, camera: belt, model: model.onnx, trigger: part, review_at: 0.3, reject_at: 0.8}]`)
	tinymodel.Slow(t, s.Path("model.onnx"))
	status := s.Start().AwaitStatus("the last part to pass", func(status wire.Status) bool {
		return status.Cameras["belt"].Frames > (rushParts+1)*rushPitch
	})
	assert.Zero(t, status.Cameras["belt"].Restarts)
	s.Stop() // with parts still waiting

	inspections := s.Inspections()
	require.Len(t, inspections, rushParts)
	assert.Equal(t, core.Pass, inspections[0].Verdict)
	for part, inspection := range inspections {
		frame, err := strconv.Atoi(inspection.Source)
		require.NoError(t, err)
		assert.Equal(t, part, frame/rushPitch)
		if inspection.Verdict != core.Pass {
			assert.Equal(t, core.Error, inspection.Verdict)
			assert.Contains(t, inspection.Reason, "the part was not inspected")
		}
	}
}

func TestABusyCameraCannotStarveAnother(t *testing.T) {
	t.Parallel()
	s := site.New(t, `
cameras: [{id: busy, source: backlog}, {id: live, source: "`+whiteCamera(t).URL()+`"}, {id: quiet, source: in}]
rules:
  - {id: busy, camera: busy, model: slow.onnx, review_at: 0.3, reject_at: 0.8}
  - {id: live, camera: live, model: slow.onnx, trigger: each, review_at: 0.3, reject_at: 0.8}
  - {id: quiet, camera: quiet, model: slow.onnx, review_at: 0.3, reject_at: 0.8}`)
	tinymodel.Slow(t, s.Path("slow.onnx"))
	const backlog = 200
	require.NoError(t, os.Mkdir(s.Path("backlog"), 0o755))
	for n := range backlog {
		rig.WriteFile(t, s.Path("backlog"), fmt.Sprint(n, ".png"), site.Grey(0))
	}
	s.Start().AwaitInspection("the backlog to be under way", func(i wire.Inspection) bool { return i.Rule == "busy" })
	assert.Equal(t, core.Reject, s.Inspect("a.png", 1).Verdict)
	s.AwaitInspection("a live frame", func(i wire.Inspection) bool { return i.Rule == "live" && i.Verdict == core.Reject })

	status := s.Status()
	assert.Less(t, status.Cameras["busy"].Frames, uint64(backlog/2))
	assert.NotZero(t, status.Cameras["live"].Skipped, "stale frames give way to fresh ones")
}
