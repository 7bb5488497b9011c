package picture

import (
	"encoding/binary"

	"gocv.io/x/gocv"
)

// The TIFF tags that give a picture's size and orientation, and where its pixels lie.
const (
	tagWidth, tagHeight, tagOrientation = 256, 257, 274
	tagStripOffsets, tagStripLengths    = 273, 279
	tagTileOffsets, tagTileLengths      = 324, 325
)

func decodeTIFF(data []byte, into *gocv.Mat) error {
	tags, err := readTags(data)
	if err != nil {
		return err
	}
	offsets := append(tags.numbers[tagStripOffsets], tags.numbers[tagTileOffsets]...)
	lengths := append(tags.numbers[tagStripLengths], tags.numbers[tagTileLengths]...)
	for i := range min(len(offsets), len(lengths)) {
		tags.end = max(tags.end, int(offsets[i])+int(lengths[i]))
	}
	if tags.end > len(data) {
		return ErrIncomplete
	}
	return decodeChecked(data, int64(tags.first(tagWidth)), int64(tags.first(tagHeight)), into)
}

// directory is the first list of tags in a TIFF file, or in a JPEG's EXIF segment, which has the same form.
type directory struct {
	numbers map[uint16][]uint32
	// end is where the last of the tags' values ends.
	end int
}

func (d directory) first(tag uint16) uint32 {
	if len(d.numbers[tag]) == 0 {
		return 0
	}
	return d.numbers[tag][0]
}

// valueSizes gives the bytes in a value of each TIFF type.
var valueSizes = map[uint16]int{1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8}

func readTags(data []byte) (directory, error) {
	const headerSize, entrySize = 8, 12
	d := directory{numbers: map[uint16][]uint32{}}
	if len(data) < headerSize {
		return d, ErrIncomplete
	}
	var order binary.ByteOrder = binary.LittleEndian
	if data[0] == 'M' {
		order = binary.BigEndian
	}
	// A writer fills in the directory's offset last; until then it is 0.
	start := int(order.Uint32(data[4:])) + 2
	if start < headerSize || start > len(data) {
		return d, ErrIncomplete
	}
	stop := start + entrySize*int(order.Uint16(data[start-2:]))
	if d.end = stop + 4; stop > len(data) {
		return d, ErrIncomplete
	}
	for entry := start; entry < stop; entry += entrySize {
		tag, size, count := order.Uint16(data[entry:]), valueSizes[order.Uint16(data[entry+2:])], int(order.Uint32(data[entry+4:]))
		at := entry + 8
		if size*count > 4 {
			at = int(order.Uint32(data[at:]))
		}
		d.end = max(d.end, at+size*count)
		switch tag {
		case tagWidth, tagHeight, tagOrientation, tagStripOffsets, tagStripLengths, tagTileOffsets, tagTileLengths:
			if at+size*count <= len(data) && d.numbers[tag] == nil {
				d.numbers[tag] = readNumbers(data[at:at+size*count], size, order)
			}
		}
	}
	return d, nil
}

func readNumbers(data []byte, size int, order binary.ByteOrder) (numbers []uint32) {
	for ; size == 2 && len(data) > 0; data = data[2:] {
		numbers = append(numbers, uint32(order.Uint16(data)))
	}
	for ; size == 4 && len(data) > 0; data = data[4:] {
		numbers = append(numbers, order.Uint32(data))
	}
	return numbers
}
