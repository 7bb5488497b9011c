package e2e

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/buffer"
	"andon/internal/rig"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
	"andon/internal/watchdog"
)

const watchdogBeat = "WATCHDOG=1"

// supervisor listens as systemd does, with a watchdog of a tenth of a second.
type supervisor struct {
	t      *testing.T
	socket string
	mu     sync.Mutex
	heard  []string
}

func newSupervisor(t *testing.T) *supervisor {
	s := &supervisor{t: t, socket: fmt.Sprintf("@andon-test-%d-%s", os.Getpid(), t.Name()[:min(len(t.Name()), 60)])}
	conn, err := net.ListenPacket("unixgram", s.socket)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for message := make([]byte, 4096); ; {
			n, _, err := conn.ReadFrom(message)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.heard = append(s.heard, string(message[:n]))
			s.mu.Unlock()
		}
	}()
	return s
}

func (s *supervisor) command(args ...string) *exec.Cmd {
	command := exec.Command(rig.Binary(), args...)
	command.Env = append(os.Environ(), "NOTIFY_SOCKET="+s.socket, "WATCHDOG_USEC=100000")
	return command
}

// await drops what was heard up to a message, and returns that.
func (s *supervisor) await(message string) (before []string) {
	s.t.Helper()
	rig.Wait(s.t, message, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.heard, message)
		if i >= 0 {
			before, s.heard = s.heard[:i], s.heard[i+1:]
		}
		return i >= 0
	})
	return before
}

// awaitBeats waits for five of the watchdog's periods' worth of new ones.
func (s *supervisor) awaitBeats() {
	s.mu.Lock()
	s.heard = nil
	s.mu.Unlock()
	for range 50 {
		s.await(watchdogBeat)
	}
}

const watchedFolder = `
cameras: [{id: c, source: in}]
rules: [{id: r, camera: c, model: model.onnx, review_at: 0.5, reject_at: 0.8}]`

func TestADeadCameraAnIdleLineAndAMissingBrokerFeedTheWatchdog(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0") // it accepts connections, and never answers
	require.NoError(t, err)
	defer silent.Close()
	station, systemd := site.New(t, fmt.Sprintf(`
mqtt: {url: "mqtt://%[1]s"}
cameras: [{id: idle, source: in}, {id: silent, source: "rtsp://%[1]s/stream"}, {id: gone, source: missing}]
rules: [{id: a, camera: idle}, {id: b, camera: silent, trigger: part}, {id: c, camera: gone}]`, silent.Addr())), newSupervisor(t)
	process := rig.Start(t, systemd.command("run", "-c", station.Path("andon.yaml")))
	assert.Empty(t, systemd.await("READY=1"))
	assert.FileExists(t, station.Path("data/control.sock"), "ready means that commands are answered")
	process.AwaitLog("could not inspect")
	systemd.awaitBeats()
	process.Signal(syscall.SIGTERM)
	systemd.await("STOPPING=1")
	assert.Zero(t, process.Wait())
}

func TestAStationThatCannotStartIsNeverReady(t *testing.T) {
	t.Parallel()
	station, systemd := site.New(t, watchedFolder), newSupervisor(t)
	require.NoError(t, os.WriteFile(station.Path("model.onnx"), []byte("junk"), 0o600))
	assert.Equal(t, 2, rig.Start(t, systemd.command("run", "-c", station.Path("andon.yaml"))).Wait())
	last, err := net.Dial("unixgram", systemd.socket)
	require.NoError(t, err)
	defer last.Close()
	_, _ = io.WriteString(last, "the end")
	assert.Empty(t, systemd.await("the end"))
}

func TestAModelThatDoesNotAnswerStarvesTheWatchdog(t *testing.T) {
	t.Parallel()
	station, systemd := site.New(t, watchedFolder), newSupervisor(t)
	tinymodel.Slow(t, station.Path("model.onnx"))
	rig.Start(t, systemd.command("run", "-c", station.Path("andon.yaml")))
	systemd.await("READY=1")
	station.Drop("a.png", 0.1)
	systemd.await("STATUS=Stuck inspecting a picture of camera c")
	assert.NotContains(t, systemd.await("STATUS="), watchdogBeat)
	systemd.await(watchdogBeat)
}

func TestAPipelineThatHasBackedUpStarvesTheWatchdog(t *testing.T) {
	t.Parallel()
	station, systemd := site.New(t, watchedFolder), newSupervisor(t)
	for i := range 600 {
		station.Drop(fmt.Sprintf("%d.png", i), 0.1)
	}
	command := systemd.command("run", "--json", "-c", station.Path("andon.yaml"))
	unread, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill(); _ = command.Wait() })

	// A busy machine can make other work late for a moment, so wait for a silence that lasts.
	var count int
	var since time.Time
	rig.Wait(t, "the beats to stop for good", func() bool {
		systemd.mu.Lock()
		defer systemd.mu.Unlock()
		if len(systemd.heard) != count {
			count, since = len(systemd.heard), time.Now()
		}
		return count > 0 && systemd.heard[count-1] == "STATUS=Stuck recording an inspection of camera c" && time.Since(since) > time.Second
	})
	go func() { _, _ = io.Copy(io.Discard, unread) }()
	systemd.awaitBeats()
}

func TestAHungOutboxIsStuckWork(t *testing.T) {
	t.Parallel()
	folder, err := buffer.Open(t.TempDir(), buffer.Options{OutboxQuota: 100_000, RecentQuota: 1_000_000, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer folder.Close()
	require.NoError(t, folder.Outbox.Write(func(b *buffer.Batch) {
		b.Add(buffer.ReviewFrames, buffer.Tag{}, make([]byte, 200_000), func(buffer.Stamp) []byte { return []byte("{}") })
	}).Wait())

	// The outbox's one writer words the loss of that frame, and hangs there.
	hung, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	folder.Outbox.ReportLosses(func(buffer.Stamp, buffer.Loss) []byte { close(hung); <-release; return []byte("{}") })
	<-hung
	rig.Wait(t, "the outbox to count as stuck", func() bool { return watchdog.Stuck(100*time.Millisecond) == "writing to the outbox" })
}

func TestTheHubFeedsTheWatchdogAndAContainersHeartbeat(t *testing.T) {
	t.Parallel()
	systemd, heartbeat := newSupervisor(t), filepath.Join(t.TempDir(), "heartbeat")
	command := systemd.command("hub", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--mqtt", "127.0.0.1:0")
	command.Env = append(command.Env, "ANDON_HEARTBEAT="+heartbeat)
	process := rig.Start(t, command)
	systemd.await("READY=1")
	systemd.awaitBeats()
	assert.FileExists(t, heartbeat)
	process.Signal(syscall.SIGTERM)
	systemd.await("STOPPING=1")
	assert.Zero(t, process.Wait())
}
