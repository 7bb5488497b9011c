package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"
)

// Process is the station's end of a worker. Order may be called beside the other methods.
type Process struct {
	command *exec.Cmd
	frozen  time.Duration
	gone    chan struct{}

	memory, reports *os.File
	decoder         *gob.Decoder
	owed            bool // the worker waits to hear that its pictures were copied

	mu      sync.Mutex
	encoder *gob.Encoder
}

// Start runs a worker until Stop, or until ctx ends. The name shows in the list of processes.
func Start(ctx context.Context, name string, job Job, orders Orders, frozen time.Duration) (*Process, error) {
	p := &Process{frozen: frozen, gone: make(chan struct{})}
	if err := p.start(ctx, name); err != nil {
		p.closeFiles()
		return nil, fmt.Errorf("cannot start the camera's worker: %w", err)
	}
	// Had it died already, Next will say how.
	_ = p.encoder.Encode(job)
	p.Order(orders)
	return p, nil
}

func (p *Process) start(ctx context.Context, name string) error {
	fd, err := unix.MemfdCreate("andon-frames", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	p.memory = os.NewFile(uintptr(fd), "frames")
	var reporting *os.File
	if p.reports, reporting, err = os.Pipe(); err != nil {
		return err
	}
	defer reporting.Close()
	p.decoder = gob.NewDecoder(p.reports)

	// This path stays the running program even after an upgrade has replaced its file.
	// The child's own output is dropped: it is FFmpeg's chatter, and every failure is reported.
	p.command = exec.CommandContext(ctx, "/proc/self/exe", argument, name)
	p.command.Args[0] = os.Args[0]
	p.command.ExtraFiles = []*os.File{reporting, p.memory}
	p.command.Env = append(os.Environ(), "GOMAXPROCS=2", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
	// A group of its own keeps the terminal's Ctrl-C from it.
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	input, err := p.command.StdinPipe()
	if err != nil {
		return err
	}
	p.encoder = gob.NewEncoder(input)

	started := make(chan error)
	go func() {
		// Pdeathsig fires when the parent thread ends, so this one is kept for the child's whole life.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.command.Start()
		if started <- err; err == nil {
			_ = p.command.Wait() // ProcessState says how it ended
			close(p.gone)
		}
	}()
	return <-started
}

// Order replaces the worker's orders.
func (p *Process) Order(orders Orders) { p.send(command{Orders: orders}) }

func (p *Process) send(c command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.encoder.Encode(c) // Next reports a worker that has gone
}

// Next waits for a report, and frees the pictures of the one before. Its error is the worker's end.
func (p *Process) Next() (Report, error) {
	if p.owed {
		p.send(command{Copied: true})
	}
	var report Report
	if err := p.reports.SetReadDeadline(time.Now().Add(p.frozen)); err != nil {
		return report, err
	}
	switch err := p.decoder.Decode(&report); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return report, fmt.Errorf("its worker froze for %v, and is replaced", p.frozen)
	case err != nil:
		p.kill()
		return report, fmt.Errorf("its worker died (%s), and is replaced", p.command.ProcessState)
	case report.Failure != nil:
		return report, report.Failure
	}
	p.owed = len(report.Sightings) > 0
	return report, nil
}

// Picture copies a frame of the latest report. With an error there is no Mat to close.
func (p *Process) Picture(shot Shot) (gocv.Mat, error) {
	img := gocv.NewMatWithSize(shot.Size.Y, shot.Size.X, gocv.MatTypeCV8UC3)
	pixels, err := img.DataPtrUint8()
	if err == nil {
		_, err = p.memory.ReadAt(pixels, shot.Offset)
	}
	if err != nil {
		img.Close()
		return gocv.Mat{}, errors.New("cannot copy a frame from the worker: " + err.Error())
	}
	return img, nil
}

// Gone is closed when the process has ended.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Stop returns when the process is gone. A worker has nothing to save, so it is simply killed.
func (p *Process) Stop() {
	p.kill()
	p.closeFiles()
}

func (p *Process) kill() {
	_ = p.command.Process.Kill() // it may have ended by itself
	<-p.gone
}

func (p *Process) closeFiles() {
	p.memory.Close()
	p.reports.Close()
}
