package buffer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// An entry is one value of the outbox's file. It carries a checksum and its own place, so that it
// can be found and put back by scanning the bytes of a file whose tree is broken:
//
//	magic | CRC-32C of the rest | length of the rest | serial | bucket | key | payload
type entry struct {
	serial  uint64 // the transaction that wrote it: of two versions of a key, the higher is newer
	bucket  string
	key     []byte
	payload []byte
}

var (
	entryMagic = []byte{0xa7, 'n', 'd', 0x01}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

const entryHead = 12

// encode appends the parts as the payload, which spares a large one a copy.
func (e entry) encode(parts ...[]byte) []byte {
	size := entryHead + 3*binary.MaxVarintLen64 + len(e.bucket) + len(e.key)
	for _, part := range parts {
		size += len(part)
	}
	out := binary.AppendUvarint(make([]byte, entryHead, size), e.serial)
	out = appendField(appendField(out, e.bucket), e.key)
	for _, part := range parts {
		out = append(out, part...)
	}
	copy(out, entryMagic)
	binary.BigEndian.PutUint32(out[8:], uint32(len(out)-entryHead))
	binary.BigEndian.PutUint32(out[4:], crc32.Checksum(out[8:], castagnoli))
	return out
}

// decodeEntry reads the entry at the start of data. Its slices point into data.
func decodeEntry(data []byte) (e entry, size int, err error) {
	if len(data) >= entryHead && bytes.HasPrefix(data, entryMagic) {
		size = entryHead + int(binary.BigEndian.Uint32(data[8:]))
	}
	if size == 0 || size > len(data) || crc32.Checksum(data[8:size], castagnoli) != binary.BigEndian.Uint32(data[4:]) {
		return e, 0, fmt.Errorf("an entry is %w", ErrDamaged)
	}
	in := fields{rest: data[entryHead:size]}
	e = entry{serial: in.number(), bucket: string(in.field()), key: in.field()}
	e.payload = in.rest
	return e, size, in.err
}

func appendField[T string | []byte](to []byte, field T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(field))), field...)
}

// fields reads what appendField and binary.AppendUvarint wrote.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) number() uint64 {
	number, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.rest, f.err = nil, fmt.Errorf("a field is %w", ErrDamaged)
		return 0
	}
	f.rest = f.rest[size:]
	return number
}

func (f *fields) field() []byte {
	length := f.number()
	if length > uint64(len(f.rest)) {
		f.rest, f.err = nil, fmt.Errorf("a field is %w", ErrDamaged)
		return nil
	}
	field := f.rest[:length]
	f.rest = f.rest[length:]
	return field
}

// A value larger than this gets a nested bucket, and so pages of its own: bbolt rewrites a whole
// leaf for any change to it, and would copy the frames beside each new one.
const (
	ownPagesAbove = 4 << 10
	pageSize      = 4 << 10
)

var nestedKey = []byte{0}

// put stores an entry, and returns the room that it takes.
func put(tx *bolt.Tx, bucketName string, key []byte, payload ...[]byte) (int64, error) {
	bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
	if err != nil {
		return 0, err
	}
	value := entry{serial: uint64(tx.ID()), bucket: bucketName, key: key}.encode(payload...)
	if _, isRecord := tierOf(bucketName); isRecord {
		bucket.FillPercent = 1 // records only ever arrive at the end, and are never overwritten
		if len(value) > ownPagesAbove {
			if bucket, err = bucket.CreateBucket(key); err != nil {
				return 0, err
			}
			key = nestedKey
		}
	}
	return footprint(value), bucket.Put(key, value)
}

// footprint estimates the room that a value takes in the file.
func footprint(value []byte) int64 {
	const overhead = 48
	if len(value) > ownPagesAbove {
		return int64(len(value)+overhead+pageSize-1) / pageSize * pageSize
	}
	return int64(len(value) + overhead)
}

// valueAt completes what a cursor or Get found under key: nil stands for a nested bucket, or for nothing.
func valueAt(bucket *bolt.Bucket, key, value []byte) []byte {
	if value == nil {
		if nested := bucket.Bucket(key); nested != nil {
			return nested.Get(nestedKey)
		}
	}
	return value
}

// get returns the payload under key, or nil.
func get(tx *bolt.Tx, bucketName string, key []byte) ([]byte, error) {
	bucket := tx.Bucket([]byte(bucketName))
	if bucket == nil {
		return nil, nil
	}
	value := valueAt(bucket, key, bucket.Get(key))
	if value == nil {
		return nil, nil
	}
	e, _, err := decodeEntry(value)
	return e.payload, err
}

// each visits a bucket's entries from a key on, until visit returns false. visit must not change the bucket.
func each(tx *bolt.Tx, bucketName string, from []byte, visit func(e entry, room int64) (bool, error)) error {
	bucket := tx.Bucket([]byte(bucketName))
	if bucket == nil {
		return nil
	}
	cursor := bucket.Cursor()
	for key, value := cursor.Seek(from); key != nil; key, value = cursor.Next() {
		value = valueAt(bucket, key, value)
		e, _, err := decodeEntry(value)
		if err == nil && (e.bucket != bucketName || !bytes.Equal(e.key, key)) {
			err = fmt.Errorf("a key is %w", ErrDamaged)
		}
		if err != nil {
			return err
		}
		if more, err := visit(e, footprint(value)); err != nil || !more {
			return err
		}
	}
	return nil
}

func seqKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }
