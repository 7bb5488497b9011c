package agent

import (
	"errors"
	"image"
	"time"

	"gocv.io/x/gocv"

	"andon/capture"
	"andon/internal/picture"
)

// cutting is the pixels for a live picture, which outlive their look.
type cutting struct {
	time  time.Time
	whole gocv.Mat
	zones map[string]gocv.Mat // by rule
}

func (c *cutting) close() {
	_ = c.whole.Close()
	for _, crop := range c.zones {
		_ = crop.Close()
	}
}

func cutOf(look *capture.Look, watches []capture.Watch) (*cutting, error) {
	frames, err := look.Frames()
	if err != nil {
		return nil, err
	} else if len(frames) == 0 {
		return nil, capture.ErrNoPicture
	}
	cut := &cutting{time: look.Time.UTC(), zones: map[string]gocv.Mat{}}
	if cut.whole, _, err = frames[0].Crop(nil); err != nil {
		return nil, err
	}
	for _, watch := range watches {
		if crop, _, err := frames[0].Crop(watch.Zone); err == nil {
			cut.zones[watch.Rule] = crop
		}
	}
	return cut, nil
}

// develop frees the pixels.
func (c *cutting) develop() Live {
	defer c.close()
	live := Live{Time: c.time, Sharpness: map[string]float64{}}
	for rule, crop := range c.zones {
		live.Sharpness[rule] = capture.Measure(crop).Sharpness
	}
	small := gocv.NewMat()
	defer small.Close()
	width, height := c.whole.Cols(), c.whole.Rows()
	by := (max(width, height) + liveSide - 1) / liveSide // a whole number, for which shrinking is quickest
	shrinking := gocv.Resize(c.whole, &small, image.Pt(max(width/by, 1), max(height/by, 1)), 0, 0, gocv.InterpolationArea)
	encoded, encoding := picture.EncodeJPEG(small)
	if err := errors.Join(shrinking, encoding); err != nil {
		return Live{Problem: err.Error()}
	}
	live.Picture = encoded
	return live
}
