// Package probe runs a model that is not yet trusted, and times it.
package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
)

// patience ends a model that hangs.
const patience = 2 * time.Minute

// Timing is what came of running a model.
type Timing struct {
	Model core.ModelHash `json:"model"`
	// MS is processor time for each thread, which a busy machine does not inflate.
	MS float64 `json:"ms"`
}

// Try loads a model, which checks its reference images, and times it. `andon model check` calls it.
func Try(path string, options infer.Options) (Timing, error) {
	model, err := infer.Load(path, options)
	if err != nil {
		return Timing{}, err
	}
	defer model.Close()
	picture := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(128, 128, 128, 0), 480, 640, gocv.MatTypeCV8UC3)
	defer picture.Close()
	start, runs := processorTime(), 0
	for ; err == nil && runs < 5 && processorTime()-start < 200*time.Millisecond; runs++ {
		_, err = model.Score(picture)
	}
	return Timing{model.Hash(), (processorTime() - start).Seconds() * 1000 / float64(runs*max(options.Threads, 1))}, err
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// TryInChild runs `andon model check`, so that a model which crashes, hangs or eats all memory
// takes only that process with it.
func TryInChild(ctx context.Context, path string, options infer.Options) (timing Timing, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(ctx, "/proc/self/exe", "model", "check", "--json", "--runtime", string(options.Runtime), "--threads", fmt.Sprint(options.Threads), path)
	child.Args[0], child.Stdout, child.Stderr = os.Args[0], &stdout, &stderr
	runtime.LockOSThread() // Pdeathsig follows the thread that started the child
	defer runtime.UnlockOSThread()
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := child.Start(); err != nil {
		return timing, err
	}
	// The line comes first, for the processor and for memory.
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, child.Process.Pid, 5)
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", child.Process.Pid), []byte("1000"), 0)
	err = child.Wait()
	message, explained := strings.CutPrefix(stderr.String(), "andon: ")
	switch {
	case err == nil:
		return timing, json.Unmarshal(stdout.Bytes(), &timing)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return timing, fmt.Errorf("the model is too slow: its check did not end within %v", patience)
	case explained:
		return timing, fmt.Errorf("%.1000s", strings.TrimSpace(strings.ReplaceAll(message, path, infer.BundledModel)))
	default:
		return timing, fmt.Errorf("the model crashed its check: %w", err)
	}
}
