// Package rig holds what tests share: real servers and programs on loopback, and the built binary.
package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Patience bounds every wait in a test. It is so long that only a hang reaches it, on any machine.
const Patience = 2 * time.Minute

// Tool returns the path of a program from scripts/packages/tools.yml.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, folder := range []string{"bin", "sbin"} {
		path := filepath.Join(os.Getenv("ANDON_TOOLS"), folder, name)
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	t.Fatalf("%s is not installed: run the tests with scripts/test, or source scripts/env first", name)
	return ""
}

// Wait polls until done is true, and fails the test if that takes longer than Patience.
func Wait(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// SystemTool returns the path of a program that conda-forge lacks. CI installs it; elsewhere a
// test that needs it is skipped without it.
func SystemTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("install %s to run this test", name)
	}
	return path
}

// Reference is the absolute path of a file among the third-party data, which is not in this repository.
func Reference(path string) string { return filepath.Join(os.Getenv("ANDON_REFERENCE"), path) }
