package simline

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/picture"
)

var errEndless = core.Invalid(errors.New("an endless belt cannot be written to files: give it a number of parts"))

// WriteVideo encodes the whole belt as H.264, into a file whose name ends in .mp4.
// If that fails or is cancelled, no file is left.
func (b *Belt) WriteVideo(ctx context.Context, path string) (err error) {
	if b.options.Parts == 0 {
		return errEndless
	}
	// OpenCV gives no reason when it cannot create a file.
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		return core.Invalid(err)
	}
	defer func() {
		if err != nil {
			os.Remove(path)
		}
	}()
	// To FFmpeg a relative name with a colon in it is a URL.
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := b.encode(ctx, absolute); err != nil {
		return err
	}
	// Nor does it report a failed write, so read back how much arrived.
	video, _ := gocv.VideoCaptureFileWithAPI(absolute, gocv.VideoCaptureFFmpeg) // unopened, it counts no frames
	defer video.Close()
	if int(video.Get(gocv.VideoCaptureFrameCount)) != b.Frames() {
		return fmt.Errorf("not all frames reached %s: is the disk full?", path)
	}
	return nil
}

func (b *Belt) encode(ctx context.Context, path string) error {
	writer, err := gocv.VideoWriterFileWithAPI(path, gocv.VideoCaptureFFmpeg, "avc1", b.options.FPS, b.options.Width, b.options.Height, true)
	if err != nil {
		return err
	}
	defer writer.Close()
	if !writer.IsOpened() {
		return fmt.Errorf("cannot encode %d x %d pixels as H.264 into %s", b.options.Width, b.options.Height, path)
	}
	for n := range b.Frames() {
		frame := b.Frame(n)
		if err := errors.Join(writer.Write(frame), frame.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// WriteStills saves each part's Still as a PNG, in the subfolder that its label names.
func (b *Belt) WriteStills(ctx context.Context, folder string) error {
	if b.options.Parts == 0 {
		return errEndless
	}
	for _, part := range b.Truth() {
		still := b.Still(part.ID)
		data, err := picture.EncodePNG(still)
		labelled := filepath.Join(folder, string(part.Label))
		if err := errors.Join(err, still.Close(), ctx.Err(), os.MkdirAll(labelled, 0o777)); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(labelled, fmt.Sprintf("part-%06d.png", part.ID)), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// WriteTruth writes Truth as CSV, with a header.
func (b *Belt) WriteTruth(to io.Writer) error {
	rows := [][]string{{"part", "frame", "last_frame", "label", "defect", "severity"}}
	for _, p := range b.Truth() {
		rows = append(rows, []string{
			strconv.Itoa(p.ID), strconv.Itoa(p.Frame), strconv.Itoa(p.LastFrame),
			string(p.Label), string(p.Defect), fmt.Sprint(p.Severity),
		})
	}
	return csv.NewWriter(to).WriteAll(rows)
}
