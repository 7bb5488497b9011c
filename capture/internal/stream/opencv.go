package stream

import (
	"errors"
	"image"
	"os"
	"runtime"
	"time"

	"gocv.io/x/gocv"
)

// Properties that GoCV has no name for.
const (
	propertyFrameType gocv.VideoCaptureProperties = 69
	propertyThreads   gocv.VideoCaptureProperties = 70
	propertyIsKey     gocv.VideoCaptureProperties = 67
)

// ffmpeg is OpenCV's FFmpeg back end, which converts a frame to colour only when asked.
type ffmpeg struct{ *gocv.VideoCapture }

// openFFmpeg passes options as "key;value|key;value", and params as pairs of property and value.
func openFFmpeg(input, options string, params ...gocv.VideoCaptureProperties) (ffmpeg, bool) {
	// Whatever a file holds, such as a playlist, it cannot make FFmpeg call out.
	os.Setenv("OPENCV_FFMPEG_CAPTURE_OPTIONS", "protocol_whitelist;file,pipe|"+options)
	capture, err := gocv.VideoCaptureFileWithAPIParams(input, gocv.VideoCaptureFFmpeg, params)
	if err != nil {
		capture.Close()
	}
	return ffmpeg{capture}, err == nil
}

// threadsFor prefers one thread, which costs the least and holds no frame back, where it can keep up.
func threadsFor(size image.Point) gocv.VideoCaptureProperties {
	if size.X*size.Y <= 2560*1440 {
		return 1
	}
	return gocv.VideoCaptureProperties(min(4, runtime.NumCPU()))
}

// advance decodes one frame. GoCV's Grab drops the result, but the frame count shows it.
func (f ffmpeg) advance() bool {
	before := f.Get(gocv.VideoCapturePosFrames)
	return f.Grab(1) == nil && f.Get(gocv.VideoCapturePosFrames) > before
}

// position is the latest frame's time stamp. OpenCV gets the first frame's wrong.
func (f ffmpeg) position() time.Duration {
	if f.Get(gocv.VideoCapturePosFrames) <= 1 {
		return 0
	}
	return time.Duration(f.Get(gocv.VideoCapturePosMsec) * float64(time.Millisecond)).Round(time.Microsecond)
}

func (f ffmpeg) isIntra() bool { return f.Get(propertyFrameType) == 'I' }

func (f ffmpeg) size() image.Point {
	return image.Pt(int(f.Get(gocv.VideoCaptureFrameWidth)), int(f.Get(gocv.VideoCaptureFrameHeight)))
}

func (f ffmpeg) picture(into *gocv.Mat) error {
	if !f.Retrieve(into) {
		return errors.New("a decoded frame could not be converted to colour")
	}
	return nil
}
