package buffer

import (
	"encoding/binary"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// A summary is what the file says of itself. Every transaction writes it anew. Its count of each
// tier shows up records that vanish from the tree with their checksums intact.
type summary struct {
	epoch string
	Stats // of which LastSeq, Lost and each tier's Records are stored
}

const metaBucket = "meta"

var summaryKey = []byte("summary")

func (s summary) put(tx *bolt.Tx) error {
	out := appendField(binary.AppendUvarint(nil, Format), s.epoch)
	out = binary.AppendUvarint(binary.AppendUvarint(out, s.LastSeq), s.Lost)
	for _, tier := range s.Tiers {
		out = binary.AppendUvarint(out, uint64(tier.Records))
	}
	_, err := put(tx, metaBucket, summaryKey, out)
	return err
}

func decodeSummary(payload []byte) (s summary, err error) {
	in := fields{rest: payload}
	if format := in.number(); format > Format {
		return s, laterFormat(outboxFile, int(format))
	}
	s.epoch, s.LastSeq, s.Lost = string(in.field()), in.number(), in.number()
	for tier := range s.Tiers {
		s.Tiers[tier].Records = int(in.number())
	}
	return s, in.err
}

// storedSummary is empty for a file that was never written to.
func storedSummary(tx *bolt.Tx) (summary, error) {
	const firstTransaction = 2 // bbolt makes a file with 0 and 1
	payload, err := get(tx, metaBucket, summaryKey)
	if err != nil || tx.ID() < firstTransaction {
		return summary{}, err
	}
	return decodeSummary(payload)
}

func (s summary) expect(tier Tier, found int) error {
	if stored := s.Tiers[tier].Records; found != stored {
		return fmt.Errorf("the file is %w: it has %d of its %d %s", ErrDamaged, found, stored, tier)
	}
	return nil
}

// readSummary checks every entry in the file while it adds up the figures.
func readSummary(tx *bolt.Tx) (summary, error) {
	s, err := storedSummary(tx)
	if err != nil {
		return s, err
	}
	var found [tierCount]Usage
	err = tx.ForEach(func(name []byte, _ *bolt.Bucket) error {
		bucket := string(name)
		tier, isTier := tierOf(bucket)
		return each(tx, bucket, nil, func(_ entry, room int64) (bool, error) {
			if isTier {
				found[tier].Records++
				found[tier].Bytes += room
			}
			s.Unreported = s.Unreported || bucket == ledgerBucket
			return true, nil
		})
	})
	for tier := Tier(0); tier < tierCount && err == nil; tier++ {
		err = s.expect(tier, found[tier].Records)
	}
	s.Tiers = found
	return s, err
}
