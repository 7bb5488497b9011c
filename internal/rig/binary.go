package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"testing"
)

// binaryVariable hands the built binary to a test that runs itself again.
const binaryVariable = "ANDON_TEST_BINARY"

var binary = os.Getenv(binaryVariable)

// MainWithBinary is the TestMain of a package whose tests drive the real binary.
// It builds that once, and returns the exit status.
func MainWithBinary(m *testing.M) int {
	if binary != "" {
		return m.Run()
	}
	folder, err := os.MkdirTemp("", "andon-binary")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "andon")
	if out, err := exec.Command("go", "build", "-tags="+buildTags(), "-ldflags=-w", "-o", binary, "andon/cmd/andon").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building andon: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// buildTags are the test's own, so that GoCV need not be compiled a second time.
func buildTags() string {
	build, _ := debug.ReadBuildInfo()
	for _, setting := range build.Settings {
		if setting.Key == "-tags" {
			return setting.Value
		}
	}
	return ""
}

// Binary is the path of the program that MainWithBinary built.
func Binary() string { return binary }

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Andon runs the binary to its end. A non-zero exit status is a result, and does not fail the test.
func Andon(t testing.TB, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, binary, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		t.Fatalf("andon %v: %v\n%s", args, err, &stderr)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
