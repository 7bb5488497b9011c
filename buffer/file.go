package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// reserve is disk space that the file holds beyond its last page. bbolt needs free pages even to
// delete, and space that is allocated already cannot be taken by whatever else fills the disk.
const reserve = 1 << 20

// file is the outbox's bbolt database.
type file struct {
	db        *bolt.DB
	handle    *os.File
	used      int64 // up to the end of the last page
	allocated int64
	damaged   atomic.Bool
}

// guard turns the panics and memory faults with which bbolt meets a damaged file into ErrDamaged.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is %w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

func openFile(path string) (*file, error) {
	f := &file{}
	err := guard(func() (err error) {
		f.db, err = bolt.Open(path, 0o640, &bolt.Options{
			Timeout:         time.Second,
			FreelistType:    bolt.FreelistMapType,
			InitialMmapSize: 1 << 30, // growing the map waits for every reader
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				f.handle, err = os.OpenFile(name, flag, mode)
				return f.handle, err
			},
		})
		if err != nil {
			return err
		}
		f.db.AllocSize = reserve
		return f.db.View(func(tx *bolt.Tx) error { f.used = tx.Size(); return nil })
	})
	if err != nil {
		_ = f.close()
		return nil, err
	}
	return f, nil
}

func (f *file) close() error {
	if f.db == nil {
		return f.handle.Close() // bbolt does not if it panicked
	}
	return guard(f.db.Close)
}

func (f *file) read(use func(*bolt.Tx) error) error {
	return f.note(guard(func() error { return f.db.View(use) }))
}

func (f *file) update(use func(*bolt.Tx) error) error {
	err := guard(func() error { return f.db.Update(use) })
	if err != nil {
		return f.note(err)
	}
	return f.read(func(tx *bolt.Tx) error { f.used = tx.Size(); return nil })
}

func (f *file) note(err error) error {
	if errors.Is(err, ErrDamaged) {
		f.damaged.Store(true)
	}
	return err
}

// makeRoom allocates disk space ahead of a write. If the disk is full, it returns how much the
// outbox can still grow without touching its reserve, which may be less than nothing.
func (f *file) makeRoom(folder *Folder, incoming int64) (room int64, full bool) {
	want := (f.used + incoming + 3*reserve) / reserve * reserve
	if want <= f.allocated {
		return incoming, false
	}
	err := folder.withRoom(func() error {
		return unix.Fallocate(int(f.handle.Fd()), unix.FALLOC_FL_KEEP_SIZE, f.used, want-f.used)
	})
	if !isFull(err) { // where the file system cannot allocate ahead, the write itself finds out
		f.allocated = want
		return incoming, false
	}
	var stat syscall.Stat_t
	if syscall.Fstat(int(f.handle.Fd()), &stat) == nil {
		f.allocated = min(stat.Blocks*512, want-1)
	}
	return f.allocated - f.used + int64(f.db.Stats().FreeAlloc) - reserve, true
}

// verify reads the whole file, and returns its summary or ErrDamaged. It closes the file again,
// so that the pages it touched do not stay in this process's memory.
func verify(path string) (s summary, err error) {
	data, release, err := mapFile(path)
	if err != nil {
		return s, err
	}
	err = checkPages(data)
	if release(); err != nil {
		return s, err
	}
	f, err := openFile(path)
	if _, fromSystem := errors.AsType[syscall.Errno](err); fromSystem || errors.Is(err, bolterrors.ErrTimeout) {
		return s, err
	} else if err != nil {
		return s, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer f.close()
	err = f.read(func(tx *bolt.Tx) (err error) {
		if s, err = readSummary(tx); err != nil {
			return err
		}
		// Check comes last. It runs in a goroutine of its own, where a memory fault would be fatal.
		for problem := range tx.Check() {
			err = cmp.Or(err, fmt.Errorf("the file is %w: %w", ErrDamaged, problem))
		}
		return err
	})
	return s, err
}

func mapFile(path string) (data []byte, release func(), err error) {
	release = func() {}
	handle, err := os.Open(path)
	if err != nil {
		return nil, release, err
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil || info.Size() == 0 {
		return nil, release, err
	}
	data, err = unix.Mmap(int(handle.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	return data, func() { _ = unix.Munmap(data) }, err
}
