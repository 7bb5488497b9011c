package buffer

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// salvage rebuilds the outbox from every entry in the file whose checksum holds, and writes up each
// other seq up to lastSeq as possibly lost. Freed pages give back some records that were delivered
// already; sending those again is harmless. exact says that no seq above lastSeq was ever stored.
func (o *Outbox) salvage(problem error, lastSeq uint64, exact bool) (summary, error) {
	data, release, err := mapFile(o.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return summary{}, err
	}
	defer release()
	var found remains
	_ = guard(func() error { found.scan(data); return nil }) // an unreadable sector ends the scan
	if found.later != nil {
		return summary{}, found.later
	}
	if o.epoch == "" && found.epoch != "" { // the identity is lost too, and with it the lease
		lastSeq = found.LastSeq + leaseStep
	}
	found.epoch = cmp.Or(o.epoch, found.epoch, newToken())
	if exact {
		maps.DeleteFunc(found.records, func(seq uint64, _ Record) bool { return seq > lastSeq })
	}

	rebuilt := o.path() + ".new"
	var stats summary
	err = o.folder.withRoom(func() error {
		_ = os.Remove(rebuilt)
		stats, err = found.rebuild(rebuilt, lastSeq)
		return err
	})
	if err == nil {
		err = o.replaceFile(rebuilt)
	}
	if err != nil {
		_ = os.Remove(rebuilt)
		return summary{}, err
	}
	o.log.Error("the outbox was damaged and has been rebuilt; a loss record tells the centre",
		"cause", problem, "records_saved", stats.Waiting(), "set_aside", o.path()+".damaged")
	return stats, nil
}

// remains are the entries found in a damaged file. They point into its bytes.
type remains struct {
	records map[uint64]Record
	marks   map[mark]entry // by space and key
	summary                // the latest, whose counts no longer hold
	later   error          // set if it is of a later format
}

func (r *remains) scan(data []byte) {
	r.records, r.marks = map[uint64]Record{}, map[mark]entry{}
	var latest uint64
	for at := bytes.Index(data, entryMagic); at >= 0; at = bytes.Index(data, entryMagic) {
		e, size, err := decodeEntry(data[at:])
		if err != nil {
			data = data[at+1:]
			continue
		}
		data = data[at+size:]
		if tier, isTier := tierOf(e.bucket); isTier {
			if record, err := decodeRecord(tier, e); err == nil {
				r.records[record.Seq] = record
			}
		} else if space, isMark := strings.CutPrefix(e.bucket, markPrefix); isMark {
			if place := (mark{space: space, key: string(e.key)}); e.serial >= r.marks[place].serial {
				r.marks[place] = e
			}
		} else if e.bucket == metaBucket {
			if s, err := decodeSummary(e.payload); err == nil && e.serial >= latest {
				r.summary, latest = s, e.serial
			} else if err != nil && !errors.Is(err, ErrDamaged) {
				r.later = err
			}
		}
	}
}

func (r *remains) rebuild(path string, lastSeq uint64) (summary, error) {
	f, err := openFile(path)
	if err != nil {
		return summary{}, err
	}
	defer f.close()
	c := change{summary: summary{r.epoch, Stats{Lost: r.Lost}}}
	write := func(apply func() error) error {
		return f.update(func(tx *bolt.Tx) error { c.tx = tx; return apply() })
	}
	cause := Cause{Damaged, "the outbox was damaged; of these seqs, any that the centre does not have are lost or were never used"}
	skipTo := func(seq uint64) error {
		gap := Range{c.LastSeq + 1, seq - 1}
		if c.LastSeq = seq - 1; gap[0] > gap[1] {
			return nil
		}
		return c.loseRange(cause, gap)
	}

	const perTransaction = 16 << 20 // bounds the memory that a rebuild takes
	for seqs := slices.Sorted(maps.Keys(r.records)); len(seqs) > 0 && err == nil; {
		err = write(func() (err error) {
			for limit := c.Bytes() + perTransaction; len(seqs) > 0 && c.Bytes() < limit && err == nil; seqs = seqs[1:] {
				err = cmp.Or(skipTo(seqs[0]), c.add(r.records[seqs[0]]))
				c.LastSeq = seqs[0]
			}
			return err
		})
	}
	if err != nil {
		return summary{}, err
	}
	err = write(func() error {
		err := skipTo(max(lastSeq, c.LastSeq) + 1)
		for place, e := range r.marks {
			place.value = string(e.payload)
			err = cmp.Or(err, c.mark(place))
		}
		return cmp.Or(err, c.put(c.tx))
	})
	return c.summary, err
}
