package agent

import (
	"image"
	"slices"
	"time"

	"gocv.io/x/gocv"

	"andon/capture"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
)

// viewer crops and scores the frames of one look. Rules with the same zone and model share the work.
type viewer struct {
	frames  []*capture.Frame
	metrics *metrics
	shots   []*shot
}

// A shot is one zone of one frame, as one model saw it.
type shot struct {
	frame  *capture.Frame
	zone   core.Zone
	scorer *infer.Model // nil: nothing scores it

	crop     *gocv.Mat
	place    image.Rectangle
	evidence *core.Evidence
	err      error
	view     *view
	shadowed bool // a shadow trial wants the pixels
}

// A view is what is kept of a shot once its pixels are gone.
type view struct {
	place      image.Rectangle
	detections []core.Detection // in the crop's pixels
	survey     *core.Survey
	picture    []byte
	pixels     []byte // for a shadow: in Go's memory, so that one can be dropped without ceremony
}

func (v *viewer) shoot(frame int, zone core.Zone, scorer *infer.Model) *shot {
	for _, s := range v.shots {
		if s.frame == v.frames[frame] && s.scorer == scorer && slices.Equal(s.zone, zone) {
			return s
		}
	}
	s := &shot{frame: v.frames[frame], zone: zone, scorer: scorer}
	v.shots = append(v.shots, s)
	crop, place, err := s.frame.Crop(zone)
	if s.err = err; err != nil {
		return s
	}
	s.crop, s.place = &crop, place
	if scorer != nil {
		start := time.Now()
		evidence, err := scorer.Score(crop)
		s.evidence, s.err = &evidence, err
		v.metrics.scoring.Observe(time.Since(start).Seconds())
	}
	return s
}

// keep returns the view that develop will fill in. Only a frame that decides is worth that.
func (s *shot) keep() *view {
	if s.view == nil {
		if s.view = (&view{}); s.crop != nil {
			s.view.survey = new(capture.Measure(*s.crop)) // now, since a blind camera gets no verdict
		}
	}
	return s.view
}

// develop encodes the crops that were kept.
func (v *viewer) develop() {
	for _, s := range v.shots {
		if s.view == nil || s.crop == nil {
			continue
		}
		s.view.place = s.place
		if s.view.picture, _ = s.frame.Original(s.zone); s.view.picture == nil {
			s.view.picture, _ = picture.EncodeJPEG(*s.crop) // without a picture, the verdict still stands
		}
		if s.evidence != nil {
			s.view.detections = s.evidence.Detections
		}
		if s.shadowed {
			s.view.pixels = s.crop.ToBytes()
		}
	}
}

func (v *viewer) close() {
	for _, s := range v.shots {
		if s.crop != nil {
			_ = s.crop.Close()
		}
	}
}
