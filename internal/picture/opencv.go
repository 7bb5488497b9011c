package picture

// #cgo pkg-config: opencv4
// #cgo CXXFLAGS: -O2
// void andon_catch_opencv_log();
// int andon_opencv_logged_error();
import "C"

import (
	"errors"
	"fmt"
	"runtime"

	"gocv.io/x/gocv"
)

func init() { C.andon_catch_opencv_log() }

// decodeChecked decodes a file that is known to be whole, and whose header gave this size.
func decodeChecked(data []byte, width, height int64, into *gocv.Mat) error {
	if err := checkSize(width, height); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	C.andon_opencv_logged_error() // forget those of earlier work on this thread
	// IMDecode would report through GoCV's last exception, which all goroutines share.
	// These flags keep 16 bits and, unlike IMReadUnchanged, still apply the EXIF rotation.
	err := gocv.IMDecodeIntoMat(data, gocv.IMReadColor|gocv.IMReadAnyDepth, into)
	if C.andon_opencv_logged_error() != 0 || err != nil || into.Empty() {
		return damaged("its pixels cannot be decoded")
	}
	switch into.Type() {
	case gocv.MatTypeCV8UC3:
		return nil
	case gocv.MatTypeCV16UC3:
		return narrow(into)
	}
	return errors.New("the image holds signed or floating-point values: save it with 8 or 16 bits a channel")
}

// narrow keeps the top 8 of the bits that a 16-bit picture uses. Cameras put 12-bit data in such
// files without saying so; taken as 16 bits it would be nearly black.
func narrow(img *gocv.Mat) error {
	levels := img.Reshape(1, 0)
	_, peak, _, _ := gocv.MinMaxLoc(levels)
	levels.Close()
	step := float32(256)
	switch {
	case peak > 0 && peak < 1<<10:
		return fmt.Errorf("the 16-bit image's brightest value is only %.0f, so it may hold 8, 10 or 12 bits: "+
			"have the camera save 8 bits, or fill all 16", peak)
	case peak < 1<<12:
		step = 16
	}
	// The offset turns the conversion's rounding into the dropping of low bits.
	return img.ConvertToWithParams(img, gocv.MatTypeCV8UC3, 1/step, 0.5/step-0.5)
}
