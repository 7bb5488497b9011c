package buffer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const outboxFile = "outbox.db"

func (o *Outbox) path() string { return filepath.Join(o.folder.path, outboxFile) }

func openOutbox(folder *Folder, id identity, options Options) (*Outbox, error) {
	o := &Outbox{
		folder: folder, log: options.Log, token: newToken(), epoch: id.Epoch, lease: id.Lease,
		changed: make(chan struct{}), wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	o.quota.Store(options.OutboxQuota)
	if o.epoch == "" {
		o.epoch = newToken()
		if err := Save(folder, identityDocument, identity{Epoch: o.epoch}); err != nil {
			return nil, err
		}
	}
	var err error
	o.stats, err = verify(o.path())
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.lease == 0:
		err = nil
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged):
		o.stats, err = o.salvage(err, o.lease, false)
	}
	if err == nil {
		o.file, err = openFile(o.path())
	}
	if err != nil {
		return nil, fmt.Errorf("opening the outbox: %w", err)
	}
	if err := syncFolder(folder.path); err != nil {
		return nil, errors.Join(err, o.file.close())
	}
	o.lastSeq = o.stats.LastSeq
	go o.commitLoop()
	return o, nil
}

// repair replaces a file that proved damaged while in use, and reports whether that worked.
func (o *Outbox) repair() bool {
	o.fileMu.Lock()
	defer o.fileMu.Unlock()
	before, _ := o.Stats()
	stats, err := o.salvage(ErrDamaged, before.LastSeq, true)
	var replacement *file
	if err == nil {
		replacement, err = openFile(o.path())
	}
	if err != nil {
		o.log.Error("the damaged outbox could not be replaced", "cause", err)
		return false
	}
	go o.file.close() // A panic may have left bbolt locked, so do not wait for it.
	o.file = replacement
	o.mu.Lock()
	o.stats = stats
	o.mu.Unlock()
	return true
}

// replaceFile puts a rebuilt file in the place of the damaged one, which stays under another name.
// At no moment is there no file.
func (o *Outbox) replaceFile(rebuilt string) error {
	aside := o.path() + ".damaged"
	if _, err := os.Stat(o.path()); err == nil {
		_ = os.Remove(aside) // only the latest is kept, or a failing disk would fill with them
		if err := os.Link(o.path(), aside); err != nil {
			o.log.Warn("the damaged outbox could not be set aside", "cause", err)
		}
	}
	if err := os.Rename(rebuilt, o.path()); err != nil {
		return err
	}
	return syncFolder(o.folder.path)
}
