package buffer

import (
	"encoding/binary"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// Tier is how much a record is worth. A full outbox sheds the lowest tier first, oldest first.
type Tier int

// The tiers, lowest first.
const (
	SetAside     Tier = iota // refused by the centre, and reported as lost already
	ReviewFrames             // frames that nobody has labelled, and no estimate needs
	Passes                   // passes that were not audited
	KeptFrames               // audited, labelled and requested frames, and those of alerts
	Records                  // every other record
	Labels
	Losses // outside the quota, and never shed
	tierCount
)

// The names are also those of the buckets, and so part of the format.
var tierNames = [tierCount]string{"set_aside", "review_frames", "passes", "kept_frames", "records", "labels", "losses"}

func (t Tier) String() string { return tierNames[t] }

func tierOf(bucket string) (Tier, bool) {
	i := slices.Index(tierNames[:], bucket)
	return Tier(i), i >= 0
}

// Tag is what is still known of a record once it is shed. Losses are counted by it.
type Tag struct{ Kind, Rule, Verdict, Lot string }

func (t Tag) append(to []byte) []byte {
	return appendField(appendField(appendField(appendField(to, t.Kind), t.Rule), t.Verdict), t.Lot)
}

func readTag(in *fields) Tag {
	return Tag{string(in.field()), string(in.field()), string(in.field()), string(in.field())}
}

// Record is one message for the centre.
type Record struct {
	ID   string
	Seq  uint64
	Tier Tier
	Tag  Tag
	Body []byte
	Blob []byte // a frame's picture
}

func (r Record) put(tx *bolt.Tx) (int64, error) {
	var room [128]byte
	head := binary.AppendUvarint(r.Tag.append(appendField(room[:0], r.ID)), uint64(len(r.Body)))
	return put(tx, r.Tier.String(), seqKey(r.Seq), head, r.Body, r.Blob)
}

// decodeRecord leaves Body and Blob pointing into the entry.
func decodeRecord(tier Tier, e entry) (Record, error) {
	if len(e.key) != 8 {
		return Record{}, fmt.Errorf("a record's key is %w", ErrDamaged)
	}
	in := fields{rest: e.payload}
	record := Record{ID: string(in.field()), Seq: binary.BigEndian.Uint64(e.key), Tier: tier, Tag: readTag(&in), Body: in.field()}
	record.Blob = in.rest
	return record, in.err
}

// eachRecord visits a tier's records in order, from a seq on, until visit returns false.
func eachRecord(tx *bolt.Tx, tier Tier, from uint64, visit func(r Record, room int64) bool) error {
	return each(tx, tier.String(), seqKey(from), func(e entry, room int64) (bool, error) {
		record, err := decodeRecord(tier, e)
		return err == nil && visit(record, room), err
	})
}

// findRecord looks for an id in every tier. An id from another station has another token, and is not found.
func findRecord(tx *bolt.Tx, id string) (record Record, room int64, found bool, err error) {
	seq, ok := SeqOf(id)
	if !ok {
		return record, 0, false, nil
	}
	key := seqKey(seq)
	for _, tier := range []Tier{Passes, Records, ReviewFrames, KeptFrames, Labels, Losses, SetAside} { // the likeliest first
		bucket := tx.Bucket([]byte(tier.String()))
		if bucket == nil {
			continue
		}
		if value := valueAt(bucket, key, bucket.Get(key)); value != nil {
			e, _, err := decodeEntry(value)
			if err == nil {
				record, err = decodeRecord(tier, e)
			}
			return record, footprint(value), err == nil && record.ID == id, err
		}
	}
	return record, 0, false, nil
}

func (r Record) delete(tx *bolt.Tx) error {
	bucket, key := tx.Bucket([]byte(r.Tier.String())), seqKey(r.Seq)
	if bucket.Get(key) == nil {
		return bucket.DeleteBucket(key)
	}
	return bucket.Delete(key)
}
