package capture

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
	"andon/internal/rtspcam"
)

func TestAKilledOrFrozenWorkerIsReplaced(t *testing.T) {
	for cause, signal := range map[string]syscall.Signal{"died": syscall.SIGKILL, "froze": syscall.SIGSTOP} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			camera := start(t, Spec{Source: serve(t, rtspcam.Options{}).URL()}, []Watch{each}, func(times *timing) {
				if signal == syscall.SIGSTOP {
					times.frozen = 3 * time.Second
				}
			})
			var worker int
			before := camera.until(func(look seen) bool { // on a busy machine, a worker may seem frozen unaided
				worker = workerOf(camera.spec.ID)
				return isPicture(look) && worker != 0 && syscall.Kill(worker, signal) == nil
			})
			assert.ErrorContains(t, camera.until(isError).err, cause)
			assert.Greater(t, camera.until(isPicture).number(), before.number())
			assert.NoDirExists(t, fmt.Sprint("/proc/", worker))

			camera.Close()
			assert.Zero(t, workerOf(camera.spec.ID))
			assert.Nil(t, camera.receive())
		})
	}
}

const stationVariable = "ANDON_TEST_STATION"

// beStation opens a camera from a thread that then ends, and outlasts Ctrl-C as a stopping station does.
func beStation(source string) {
	interrupted, opened := make(chan os.Signal, 1), make(chan *Camera)
	signal.Notify(interrupted, os.Interrupt)
	go func() {
		runtime.LockOSThread()
		camera, _ := Open(Spec{ID: source, Source: source}, []Watch{each}, slog.Default())
		opened <- camera
	}()
	camera := <-opened
	<-interrupted
	for range 10 {
		(<-camera.Looks()).Release()
	}
	slog.Info("still going", "restarts", camera.Status().Restarts)
	select {}
}

func TestAWorkerOutlastsCtrlCButNotItsStation(t *testing.T) {
	t.Parallel()
	source := serve(t, rtspcam.Options{}).URL()
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), stationVariable+"="+source)
	station := rig.Start(t, command)
	station.AwaitLog("camera is running")
	worker := workerOf(source)
	group, err := syscall.Getpgid(worker)
	require.NoError(t, err)
	assert.Equal(t, worker, group, "a terminal signals the station's group only")
	station.Signal(os.Interrupt)
	station.AwaitLog("still going restarts=0")

	// Frozen, it cannot notice that its input has closed.
	require.NoError(t, syscall.Kill(worker, syscall.SIGSTOP))
	station.Signal(syscall.SIGKILL)
	rig.Wait(t, "the worker to go", func() bool { return workerOf(source) == 0 })
}
