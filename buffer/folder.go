// Package buffer keeps what must survive in a station's data folder: the outbox, recent frames,
// and small documents such as the cached policy. It stores bytes and does not interpret them.
package buffer

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
)

// Format is the version of everything in a data folder. A folder of a later one is refused, untouched.
const Format = 1

func laterFormat(file string, format int) error {
	return fmt.Errorf("%s has format %d, and this release reads up to %d; install the release that wrote it", file, format, Format)
}

const lockFile = "lock"

// ErrLocked means that another process has the folder open.
var ErrLocked = errors.New("another andon process is using it")

// Options size a folder's stores.
type Options struct {
	OutboxQuota int64 // bytes
	RecentQuota int64 // bytes
	Log         *slog.Logger
}

// Folder is an open data folder. Only one process can have it open.
type Folder struct {
	Outbox *Outbox
	Recent *Recent
	path   string
	lock   *os.File
}

// Open creates or opens the folder at path. It fails at once, with ErrLocked, if that is in use.
func Open(path string, options Options) (folder *Folder, err error) {
	folder = &Folder{path: path}
	if err = folder.open(options); err != nil {
		_ = folder.Close()
		return nil, fmt.Errorf("data folder %s: %w", path, err)
	}
	return folder, nil
}

func (f *Folder) open(options Options) (err error) {
	if err = os.MkdirAll(f.path, 0o750); err != nil {
		return err
	}
	if err = checkOwner(f.path); err != nil {
		return err
	}
	if f.lock, err = os.OpenFile(filepath.Join(f.path, lockFile), os.O_CREATE|os.O_RDWR, 0o640); err != nil {
		return err
	}
	if err = syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	} else if err != nil {
		return fmt.Errorf("locking it: %w", err)
	}
	if err = f.mendDocuments(); err != nil {
		return err
	}
	identity, err := f.loadIdentity()
	if err != nil {
		return err
	}
	if f.Recent, err = openRecent(filepath.Join(f.path, "recent"), options.RecentQuota); err != nil {
		return err
	}
	f.Outbox, err = openOutbox(f, identity, options)
	return err
}

// checkOwner keeps root, typing a command, from leaving files that the station's own user cannot open.
func checkOwner(path string) error {
	var lock syscall.Stat_t
	if os.Geteuid() == 0 && syscall.Stat(filepath.Join(path, lockFile), &lock) == nil && lock.Uid != 0 {
		return fmt.Errorf("it belongs to another user; run this as that one, with sudo -u '#%d'", lock.Uid)
	}
	return nil
}

// Close finishes what was written, and frees the folder for another process.
func (f *Folder) Close() error {
	var err error
	if f.Outbox != nil {
		err = f.Outbox.close()
	}
	if f.Recent != nil {
		f.Recent.close()
	}
	if f.lock != nil {
		err = errors.Join(err, f.lock.Close())
	}
	return err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// withRoom runs write, and again for as long as the disk is full and recent frames can give way.
func (f *Folder) withRoom(write func() error) error {
	err := write()
	for isFull(err) && f.Recent != nil && f.Recent.giveWay() {
		err = write()
	}
	return err
}

// syncFolder makes a rename or a new file in path durable.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
