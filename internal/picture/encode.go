package picture

import (
	"bytes"
	"errors"

	"gocv.io/x/gocv"
)

// EncodeJPEG uses quality 95. Even that can move a score, so reference images are kept as PNG.
func EncodeJPEG(img gocv.Mat) ([]byte, error) {
	return encode(img, gocv.JPEGFileExt, gocv.IMWriteJpegQuality, 95)
}

// EncodePNG is lossless, and favours speed over size.
func EncodePNG(img gocv.Mat) ([]byte, error) {
	return encode(img, gocv.PNGFileExt, gocv.IMWritePngCompression, 1)
}

func encode(img gocv.Mat, kind gocv.FileExt, settings ...int) ([]byte, error) {
	if img.Closed() || img.Empty() {
		return nil, errors.New("there is no picture to encode")
	}
	native, err := gocv.IMEncodeWithParams(kind, img, settings)
	if err != nil {
		native.Close()
		return nil, err
	}
	defer native.Close()
	if native.Len() == 0 {
		return nil, errors.New("the picture is too large for a " + string(kind) + " file")
	}
	return bytes.Clone(native.GetBytes()), nil
}
