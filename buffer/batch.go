package buffer

import "errors"

// markPrefix starts the bucket name of each space of marks.
const markPrefix = "marks/"

// Batch gathers changes that are stored together or not at all.
type Batch struct {
	outbox  *Outbox
	added   []Record
	marks   []mark
	removed []string
	refused []refusal
}

type mark struct {
	space, key, value string
	remove            bool
}

type refusal struct{ id, reason string }

// Add gives a record its stamp, from which body makes its bytes. The outbox keeps those and blob,
// so the caller must leave both unchanged.
func (b *Batch) Add(tier Tier, tag Tag, blob []byte, body func(Stamp) []byte) Stamp {
	b.outbox.lastSeq++
	stamp := b.outbox.stamp(b.outbox.lastSeq)
	b.added = append(b.added, Record{stamp.ID, stamp.Seq, tier, tag, body(stamp), blob})
	return stamp
}

func (o *Outbox) stamp(seq uint64) Stamp { return Stamp{formatID(o.token, seq), o.epoch, seq} }

// Mark stores a small value beside the records, such as the name of the file that they are about.
// Marks are outside the quota, and stay until Unmark.
func (b *Batch) Mark(space, key, value string) {
	b.marks = append(b.marks, mark{space: space, key: key, value: value})
}

// Unmark removes a mark.
func (b *Batch) Unmark(space, key string) {
	b.marks = append(b.marks, mark{space: space, key: key, remove: true})
}

// Remove takes out records that the centre has stored. Unknown ids are ignored.
func (b *Batch) Remove(ids ...string) { b.removed = append(b.removed, ids...) }

// SetAside stops the sending of a record that the centre can never store, and counts it as lost.
func (b *Batch) SetAside(id, reason string) { b.refused = append(b.refused, refusal{id, reason}) }

// A group is the batches of one transaction.
type group struct {
	Batch
	report   func(Stamp, Loss) []byte // set by ReportLosses
	reported bool                     // added holds loss records for the whole ledger
	done     chan struct{}
	err      error
}

// Receipt tells how a write ended.
type Receipt struct{ group *group }

// Wait returns nil once the write is synced to the disk.
func (r Receipt) Wait() error {
	<-r.group.done
	return r.group.err
}

var errClosed = errors.New("the outbox is closed")

// Write runs fill and returns without waiting for the disk. Other writes wait while fill runs,
// which keeps the seqs in order; it must be quick, and must not call the outbox.
func (o *Outbox) Write(fill func(*Batch)) Receipt {
	return o.enqueue(func(g *group) { fill(&g.Batch) })
}

func (o *Outbox) enqueue(fill func(*group)) Receipt {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queue == nil {
		o.queue = &group{outbox: o, done: make(chan struct{})}
	}
	g := o.queue
	fill(g)
	if o.closed {
		g = &group{done: make(chan struct{}), err: errClosed}
		close(g.done)
		return Receipt{g}
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return Receipt{g}
}
