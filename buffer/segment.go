package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
)

// A segment's data file is a run of entries. Its index has a line for each, short so that looking
// through days of them is quick:
//
//	i=ID p=PART OFFSET LENGTH
const (
	dataSuffix  = ".frames"
	indexSuffix = ".index"
)

func idNeedle(id string) []byte     { return []byte("i=" + url.QueryEscape(id) + " ") }
func partNeedle(part string) []byte { return []byte("p=" + url.QueryEscape(part) + " ") }

type segmentFiles struct {
	data, index         *os.File
	dataSize, indexSize int64
}

func createSegment(stem string) (*segmentFiles, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	data, dataErr := os.OpenFile(stem+dataSuffix, flags, 0o640)
	index, indexErr := os.OpenFile(stem+indexSuffix, flags, 0o640)
	files := &segmentFiles{data: data, index: index}
	if err := errors.Join(dataErr, indexErr); err != nil {
		files.close()
		removeSegment(stem)
		return nil, err
	}
	return files, nil
}

// append writes at known offsets, so the next one overwrites what a failed one left.
func (s *segmentFiles) append(inspection Inspection) error {
	head := appendField(appendField(nil, inspection.Part), inspection.Record)
	value := entry{key: []byte(inspection.ID)}.encode(head, inspection.Picture)
	line := fmt.Appendf(nil, "%s%s%d %d\n", idNeedle(inspection.ID), partNeedle(inspection.Part), s.dataSize, len(value))
	if _, err := s.data.WriteAt(value, s.dataSize); err != nil {
		return err
	}
	if _, err := s.index.WriteAt(line, s.indexSize); err != nil {
		return err
	}
	s.dataSize += int64(len(value))
	s.indexSize += int64(len(line))
	return nil
}

func (s *segmentFiles) size() int64 { return s.dataSize + s.indexSize }

func (s *segmentFiles) close() {
	_ = s.data.Close()
	_ = s.index.Close()
}

func removeSegment(stem string) {
	_ = os.Remove(stem + dataSuffix)
	_ = os.Remove(stem + indexSuffix)
}

// searchSegment yields the inspections whose index line holds needle, the newest first, and passes
// over what cannot be read. It returns false once yield has.
func searchSegment(stem string, needle []byte, yield func(Inspection) bool) bool {
	index, err := os.ReadFile(stem + indexSuffix)
	if err != nil || !bytes.Contains(index, needle) { // Contains is many times quicker than LastIndex
		return true
	}
	for at := bytes.LastIndex(index, needle); at >= 0; at = bytes.LastIndex(index[:at], needle) {
		line := index[bytes.LastIndexByte(index[:at], '\n')+1:]
		if inspection, err := readInspection(stem, line); err == nil && !yield(inspection) {
			return false
		}
	}
	return true
}

func readInspection(stem string, line []byte) (Inspection, error) {
	var (
		id, part       string
		offset, length int64
	)
	if _, err := fmt.Fscanln(bytes.NewReader(line), &id, &part, &offset, &length); err != nil {
		return Inspection{}, err
	}
	data, err := os.Open(stem + dataSuffix)
	if err != nil {
		return Inspection{}, err
	}
	defer data.Close()
	if info, err := data.Stat(); err != nil || length < 0 || length > info.Size() {
		return Inspection{}, ErrDamaged
	}
	value := make([]byte, length)
	if _, err := data.ReadAt(value, offset); err != nil {
		return Inspection{}, err
	}
	e, _, err := decodeEntry(value)
	if err != nil || string(idNeedle(string(e.key))) != id+" " {
		return Inspection{}, ErrDamaged
	}
	in := fields{rest: e.payload}
	inspection := Inspection{ID: string(e.key), Part: string(in.field()), Record: in.field()}
	inspection.Picture = in.rest
	return inspection, in.err
}
