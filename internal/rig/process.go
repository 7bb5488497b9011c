package rig

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Process is a program that runs beside a test, and is killed when that ends.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) discard(bytes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Next(bytes)
}

// Start runs a command. If the test fails, the end of the command's log is shown.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr = &p.stdout, &p.stderr
	require.NoError(t, command.Start())
	go func() { _ = command.Wait(); close(p.exited) }()
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			log := p.Stderr()
			t.Logf("%s:\n%s", command.Args, log[max(0, len(log)-3000):])
		}
	})
	return p
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Stderr is the log so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Stdout is the output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// AwaitLog waits until the log holds text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	Wait(p.t, "the log to say "+text, func() bool {
		exited := p.Exited()
		found := strings.Contains(p.Stderr(), text)
		require.True(p.t, found || !exited, "the process ended before it logged %q", text)
		return found
	})
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	Wait(p.t, "the process to end", p.Exited)
	return p.command.ProcessState.ExitCode()
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// JSONLines decodes each whole line of text.
func JSONLines[T any](t testing.TB, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var value T
		require.NoError(t, json.Unmarshal([]byte(line), &value), line)
		values = append(values, value)
	}
	return values
}
