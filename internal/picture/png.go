package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image/png"

	"gocv.io/x/gocv"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

// decodePNG hands on only the chunks that decide the pixels, and checks those first, because
// libpng writes its complaints (mostly about colour profiles) to standard error.
func decodePNG(data []byte, into *gocv.Mat) error {
	const framing = 12 // a chunk's length, name and checksum
	essence := append(make([]byte, 0, len(data)), pngSignature...)
	for rest, name := data[len(pngSignature):], ""; name != "IEND"; {
		if len(rest) < framing || int(binary.BigEndian.Uint32(rest)) > len(rest)-framing {
			return ErrIncomplete
		}
		end := framing + int(binary.BigEndian.Uint32(rest))
		chunk := rest[:end]
		name, rest = string(chunk[4:8]), rest[end:]
		switch name {
		case "IHDR", "PLTE", "IDAT", "eXIf", "IEND":
			if crc32.ChecksumIEEE(chunk[4:end-4]) != binary.BigEndian.Uint32(chunk[end-4:]) {
				if len(bytes.TrimLeft(rest, "\x00")) == 0 {
					return ErrIncomplete
				}
				return damaged("a checksum is wrong")
			}
			essence = append(essence, chunk...)
		}
	}
	header, err := png.DecodeConfig(bytes.NewReader(essence))
	if err != nil {
		return damaged(err.Error())
	}
	return decodeChecked(essence, int64(header.Width), int64(header.Height), into)
}
