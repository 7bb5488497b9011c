package soak

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A disk is an ext4 file system in an image of the plant's own, mounted where only this process
// and its children see it. That takes root.
type disk struct {
	plant         *plant
	image, folder string
}

const ownMountsVariable = "ANDON_SOAK_OWN_MOUNTS"

// runWithOwnMounts runs this program again in a mount namespace, which takes every disk with it
// when it ends. It reports false in that program, and where the system does not allow it.
func runWithOwnMounts() (status int, ran bool) {
	if os.Getenv(ownMountsVariable) != "" {
		return 0, false
	}
	child := exec.Command(os.Args[0], os.Args[1:]...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), ownMountsVariable+"=1"), os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	_ = child.Run()
	return child.ProcessState.ExitCode(), child.ProcessState != nil
}

// giveDisk must come before the plant starts. The image takes only as much space as is written.
func (m *machine) giveDisk(size string) (*disk, error) {
	if os.Getenv(ownMountsVariable) == "" {
		return nil, errors.New("mounting one takes root")
	}
	d := &disk{m.plant, filepath.Join(m.home, "disk.img"), filepath.Dir(m.data)}
	if err := run("mkfs.ext4", "-q", "-m0", "-b4096", "-E", "lazy_journal_init", d.image, size); err != nil {
		return nil, err
	}
	if err := d.mount(); err != nil {
		return nil, err
	}
	m.plant.t.Cleanup(func() { _ = syscall.Unmount(d.folder, syscall.MNT_DETACH) })
	return d, nil
}

func run(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

// mount turns off what ext4 does, unasked, for programs that forget to sync.
func (d *disk) mount() error {
	return run("mount", "-t", "ext4", "-o", "loop,commit=3600,noauto_da_alloc,noinit_itable", d.image, d.folder)
}

// open is the only way to the disk's root. It insists that the disk is mounted there, since what
// follows must never be done to the file system around it.
func (d *disk) open() *os.File {
	root, err := os.Open(d.folder)
	d.plant.must(err)
	var inside, around unix.Stat_t
	d.plant.must(errors.Join(unix.Fstat(int(root.Fd()), &inside), unix.Stat(d.image, &around)))
	const loopMajor = 7
	if inside.Dev == around.Dev || unix.Major(inside.Dev) != loopMajor {
		d.plant.must(fmt.Errorf("%s is not mounted", d.image))
	}
	return root
}

// losePower keeps only what had been synced. Between the cut and the new mount, it calls end, which
// must end whoever uses the disk.
func (d *disk) losePower(end func()) {
	const shutdown, withoutFlush = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	root := d.open()
	d.plant.must(errors.Join(unix.IoctlSetPointerInt(int(root.Fd()), shutdown, withoutFlush), root.Close()))
	end()
	d.plant.await("the disk to be free", func() bool { return syscall.Unmount(d.folder, 0) == nil })
	d.plant.must(d.mount())
}

// whileFull takes all free space, and again whatever is freed, until during returns.
func (d *disk) whileFull(during func()) {
	d.plant.must(d.open().Close())
	filler, err := os.Create(filepath.Join(d.folder, "filler"))
	d.plant.must(err)
	var size int64
	fill := func() {
		for step := int64(1 << 30); step >= 4096; {
			if unix.Fallocate(int(filler.Fd()), 0, size, step) == nil {
				size += step
			} else {
				step /= 8
			}
		}
	}
	fill()
	done := make(chan struct{})
	go func() { defer close(done); during() }()
	for {
		select {
		case <-time.After(100 * time.Millisecond):
			fill()
		case <-done:
			d.plant.must(errors.Join(filler.Truncate(0), filler.Close(), os.Remove(filler.Name())))
			d.sync()
			return
		}
	}
}

// whileReadOnly makes every file immutable, which unlike a read-only mount also stops those who have one open.
func (d *disk) whileReadOnly(during func()) {
	const immutable = 0x10 // FS_IMMUTABLE_FL
	d.plant.must(d.open().Close())
	mark := func(change func(flags int) int) {
		_ = filepath.WalkDir(d.folder, func(path string, _ fs.DirEntry, _ error) error {
			// SQLite's shared memory is left out: writing to its map would be a bus error.
			if file, err := os.Open(path); err == nil { // a socket cannot be opened, and a file may just have gone
				defer file.Close()
				if flags, err := unix.IoctlGetUint32(int(file.Fd()), unix.FS_IOC_GETFLAGS); err == nil && !strings.HasSuffix(path, "-shm") {
					d.plant.must(unix.IoctlSetPointerInt(int(file.Fd()), unix.FS_IOC_SETFLAGS, change(int(flags))))
				}
			}
			return nil
		})
	}
	mark(func(flags int) int { return flags | immutable })
	during()
	mark(func(flags int) int { return flags &^ immutable })
	d.sync()
}

// sync keeps a power cut from bringing back a fault that was mended.
func (d *disk) sync() {
	root := d.open()
	d.plant.must(errors.Join(unix.Syncfs(int(root.Fd())), root.Close()))
}
