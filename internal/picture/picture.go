// Package picture turns image files into 8-bit BGR Mats and back. It never returns half a
// picture: a file that is cut short, or that its decoder finds damaged, is an error.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// The limits lie above the largest area and line-scan sensors.
const (
	MaxBytes  = 512 << 20
	MaxPixels = 160_000_000
)

// ErrIncomplete marks a file that is empty or cut short, as one is while it is still being written.
var ErrIncomplete = errors.New("the image is cut short")

var errTooManyBytes = fmt.Errorf("the file is larger than the limit of %d MB for an image", MaxBytes>>20)

// format knows one kind of file.
type format struct {
	signatures []string
	extensions []string
	// decode checks that the file is whole and within the limits before it spends memory on pixels.
	decode func(data []byte, into *gocv.Mat) error
}

var formats = []format{
	{[]string{"\xff\xd8"}, []string{".jpg", ".jpeg", ".jpe", ".jfif"}, decodeJPEG},
	{[]string{pngSignature}, []string{".png"}, decodePNG},
	{[]string{"BM"}, []string{".bmp"}, decodeBMP},
	{[]string{"II*\x00", "MM\x00*"}, []string{".tif", ".tiff"}, decodeTIFF},
	{[]string{"RIFF"}, []string{".webp"}, decodeWebP},
	{[]string{"P5", "P6"}, []string{".pgm", ".ppm", ".pnm"}, decodePNM},
}

// IsImageName goes by the extension, in any letter case.
func IsImageName(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return slices.ContainsFunc(formats, func(f format) bool { return slices.Contains(f.extensions, extension) })
}

// Load reads and decodes a file. Its errors name the file.
func Load(path string) (gocv.Mat, error) {
	data, err := ReadFile(path)
	if err != nil {
		return gocv.Mat{}, err
	}
	img, err := Decode(data)
	if err != nil {
		return gocv.Mat{}, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil
}

// ReadFile returns a file's bytes for Decode, and refuses one beyond MaxBytes without reading it.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, core.Invalidf("%s is not an ordinary file", path)
	case info.Size() > MaxBytes:
		return nil, core.Invalidf("%s: %w", path, errTooManyBytes)
	}
	return os.ReadFile(path)
}

// Decode returns the picture upright, as 8-bit BGR, with any alpha channel dropped.
// The caller closes the Mat; with an error, which is always a core.ErrInvalid, there is none to close.
func Decode(data []byte) (gocv.Mat, error) {
	kind, err := recognise(data)
	if err != nil {
		return gocv.Mat{}, core.Invalid(err)
	}
	img := gocv.NewMat()
	if err := kind.decode(data, &img); err != nil {
		img.Close()
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			err = ErrIncomplete
		}
		return gocv.Mat{}, core.Invalid(err)
	}
	return img, nil
}

func recognise(data []byte) (format, error) {
	if len(data) > MaxBytes {
		return format{}, errTooManyBytes
	}
	for _, f := range formats {
		for _, signature := range f.signatures {
			if bytes.HasPrefix(data, []byte(signature)) {
				return f, nil
			}
			if bytes.HasPrefix([]byte(signature), data) {
				return format{}, ErrIncomplete
			}
		}
	}
	// Windows shares give a file its full length first, and fill it in afterwards.
	if len(bytes.TrimLeft(data, "\x00")) == 0 {
		return format{}, ErrIncomplete
	}
	return format{}, errors.New("not an image that can be read: save it as JPEG, PNG, BMP, TIFF, WebP, PGM or PPM")
}

func checkSize(width, height int64) error {
	if width <= 0 || height <= 0 {
		return damaged(fmt.Sprintf("it claims %d x %d pixels", width, height))
	}
	if width > MaxPixels/height {
		return fmt.Errorf("%d x %d pixels are more than the limit of %d megapixels", width, height, MaxPixels/1_000_000)
	}
	return nil
}

func damaged(how string) error { return fmt.Errorf("the image is damaged: %s", how) }
