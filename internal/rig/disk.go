package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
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

// FailWrites makes writes fail on a file that this process has open once, until mend is called.
func FailWrites(t testing.TB, path string) (mend func()) {
	t.Helper()
	wanted, err := os.Stat(path)
	require.NoError(t, err)
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	i := slices.IndexFunc(descriptors, func(entry os.DirEntry) bool {
		info, err := os.Stat("/proc/self/fd/" + entry.Name())
		return err == nil && os.SameFile(info, wanted)
	})
	require.NotEqual(t, -1, i, "%s is not open", path)
	descriptor, _ := strconv.Atoi(descriptors[i].Name())
	writable, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 0)
	require.NoError(t, err)
	readOnly, err := os.Open(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(unix.Dup3(int(readOnly.Fd()), descriptor, unix.O_CLOEXEC), readOnly.Close()))
	return func() {
		require.NoError(t, errors.Join(unix.Dup3(writable, descriptor, unix.O_CLOEXEC), unix.Close(writable)))
	}
}
