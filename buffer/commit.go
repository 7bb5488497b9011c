package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"andon/internal/watchdog"
)

// commitLoop is the only writer of the file.
func (o *Outbox) commitLoop() {
	defer close(o.done)
	for range o.wake {
		o.commitNext()
		// On an idle line no other write would find out that the disk works again.
		if stats, _ := o.Stats(); stats.Failure != nil || stats.DiskFull {
			o.probe.Reset(probeAfter)
		}
	}
}

const probeAfter = time.Second

func (o *Outbox) commitNext() {
	defer watchdog.Watch("writing to the outbox")()
	g := o.takeGroup()
	if g == nil {
		return
	}
	if o.file.damaged.Load() {
		o.repair()
	}
	if g.err = o.commit(g); errors.Is(g.err, ErrDamaged) && o.repair() {
		g.err = o.commit(g)
	}
	o.finish(g)
}

func (o *Outbox) takeGroup() *group {
	o.mu.Lock()
	reporting := o.queue != nil && o.queue.report != nil
	o.mu.Unlock()
	var losses []Loss
	if reporting {
		losses = o.readLedger() // only this goroutine changes the ledger, so this stays true
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	g := o.queue
	o.queue = nil
	for _, loss := range losses {
		g.Add(Losses, Tag{Kind: "loss"}, nil, func(stamp Stamp) []byte { return g.report(stamp, loss) })
		g.reported = true
	}
	return g
}

// commit stores a group. On a full disk it gives up first the group's frames, then its records,
// so that its removals, which make room, still happen.
func (o *Outbox) commit(g *group) error {
	var incoming int64
	for _, record := range g.added {
		incoming += int64(len(record.Body) + len(record.Blob) + 128)
	}
	if len(g.added) > 0 {
		o.renewLease(g.added[len(g.added)-1].Seq)
	}
	// A frame that cannot fit must not push everything else out first.
	fit := space{quota: o.quota.Load()}
	fit.largest = fit.quota / 2
	if fit.room, fit.full = o.file.makeRoom(o.folder, incoming); fit.full {
		fit.largest = min(fit.largest, max(fit.room+reserve/2, 0))
	}
	try := func(g *group) error {
		return o.folder.withRoom(func() error { return o.transact(g, fit) })
	}
	err := try(g)
	if isFull(err) {
		fit.full, fit.largest = true, 0
		err = try(g)
	}
	if isFull(err) && len(g.removed)+len(g.refused) > 0 {
		_ = try(&group{removed: g.removed, refused: g.refused})
	}
	return err
}

// space is what a transaction has to fit into, in bytes.
type space struct {
	quota   int64
	full    bool  // the disk is full, and so ...
	room    int64 // ... the outbox may grow by only this much
	largest int64 // a larger frame is dropped at once
}

func (s space) cause() Cause {
	if s.full {
		return Cause{Reason: DiskFull}
	}
	return Cause{Reason: OverQuota}
}

func (o *Outbox) finish(g *group) {
	if g.err != nil {
		g.err = fmt.Errorf("writing to the outbox: %w", g.err)
		o.unstored.add(g.added)
	}
	o.mu.Lock()
	if g.err != nil && o.stats.Failure == nil {
		o.log.Error("records cannot be stored", "cause", g.err)
	}
	o.stats.Failure, o.stats.DiskFull = g.err, o.stats.DiskFull || isFull(g.err)
	if g.err != nil && len(g.removed)+len(g.refused) > 0 {
		o.stats.MissedAcks++
	}
	close(o.changed)
	o.changed = make(chan struct{})
	o.mu.Unlock()
	g.Batch = Batch{} // a receipt may be kept for long, and must not hold the frames
	close(g.done)
}

// A change is one transaction with the figures that it will leave.
type change struct {
	tx *bolt.Tx
	summary
}

func (o *Outbox) transact(g *group, fit space) error {
	before, _ := o.Stats()
	c := change{summary: summary{o.epoch, before}}
	c.DiskFull = fit.full
	err := o.file.update(func(tx *bolt.Tx) error {
		c.tx = tx
		if err := c.apply(g, fit, o.unstored); err != nil {
			return err
		}
		if _, err := c.shed(c.Bytes()-fit.quota, Labels, Cause{Reason: OverQuota}); err != nil {
			return err
		}
		if fit.full && len(g.added) > 0 {
			// A label is never shed for the disk: the person can be told that theirs was not stored.
			short, err := c.shed(c.Bytes()-before.Bytes()-fit.room, Records, fit.cause())
			if err != nil || short > reserve/2 {
				return cmp.Or[error](err, syscall.ENOSPC)
			}
		}
		return c.put(tx)
	})
	if err != nil {
		return err
	}
	if c.Lost > before.Lost && !before.Unreported {
		o.log.Warn("the outbox is dropping records; loss records will tell the centre which", "disk_full", fit.full)
	}
	o.unstored = unstored{}
	o.mu.Lock()
	o.stats = c.Stats
	o.mu.Unlock()
	return nil
}

func (c *change) apply(g *group, fit space, failed unstored) error {
	err := errors.Join(c.clearLedger(g.reported), c.writeUp(failed))
	for _, record := range g.added {
		c.LastSeq = max(c.LastSeq, record.Seq)
		if int64(len(record.Blob)) <= fit.largest {
			err = cmp.Or(err, c.add(record))
		} else {
			err = cmp.Or(err, c.lose(fit.cause(), record))
		}
	}
	for _, m := range g.marks {
		err = cmp.Or(err, c.mark(m))
	}
	for _, id := range g.removed {
		err = cmp.Or(err, c.removeID(id))
	}
	for _, refused := range g.refused {
		err = cmp.Or(err, c.setAside(refused))
	}
	return err
}

func (o *Outbox) renewLease(seq uint64) {
	if seq < o.lease {
		return
	}
	// If this fails, the commit after it most likely does too. Otherwise the next one tries again.
	if Save(o.folder, identityDocument, identity{o.epoch, seq + leaseStep}) == nil {
		o.lease = seq + leaseStep
	}
}
