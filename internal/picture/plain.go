package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"

	"gocv.io/x/gocv"
	"golang.org/x/image/webp"
)

// The formats in this file state their length in their header.

func decodeBMP(data []byte, into *gocv.Mat) error {
	var header struct {
		_             [10]byte
		Start, _      uint32
		Width, Height int32
		_, Bits       uint16
		Compression   uint32
		Length        uint32 // of the pixels; may be 0 where they are not compressed
	}
	if err := binary.Read(bytes.NewReader(data), binary.LittleEndian, &header); err != nil {
		return err
	}
	// A negative height means that the top row comes first.
	width, height := int64(header.Width), max(int64(header.Height), -int64(header.Height))
	if err := checkSize(width, height); err != nil {
		return err
	}
	length := (width*int64(header.Bits) + 31) / 32 * 4 * height
	if runLengthCoded := header.Compression == 1 || header.Compression == 2; runLengthCoded {
		length = int64(header.Length)
	}
	if int64(header.Start)+length > int64(len(data)) {
		return ErrIncomplete
	}
	return decodeChecked(data, width, height, into)
}

func decodeWebP(data []byte, into *gocv.Mat) error {
	if len(data) < 8 || int(binary.LittleEndian.Uint32(data[4:]))+8 > len(data) {
		return ErrIncomplete
	}
	header, err := webp.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return damaged(err.Error())
	}
	return decodeChecked(data, int64(header.Width), int64(header.Height), into)
}

var pnmHeader = regexp.MustCompile(`^P[56](?:\s|#.*\n)+(\d+)(?:\s|#.*\n)+(\d+)(?:\s|#.*\n)+(\d+)\s`)

func decodePNM(data []byte, into *gocv.Mat) error {
	const longestHeader = 4096
	header := pnmHeader.FindSubmatch(data[:min(len(data), longestHeader)])
	if header == nil && len(data) < longestHeader {
		return ErrIncomplete
	}
	var width, height, white int64
	if header == nil {
		return damaged("it has no PGM or PPM header")
	}
	if _, err := fmt.Sscanf(string(bytes.Join(header[1:], []byte(" "))), "%d %d %d", &width, &height, &white); err != nil {
		return damaged(err.Error())
	}
	if err := checkSize(width, height); err != nil {
		return err
	}
	length := width * height
	if data[1] == '6' {
		length *= 3
	}
	if white > 255 {
		length *= 2
	}
	if int64(len(header[0]))+length > int64(len(data)) {
		return ErrIncomplete
	}
	return decodeChecked(data, width, height, into)
}
