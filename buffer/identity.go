package buffer

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
)

// identity is kept outside the outbox's file, so that even if all of that is lost, no seq is
// given out twice within an epoch.
type identity struct {
	Epoch string `json:"epoch"`
	// Lease is no lower than any seq given out so far. It is 0 until the first record.
	Lease uint64 `json:"lease"`
}

const (
	identityDocument = "identity"
	leaseStep        = 100_000
)

// loadIdentity returns the zero identity for a folder that has none that can be read.
func (f *Folder) loadIdentity() (identity, error) {
	id, err := Load[identity](f.path, identityDocument)
	if errors.Is(err, ErrDamaged) {
		return identity{}, nil
	}
	return id, err
}

// tokenLength gives 80 random bits.
const tokenLength = 16

func newToken() string { return strings.ToLower(rand.Text()[:tokenLength]) }

// Stamp is what the outbox gives each record.
type Stamp struct {
	// ID is a token that is new each time the folder is opened, and the seq. The token keeps apart
	// the records of stations whose disks were cloned; the seq finds a record without an index.
	ID    string
	Epoch string
	Seq   uint64 // from 1, without gaps
}

func formatID(token string, seq uint64) string {
	var digits [20]byte
	return token + "-" + string(strconv.AppendUint(digits[:0], seq, 10))
}

// SeqOf returns the seq in a record's id.
func SeqOf(id string) (uint64, bool) {
	_, number, _ := strings.Cut(id, "-")
	seq, err := strconv.ParseUint(number, 10, 64)
	return seq, err == nil
}
