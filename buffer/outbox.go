package buffer

import (
	"bytes"
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Outbox holds records until the centre has them. Writes from any number of goroutines are
// gathered into one transaction while the one before is being synced.
type Outbox struct {
	folder *Folder
	log    *slog.Logger
	token  string
	epoch  string
	quota  atomic.Int64

	fileMu sync.RWMutex // held for writing only to replace a damaged file
	file   *file

	mu      sync.Mutex
	lastSeq uint64 // the last one given out, which may not be stored yet
	queue   *group
	closed  bool
	stats   Stats
	changed chan struct{}

	wake  chan struct{}
	probe *time.Timer // makes an empty write
	done  chan struct{}

	// Only the committer touches these.
	lease    uint64
	unstored unstored
}

// Usage is the size of one tier.
type Usage struct {
	Records int   `json:"records"`
	Bytes   int64 `json:"bytes"`
}

// Stats describes the outbox as of its last commit.
type Stats struct {
	Tiers      [tierCount]Usage
	LastSeq    uint64 // records up to this one are durable
	Lost       uint64 // records dropped since the folder was made, as far as they could be counted
	Unreported bool   // there are losses that no loss record tells of yet
	DiskFull   bool
	MissedAcks uint64 // rises when records that were to be removed or set aside may still be there
	Failure    error  // why the last commit failed, or nil
}

// Bytes is what counts against the quota.
func (s Stats) Bytes() (total int64) {
	for _, tier := range s.Tiers[:Losses] {
		total += tier.Bytes
	}
	return total
}

// Waiting is the number of records still to be delivered.
func (s Stats) Waiting() (total int) {
	for _, tier := range s.Tiers[SetAside+1:] {
		total += tier.Records
	}
	return total
}

// Epoch is new for each new data folder.
func (o *Outbox) Epoch() string { return o.epoch }

// SetQuota takes effect with the next write.
func (o *Outbox) SetQuota(bytes int64) { o.quota.Store(bytes) }

// Stats returns the present figures, and a channel that is closed when they next change.
func (o *Outbox) Stats() (Stats, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stats, o.changed
}

// Scan visits the durable records of a tier in order, from a seq on, until visit returns false.
// A record's Body and Blob die when visit returns, and a slow visit holds up the file's growth.
func (o *Outbox) Scan(tier Tier, from uint64, visit func(Record) bool) error {
	stats, _ := o.Stats()
	return o.view(func(tx *bolt.Tx) error {
		found, whole := 0, from == 0
		err := eachRecord(tx, tier, from, func(r Record, _ int64) bool {
			more := r.Seq <= stats.LastSeq && visit(r)
			found, whole = found+1, whole && more
			return more
		})
		if err != nil || !whole {
			return err
		}
		stored, err := storedSummary(tx)
		return cmp.Or(err, stored.expect(tier, found))
	})
}

// Body returns the body of a record that is still in the outbox, or nil.
func (o *Outbox) Body(id string) (body []byte, err error) {
	err = o.view(func(tx *bolt.Tx) error {
		record, _, found, err := findRecord(tx, id)
		if found {
			body = bytes.Clone(record.Body)
		}
		return err
	})
	return body, err
}

// Marks returns what Batch.Mark has stored in a space.
func (o *Outbox) Marks(space string) (map[string]string, error) {
	marks := map[string]string{}
	return marks, o.view(func(tx *bolt.Tx) error {
		return each(tx, markPrefix+space, nil, func(e entry, _ int64) (bool, error) {
			marks[string(e.key)] = string(e.payload)
			return true, nil
		})
	})
}

func (o *Outbox) view(read func(*bolt.Tx) error) error {
	o.fileMu.RLock()
	err := o.file.read(read)
	o.fileMu.RUnlock()
	if errors.Is(err, ErrDamaged) {
		o.Write(func(*Batch) {}) // wakes the committer, which does the repair
	}
	return err
}

func (o *Outbox) close() error {
	o.mu.Lock()
	if !o.closed {
		o.closed = true
		close(o.wake)
	}
	o.mu.Unlock()
	<-o.done
	o.probe.Stop()
	return o.file.close()
}
