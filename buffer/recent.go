package buffer

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Recent keeps the latest inspections with their pictures, whatever their verdict, and forgets the
// oldest to stay in its quota. It uses plain files, since bbolt never gives space back and this is
// the first to go when the disk fills. Nothing is synced: a power cut can cost the last seconds.
type Recent struct {
	path string

	mu       sync.Mutex
	quota    int64
	segments []segment // oldest first
	writing  *segmentFiles
}

// Inspection is what Recent keeps of one inspection.
type Inspection struct {
	ID      string
	Part    string // the part's id, if it has one
	Record  []byte
	Picture []byte // may be empty
}

// A segment is a pair of files that grow together and are deleted together.
type segment struct {
	number int64 // rises from one segment to the next
	start  time.Time
	bytes  int64
}

func (r *Recent) stem(s segment) string {
	return filepath.Join(r.path, fmt.Sprintf("%012d-%d", s.number, s.start.Unix()))
}

func openRecent(path string, quota int64) (*Recent, error) {
	if err := os.MkdirAll(path, 0o750); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	r := &Recent{path: path, quota: quota}
	for _, file := range files { // sorted by name, and so by number
		numberText, startText, _ := strings.Cut(strings.TrimSuffix(file.Name(), filepath.Ext(file.Name())), "-")
		number, numberErr := strconv.ParseInt(numberText, 10, 64)
		start, startErr := strconv.ParseInt(startText, 10, 64)
		info, infoErr := file.Info()
		if errors.Join(numberErr, startErr, infoErr) != nil {
			continue
		}
		if len(r.segments) == 0 || r.segments[len(r.segments)-1].number != number {
			r.segments = append(r.segments, segment{number: number, start: time.Unix(start, 0)})
		}
		r.segments[len(r.segments)-1].bytes += info.Size()
	}
	return r, nil
}

// SetQuota takes effect with the next Put.
func (r *Recent) SetQuota(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quota = bytes
}

// Held returns the bytes in the store, and when its oldest inspection was put there.
func (r *Recent) Held() (bytes int64, since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.segments) > 0 {
		since = r.segments[0].start
	}
	return r.bytes(), since
}

func (r *Recent) bytes() (total int64) {
	for _, s := range r.segments {
		total += s.bytes
	}
	return total
}

// Put stores an inspection. A picture too large for the quota is left out.
func (r *Recent) Put(inspection Inspection) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if int64(len(inspection.Picture)) > r.quota/2 {
		inspection.Picture = nil
	}
	err := r.append(inspection)
	for isFull(err) && len(r.segments) > 1 && r.dropOldest() {
		err = r.append(inspection)
	}
	for r.bytes() > r.quota && len(r.segments) > 1 && r.dropOldest() {
	}
	return err
}

func (r *Recent) append(inspection Inspection) (err error) {
	// Small enough that dropping one costs little history, large enough that there are few.
	segmentSize := min(max(r.quota/64, 64<<10), 256<<20)
	if r.writing == nil || r.segments[len(r.segments)-1].bytes >= segmentSize {
		r.stopWriting()
		next := segment{number: 1, start: time.Now()}
		if len(r.segments) > 0 {
			next.number = r.segments[len(r.segments)-1].number + 1
		}
		if r.writing, err = createSegment(r.stem(next)); err != nil {
			return err
		}
		r.segments = append(r.segments, next)
	}
	err = r.writing.append(inspection)
	r.segments[len(r.segments)-1].bytes = r.writing.size()
	return err
}

// giveWay frees disk space for something more valuable, and reports whether there was any to free.
func (r *Recent) giveWay() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dropOldest()
}

func (r *Recent) dropOldest() bool {
	if len(r.segments) == 0 {
		return false
	}
	if len(r.segments) == 1 {
		r.stopWriting()
	}
	removeSegment(r.stem(r.segments[0]))
	r.segments = r.segments[1:]
	return true
}

func (r *Recent) stopWriting() {
	if r.writing != nil {
		r.writing.close()
		r.writing = nil
	}
}

func (r *Recent) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopWriting()
}

// ByID finds an inspection, unless it is too old or its bytes are damaged.
func (r *Recent) ByID(id string) (inspection Inspection, found bool) {
	for inspection := range r.search(idNeedle(id)) {
		return inspection, true
	}
	return inspection, false
}

// ByPart finds up to limit inspections of a part, the newest first.
func (r *Recent) ByPart(part string, limit int) (inspections []Inspection) {
	for inspection := range r.search(partNeedle(part)) {
		if inspections = append(inspections, inspection); len(inspections) == limit {
			break
		}
	}
	return inspections
}

// Newest yields all that is held, the newest first.
func (r *Recent) Newest() iter.Seq[Inspection] { return r.search([]byte("i=")) }

// search reads without the lock, so that it never holds up the line.
func (r *Recent) search(needle []byte) func(yield func(Inspection) bool) {
	r.mu.Lock()
	segments := slices.Clone(r.segments)
	r.mu.Unlock()
	return func(yield func(Inspection) bool) {
		for _, s := range slices.Backward(segments) {
			if !searchSegment(r.stem(s), needle, yield) {
				return
			}
		}
	}
}
