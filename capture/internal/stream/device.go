package stream

import (
	"fmt"
	"os"
	"time"

	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"
)

// device reads a V4L2 camera. It converts every frame, since only that shows a failed read there.
type device struct {
	path    string
	capture *gocv.VideoCapture
	frame   gocv.Mat
	next    int
	start   time.Time
}

func openDevice(config Config) (Source, error) {
	// OpenCV does not say why it cannot open a device.
	if err := unix.Access(config.Source, unix.R_OK|unix.W_OK); os.IsPermission(err) {
		return nil, fmt.Errorf("%s: %w: add the station's user to the group video", config.Source, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w: plug the camera in, and name it by its path under /dev/v4l/by-id", config.Source, err)
	}
	capture, err := gocv.VideoCaptureFileWithAPI(config.Source, gocv.VideoCaptureV4L2)
	if err != nil {
		return nil, fmt.Errorf("%s is not a V4L2 camera, or another program is using it", config.Source)
	}
	// OpenCV would settle for 640x480. The driver picks the nearest that it has.
	capture.Set(gocv.VideoCaptureFOURCC, capture.ToCodec("MJPG"))
	capture.Set(gocv.VideoCaptureFrameWidth, 1920)
	capture.Set(gocv.VideoCaptureFrameHeight, 1080)
	return &device{config.Source, capture, gocv.NewMat(), config.First, time.Now()}, nil
}

func (d *device) Next(Demand) (Shot, error) {
	if !d.capture.Read(&d.frame) || d.frame.Empty() {
		return Shot{}, fmt.Errorf("%s stopped giving frames: check its cable", d.path)
	}
	// The driver stamps each buffer by the monotonic clock, which shows how long it lay in the queue.
	captured := time.Now()
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) == nil {
		age := time.Duration(now.Nano()) - time.Duration(d.capture.Get(gocv.VideoCapturePosMsec)*float64(time.Millisecond))
		if age > 0 && age < 10*time.Second {
			captured = captured.Add(-age)
		}
	}
	d.next++
	return Shot{Number: d.next - 1, At: captured.Sub(d.start), Captured: captured, Decoded: true}, nil
}

func (d *device) Picture(into *gocv.Mat) error { return d.frame.CopyTo(into) }
