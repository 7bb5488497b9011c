package buffer

import (
	"bytes"
	"cmp"
	"encoding/binary"

	bolt "go.etcd.io/bbolt"
)

// The ledger sums up what was dropped, in the transaction that drops it. Neighbouring seqs merge
// into ranges, so it stays small through an outage of any length. It becomes loss records only
// when there is a link to send them over.
const ledgerBucket = "ledger"

// Reason is why records were dropped.
type Reason string

// The reasons.
const (
	OverQuota Reason = "quota"
	DiskFull  Reason = "disk_full"
	Unstored  Reason = "write_failed"
	Refused   Reason = "refused"
	Damaged   Reason = "damaged"
)

// Cause is a reason, with any words that came with it.
type Cause struct {
	Reason Reason
	Detail string
}

// Range is the first and the last of a run of seqs.
type Range [2]uint64

// Count is how many records of one tag were dropped.
type Count struct {
	Tag
	Records uint64
}

// Loss is the content of one loss record. A large loss is split over several, whose ranges and
// counts then agree only in their sums.
type Loss struct {
	Cause
	Ranges []Range
	Counts []Count
}

const (
	// maxLossBytes keeps a loss record well inside the smallest message size that can be set.
	maxLossBytes = 12 << 10
	// maxCounts bounds the ledger where every part has a lot of its own. Past it, lots are left out.
	maxCounts = 50_000

	rangeMark, countMark = 'r', 'c'
)

func (c Cause) prefix(mark byte) []byte {
	const maxDetail = 200
	return append(appendField(appendField(nil, string(c.Reason)), c.Detail[:min(len(c.Detail), maxDetail)]), mark)
}

func (c *change) lose(cause Cause, record Record) error {
	return cmp.Or(c.loseRange(cause, Range{record.Seq, record.Seq}), c.loseCount(cause, record.Tag, 1))
}

// loseRange keys a range by its last seq, so that one Seek finds both neighbours that it may join.
func (c *change) loseRange(cause Cause, lost Range) error {
	c.Unreported = true
	prefix := cause.prefix(rangeMark)
	key := func(last uint64) []byte { return binary.BigEndian.AppendUint64(bytes.Clone(prefix), last) }
	var joined [][]byte
	err := each(c.tx, ledgerBucket, key(lost[0]-1), func(e entry, _ int64) (bool, error) {
		if !bytes.HasPrefix(e.key, prefix) {
			return false, nil
		}
		in := fields{rest: e.payload}
		first, last := in.number(), in.number()
		if first > lost[1]+1 {
			return false, in.err
		}
		lost, joined = Range{min(first, lost[0]), max(last, lost[1])}, append(joined, key(last))
		return true, in.err
	})
	for _, old := range joined {
		err = cmp.Or(err, c.tx.Bucket([]byte(ledgerBucket)).Delete(old))
	}
	if err == nil {
		_, err = put(c.tx, ledgerBucket, key(lost[1]), binary.AppendUvarint(binary.AppendUvarint(nil, lost[0]), lost[1]))
	}
	return err
}

func (c *change) loseCount(cause Cause, tag Tag, records uint64) error {
	bucket, err := c.tx.CreateBucketIfNotExists([]byte(ledgerBucket))
	if err != nil {
		return err
	}
	key := tag.append(cause.prefix(countMark))
	if bucket.Get(key) == nil {
		if counts, _ := bucket.NextSequence(); counts > maxCounts {
			tag.Lot = ""
			key = tag.append(cause.prefix(countMark))
		}
	}
	stored, err := get(c.tx, ledgerBucket, key)
	if err != nil {
		return err
	}
	before, _ := binary.Uvarint(stored)
	c.Lost += records
	_, err = put(c.tx, ledgerBucket, key, binary.AppendUvarint(nil, before+records))
	return err
}

func (c *change) clearLedger(reported bool) error {
	if !reported || c.tx.Bucket([]byte(ledgerBucket)) == nil {
		return nil
	}
	c.Unreported = false
	return c.tx.DeleteBucket([]byte(ledgerBucket))
}

// unstored is the ledger of failed commits, in memory until a commit succeeds. Their seqs follow
// one another, so one range holds them.
type unstored struct {
	seqs   Range
	counts map[Tag]uint64
}

func (u *unstored) add(records []Record) {
	for _, record := range records {
		if u.counts == nil {
			u.counts, u.seqs[0] = map[Tag]uint64{}, record.Seq
		}
		if len(u.counts) >= maxCounts {
			record.Tag.Lot = ""
		}
		u.seqs[1] = record.Seq
		u.counts[record.Tag]++
	}
}

func (c *change) writeUp(u unstored) error {
	if u.counts == nil {
		return nil
	}
	cause := Cause{Reason: Unstored}
	c.LastSeq = max(c.LastSeq, u.seqs[1])
	err := c.loseRange(cause, u.seqs)
	for tag, records := range u.counts {
		err = cmp.Or(err, c.loseCount(cause, tag, records))
	}
	return err
}

// ReportLosses turns the ledger into records of the Losses tier, whose bodies come from encode.
func (o *Outbox) ReportLosses(encode func(Stamp, Loss) []byte) Receipt {
	return o.enqueue(func(g *group) { g.report = encode })
}

// readLedger returns nothing if the ledger cannot be read; that starts a repair, which reports the damage.
func (o *Outbox) readLedger() (losses []Loss) {
	size := 0
	err := o.file.read(func(tx *bolt.Tx) error {
		return each(tx, ledgerBucket, nil, func(e entry, _ int64) (bool, error) {
			key, value := fields{rest: e.key}, fields{rest: e.payload}
			cause := Cause{Reason(key.field()), string(key.field())}
			if key.err != nil || len(key.rest) == 0 {
				return false, ErrDamaged
			}
			if len(losses) == 0 || losses[len(losses)-1].Cause != cause || size > maxLossBytes {
				losses, size = append(losses, Loss{Cause: cause}), 0
			}
			loss := &losses[len(losses)-1]
			if key.rest[0] == rangeMark {
				loss.Ranges, size = append(loss.Ranges, Range{value.number(), value.number()}), size+32
			} else {
				key.rest = key.rest[1:]
				loss.Counts, size = append(loss.Counts, Count{readTag(&key), value.number()}), size+len(e.key)+64
			}
			return true, cmp.Or(key.err, value.err)
		})
	})
	if err != nil {
		return nil
	}
	return losses
}
