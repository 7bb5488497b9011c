package picture

// #cgo pkg-config: libturbojpeg
// #include <turbojpeg.h>
import "C"

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"gocv.io/x/gocv"
)

// decodeJPEG calls the library that OpenCV uses, but directly: OpenCV prints its warnings about
// lost data to standard error, and returns the picture with grey in place of what was lost.
func decodeJPEG(data []byte, into *gocv.Mat) error {
	file, err := walkJPEG(data)
	if err != nil {
		return err
	}
	decoder := C.tjInitDecompress()
	if decoder == nil {
		return errors.New("no memory for a JPEG decoder")
	}
	defer C.tjDestroy(decoder)
	check := func(status C.int) error {
		message := C.GoString(C.tjGetErrorStr2(decoder))
		if status == 0 || C.tjGetErrorCode(decoder) == C.TJERR_WARNING && file.harmless(message) {
			return nil
		}
		return damaged(message)
	}
	source, size := (*C.uchar)(&file.essence[0]), C.ulong(len(file.essence))
	var width, height, sampling, space C.int
	if err := check(C.tjDecompressHeader3(decoder, source, size, &width, &height, &sampling, &space)); err != nil {
		return err
	}
	if err := checkSize(int64(width), int64(height)); err != nil {
		return err
	}
	if space == C.TJCS_CMYK || space == C.TJCS_YCCK {
		return errors.New("the JPEG is CMYK: save it as RGB or grey")
	}
	into.Close()
	*into = gocv.NewMatWithSize(int(height), int(width), gocv.MatTypeCV8UC3)
	pixels, err := into.DataPtrUint8()
	if err != nil {
		return err
	}
	const flags = C.TJFLAG_ACCURATEDCT | C.TJFLAG_LIMITSCANS
	if err := check(C.tjDecompress2(decoder, source, size, (*C.uchar)(&pixels[0]), width, 0, height, C.TJPF_BGR, flags)); err != nil {
		return err
	}
	return turnUpright(into, file.orientation)
}

type jpegFile struct {
	// essence is the file without the stray bytes and descriptive segments that draw warnings.
	// The decoder reports only its first warning, and a trivial one would hide a grave one.
	essence     []byte
	orientation uint32
	// padding counts the zero bytes before the end marker, with which some cameras fill a block.
	padding int
}

// The JPEG markers that matter here.
const (
	firstRestart, lastRestart = 0xd0, 0xd7
	endOfImage, startOfScan   = 0xd9, 0xda
	jfifSegment, exifSegment  = 0xe0, 0xe1
	adobeSegment              = 0xee
)

// walkJPEG follows the segments to the end marker. A search for that marker would stop at a thumbnail's.
func walkJPEG(data []byte) (jpegFile, error) {
	file := jpegFile{essence: append(make([]byte, 0, len(data)), data[:2]...)}
	for at, inScan := 2, false; ; {
		next := nextMarker(data, at)
		if next < 0 {
			return file, ErrIncomplete
		}
		if inScan {
			file.essence = append(file.essence, data[at:next]...)
			file.padding = next - at - len(bytes.TrimRight(data[at:next], "\x00"))
		}
		marker := data[next+1]
		if marker == endOfImage {
			file.essence = append(file.essence, 0xff, endOfImage)
			return file, nil
		}
		if next+4 > len(data) {
			return file, ErrIncomplete
		}
		at, inScan = next+2+max(2, int(binary.BigEndian.Uint16(data[next+2:]))), marker == startOfScan
		if at > len(data) {
			return file, ErrIncomplete
		}
		if exif, is := bytes.CutPrefix(data[next+4:at], []byte("Exif\x00\x00")); is && marker == exifSegment {
			if tags, err := readTags(exif); err == nil {
				file.orientation = tags.first(tagOrientation)
			}
		}
		if marker <= jfifSegment || marker == adobeSegment {
			file.essence = append(file.essence, data[next:at]...)
		}
	}
}

// nextMarker finds a marker that starts a segment or ends the image, or returns -1.
func nextMarker(data []byte, at int) int {
	for {
		skip := bytes.IndexByte(data[at:], 0xff)
		if at += skip + 1; skip < 0 || at == len(data) {
			return -1
		}
		if code := data[at]; code != 0 && code != 0xff && (code < firstRestart || code > lastRestart) {
			return at - 1
		}
	}
}

// harmless tells the warnings that sound cameras cause from those that mean lost pixels.
func (f jpegFile) harmless(warning string) bool {
	var stray int
	if _, err := fmt.Sscanf(warning, "Corrupt JPEG data: %d extraneous bytes", &stray); err == nil {
		const slack = 8 // webcams leave a few bytes after each run of blocks
		return stray <= f.padding+slack
	}
	return strings.Contains(warning, "unknown JFIF revision") || strings.Contains(warning, "Invalid SOS parameters")
}

// turnUpright undoes an EXIF orientation. From 5 on, rows and columns are swapped.
func turnUpright(img *gocv.Mat, orientation uint32) error {
	if orientation >= 5 && orientation <= 8 {
		if err := gocv.Transpose(*img, img); err != nil {
			return err
		}
	}
	const topToBottom, leftToRight, both = 0, 1, -1
	switch orientation {
	case 2, 6:
		return gocv.Flip(*img, img, leftToRight)
	case 3, 7:
		return gocv.Flip(*img, img, both)
	case 4, 8:
		return gocv.Flip(*img, img, topToBottom)
	}
	return nil
}
