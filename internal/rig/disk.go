package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

const smallDiskVariable = "ANDON_TEST_SMALL_DISK"

// OnSmallDisk runs body with a file system of the given size, which it can really fill.
// To mount one without root, the calling test runs again in namespaces of its own.
func OnSmallDisk(t *testing.T, megabytes int, body func(folder string)) {
	t.Helper()
	if folder := os.Getenv(smallDiskVariable); folder != "" {
		if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprintf("size=%dm", megabytes)); err != nil {
			t.Skipf("this system does not let a test mount a small disk: %v", err)
		}
		body(folder)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), smallDiskVariable+"="+t.TempDir(), binaryVariable+"="+binary)
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := child.CombinedOutput()
	switch {
	case child.ProcessState == nil || skipped.Match(out):
		t.Skipf("this system does not let a test mount a small disk: %v\n%s", err, out)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	}
}

var skipped = regexp.MustCompile(`(?m)^--- SKIP`)

// FillDisk takes all the space that is left beside folder, and returns a function that frees it.
func FillDisk(t testing.TB, folder string) (free func()) {
	t.Helper()
	filler, err := os.OpenFile(filepath.Join(folder, "filler"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer filler.Close()
	if os.Getenv(smallDiskVariable) == "" {
		t.Fatal("FillDisk is only for the disk of OnSmallDisk")
	}
	for block := make([]byte, 4096); err == nil; {
		_, err = filler.Write(block)
	}
	return func() { _ = os.Remove(filler.Name()) }
}
