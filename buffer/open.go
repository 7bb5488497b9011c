package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

const outboxFile = "outbox.db"

func (o *Outbox) path() string { return filepath.Join(o.folder.path, outboxFile) }

func openOutbox(folder *Folder, id identity, options Options) (*Outbox, error) {
	o := &Outbox{
		folder: folder, log: options.Log, token: newToken(), epoch: id.Epoch, lease: id.Lease,
		changed: make(chan struct{}), wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	o.quota.Store(options.OutboxQuota)
	if err := o.load(); err != nil {
		return nil, fmt.Errorf("opening the outbox: %w", err)
	}
	o.probe = time.AfterFunc(math.MaxInt64, func() { o.Write(func(*Batch) {}) })
	go o.commitLoop()
	return o, nil
}

// load takes the epoch from the file if the identity is lost. A new one would start in the middle
// of its seqs, and the centre would miss those before for ever.
func (o *Outbox) load() error {
	found, err := verify(o.path())
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.lease == 0:
		err = nil
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged):
		found, err = o.salvage(err, o.lease, false)
	}
	if err != nil {
		return err
	}
	if o.epoch == "" {
		o.epoch, o.lease = cmp.Or(found.epoch, newToken()), found.LastSeq
		if err := Save(o.folder, identityDocument, identity{o.epoch, o.lease}); err != nil && found.epoch == "" {
			return err
		}
	}
	o.stats, o.lastSeq = found.Stats, found.LastSeq
	if o.file, err = openFile(o.path()); err != nil {
		return err
	}
	if err := cmp.Or(syncFolder(o.folder.path), syncFolder(filepath.Dir(o.folder.path))); err != nil && !errors.Is(err, fs.ErrPermission) {
		return errors.Join(err, o.file.close())
	}
	return nil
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
	stats.MissedAcks = before.MissedAcks + 1 // freed pages have given some back
	o.stats = stats.Stats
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
