package capture

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"image"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	if source := os.Getenv(stationVariable); source != "" {
		beStation(source)
	}
	flag.Parse()
	_ = flag.Set("test.parallel", "16") // they mostly wait for streams to play
	os.Exit(mats.NoneLeft(m.Run()))
}

const hardPassword = "p@ss#/?%41:@"

var (
	each     = Watch{Rule: "each", Trigger: core.OnEach}
	external = Watch{Rule: "asked", Trigger: core.OnExternal}
)

func every(interval time.Duration) Watch {
	return Watch{Rule: "interval", Trigger: core.OnInterval, Every: interval}
}

// subject is a camera under test.
type subject struct {
	*Camera
	t      *testing.T
	logged *sharedBuffer
}

// start shortens the waits that are only pauses. Those that judge something dead are lengthened, so
// that a busy machine trips none; a test that needs one sets it.
func start(t *testing.T, spec Spec, watches []Watch, changes ...func(*timing)) subject {
	t.Helper()
	times := defaultTiming
	times.firstRetry, times.lastRetry, times.reminder = 20*time.Millisecond, 200*time.Millisecond, 300*time.Millisecond
	times.folder.Poll, times.folder.Settle, times.folder.Damaged = 20*time.Millisecond, 20*time.Millisecond, 200*time.Millisecond
	times.stream.Silence = rig.Patience
	times.frozen, times.partWait, times.stream.Lag, times.folder.Partial = rig.Patience, rig.Patience, rig.Patience, rig.Patience
	for _, change := range changes {
		change(&times)
	}
	spec.ID = t.Name() + spec.ID
	logged := &sharedBuffer{}
	camera, err := open(spec, watches, slog.New(slog.NewTextHandler(logged, nil)), times)
	require.NoError(t, err)
	t.Cleanup(camera.Close)
	return subject{camera, t, logged}
}

// seen is a look, with what its first picture showed.
type seen struct {
	*Look
	err   error
	size  image.Point
	stats core.ImageStats
}

func examine(t *testing.T, look *Look) seen {
	t.Helper()
	defer look.Release()
	frames, err := look.Frames()
	if err != nil {
		return seen{Look: look, err: err}
	}
	return seen{Look: look, size: frames[0].Size(), stats: Measure(frames[0].img).ImageStats}
}

func (s seen) number() int {
	number, _ := strconv.Atoi(s.Source)
	return number
}

// counter is what a frame of countingClip shows.
func (s seen) counter() int { return int(math.Round((s.stats.Green - 3) / 5)) }

func (s subject) receive() (look *Look) {
	s.t.Helper()
	select {
	case look = <-s.Looks():
	case <-time.After(rig.Patience):
		s.t.Fatalf("no look came: %+v", s.Status())
	}
	return look
}

func (s subject) next() seen {
	s.t.Helper()
	look := s.receive()
	require.NotNil(s.t, look, "the looks have ended")
	return examine(s.t, look)
}

func (s subject) until(wanted func(seen) bool) seen {
	s.t.Helper()
	for begun := time.Now(); time.Since(begun) < rig.Patience; {
		if look := s.next(); wanted(look) {
			return look
		}
	}
	s.t.Fatalf("the look that was wanted never came: %+v", s.Status())
	return seen{}
}

func isPicture(s seen) bool { return s.err == nil }
func isError(s seen) bool   { return s.err != nil }

func (s subject) all() (looks []seen) {
	s.t.Helper()
	for look := s.receive(); look != nil; look = s.receive() {
		looks = append(looks, examine(s.t, look))
	}
	return looks
}

func (s subject) await(state State) {
	s.t.Helper()
	rig.Wait(s.t, "the state "+string(state), func() bool { return s.Status().State == state })
}

func (s subject) grab() seen {
	s.t.Helper()
	look, err := s.Grab(patient(s.t))
	require.NoError(s.t, err)
	return examine(s.t, look)
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// workerOf returns the process id of a camera's worker, or 0.
func workerOf(id string) int {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); string(line) == os.Args[0]+"\x00camera-worker\x00"+id+"\x00" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			return pid
		}
	}
	return 0
}

type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func ffmpeg(t *testing.T, name, arguments string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	output, err := exec.Command(rig.Tool(t, "ffmpeg"), append(strings.Fields("-v error "+arguments), path)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

const (
	h264  = "-c:v libx264 -bf 0 -sc_threshold 0"
	h264B = "-c:v libx264 -bf 2 -b_strategy 0 -sc_threshold 0"
	h265  = "-c:v libx265 -x265-params log-level=none:scenecut=0:pools=none"
)

// countingClip runs at 25 frames a second. Each frame's green level shows its number, modulo 50.
func countingClip(t *testing.T, name string, frames, keyframeGap int, encoder string) string {
	return ffmpeg(t, name, fmt.Sprintf(`-f lavfi -i color=s=128x96:r=25,format=gbrp,geq=r=200:b=40:g=4+5*mod(N\,50) `+
		"-frames:v %d -pix_fmt yuv420p -qp 4 -g %d -keyint_min %[2]d %s", frames, keyframeGap, encoder))
}

// plain encodes a picture of one grey level.
func plain(t testing.TB, level float64, encode func(gocv.Mat) ([]byte, error)) []byte {
	img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(level, level, level, 0), 120, 160, gocv.MatTypeCV8UC3)
	defer img.Close()
	data, err := encode(img)
	require.NoError(t, err)
	return data
}

func jpeg(t testing.TB, level float64) []byte { return plain(t, level, picture.EncodeJPEG) }
