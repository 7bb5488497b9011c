package stream

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"os"
)

// container is what a file's own structure says about its end, which OpenCV does not tell.
type container int

const (
	unsure   container = iota
	complete           // it is as long as it says, or says nothing and so cannot be found wanting
	counted            // its header counts the frames exactly
)

// examineContainer goes by the bytes: recorders call an MPEG program stream ".mp4".
func examineContainer(path string) container {
	file, err := os.Open(path)
	if err != nil {
		return unsure
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return unsure
	}
	read := func(at int64) []byte {
		data := make([]byte, 512)
		_, _ = file.ReadAt(data, at) // what lies outside the file reads as zeros
		return data
	}
	head, end := read(0), int64(0)
	starts := func(at int, magic string) bool { return bytes.HasPrefix(head[at:], []byte(magic)) }
	switch {
	case starts(4, "ftyp"):
		return counted
	case starts(0, "G") && starts(188, "G"), starts(4, "G") && starts(196, "G"), starts(0, "\x00\x00\x01\xba"): // MPEG-TS, M2TS, MPEG-PS
		return complete
	case starts(0, "\x1a\x45\xdf\xa3"): // Matroska: a header, and then one segment
		end = elementLength(head)
		end += elementLength(read(end))
	case starts(0, "RIFF"): // AVI: one chunk for each gigabyte
		for chunk := head; bytes.HasPrefix(chunk, []byte("RIFF")); chunk = read(end) {
			end += 8 + int64(binary.LittleEndian.Uint32(chunk[4:]))
		}
		if end > info.Size() {
			return counted
		}
	}
	// A copy that was given its full size first, and then broken off, ends in zeros.
	if end == info.Size() && len(bytes.Trim(read(end-512), "\x00")) > 0 {
		return complete
	}
	return unsure
}

// elementLength is that of a Matroska element with an id of four bytes.
func elementLength(element []byte) int64 {
	width := min(bits.LeadingZeros8(element[4])+1, 8)
	size := binary.BigEndian.Uint64(element[4:]) << width >> (64 - 7*width)
	return int64(4+width) + int64(size)
}
