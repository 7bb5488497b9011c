package worker

import (
	"errors"
	"fmt"
	"image"
	"os"

	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"

	"andon/capture/internal/region"
	"andon/capture/internal/stream"
	"andon/internal/core"
)

const maxSlots = 128

type slot struct {
	shot   Shot
	pixels []byte
}

// frames converts shots straight into shared memory. It has as many slots as were ever needed at once.
type frames struct {
	memory *os.File
	length int64
	source stream.Source
	masks  []core.Zone
	slots  []*slot
	size   image.Point // of the latest picture
}

// convert returns the latest shot's masked picture, over memory that stays as it is for as long as
// needed says so of its number. With an error there is no Mat to close.
func (f *frames) convert(shot stream.Shot, needed func(number int) bool) (gocv.Mat, error) {
	slot, img, err := f.take(needed)
	if err != nil {
		return img, err
	}
	err = f.source.Picture(&img)
	// Given another size than expected, OpenCV has put the picture in memory of its own.
	if pixels, _ := img.DataPtrUint8(); err == nil && len(pixels) > 0 && &pixels[0] != &slot.pixels[0] {
		own := img
		defer own.Close()
		f.size = region.Size(own)
		if slot, img, err = f.take(needed); err != nil {
			return img, err
		}
		copy(slot.pixels, pixels)
	}
	if err = errors.Join(err, region.Blacken(&img, f.masks)); err != nil {
		img.Close()
		return gocv.Mat{}, err
	}
	f.size = region.Size(img)
	slot.shot.Shot, slot.shot.Size = shot, f.size
	return img, nil
}

func (f *frames) take(needed func(number int) bool) (*slot, gocv.Mat, error) {
	width, height := max(f.size.X, 1), max(f.size.Y, 1)
	slot, err := f.free(3*width*height, needed)
	if err != nil {
		return nil, gocv.Mat{}, err
	}
	slot.shot.Number = -1
	img, err := gocv.NewMatFromBytes(height, width, gocv.MatTypeCV8UC3, slot.pixels[:3*width*height])
	return slot, img, err
}

func (f *frames) free(bytes int, needed func(number int) bool) (*slot, error) {
	for _, slot := range f.slots {
		if len(slot.pixels) >= bytes && !needed(slot.shot.Number) {
			return slot, nil
		}
	}
	if len(f.slots) == maxSlots {
		return nil, errors.New("too many parts are in the zone at once: make the zone smaller, or lower worst_of")
	}
	offset, page := f.length, int64(os.Getpagesize())
	f.length += (int64(bytes) + page - 1) / page * page
	err := f.memory.Truncate(f.length)
	if err != nil {
		return nil, fmt.Errorf("no shared memory for frames: %w", err)
	}
	added := &slot{shot: Shot{Offset: offset}}
	if added.pixels, err = unix.Mmap(int(f.memory.Fd()), offset, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, fmt.Errorf("no shared memory for frames: %w", err)
	}
	f.slots = append(f.slots, added)
	return added, nil
}

// find returns the shots of these numbers, which must still be needed.
func (f *frames) find(numbers []int) (shots []Shot) {
	for _, number := range numbers {
		for _, slot := range f.slots {
			if slot.shot.Number == number {
				shots = append(shots, slot.shot)
			}
		}
	}
	return shots
}
