package worker

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"gocv.io/x/gocv"

	"andon/capture/internal/region"
	"andon/capture/internal/track"
	"andon/internal/core"
)

// partFinder shows a tracker its zone, shrunk.
type partFinder struct {
	tracker *track.Tracker
	zone    core.Zone
	frame   image.Point
	view    track.View
}

func (p *partFinder) wants(number int, watch Watch) bool {
	return p.tracker == nil || !slices.Equal(p.zone, watch.Zone) || p.tracker.Wants(number)
}

func (p *partFinder) holds(number int) bool { return p.tracker != nil && p.tracker.Holds(number) }

func (p *partFinder) see(number int, img gocv.Mat, watch Watch, masks []core.Zone) (parts []track.Part, err error) {
	frame := region.Size(img)
	box := region.Bounds(watch.Zone, frame)
	if p.tracker == nil || frame != p.frame || !slices.Equal(p.zone, watch.Zone) {
		if parts, err = p.aim(watch, masks, frame, box); err != nil {
			return nil, err
		}
	}
	view := img.Region(box)
	defer view.Close()
	// Averaging every pixel would cost as much as the colour conversion. Sixteen for each are enough.
	double, small := gocv.NewMat(), gocv.NewMat()
	defer double.Close()
	defer small.Close()
	if err := errors.Join(
		gocv.Resize(view, &double, p.view.Size.Mul(2), 0, 0, gocv.InterpolationLinear),
		gocv.Resize(double, &small, p.view.Size, 0, 0, gocv.InterpolationArea),
	); err != nil {
		return nil, err
	}
	pixels, err := small.DataPtrUint8()
	if err != nil {
		return nil, err
	}
	return append(parts, p.tracker.See(number, pixels, watch.WorstOf)...), nil
}

func (p *partFinder) aim(watch Watch, masks []core.Zone, frame image.Point, box image.Rectangle) (parts []track.Part, err error) {
	if min(box.Dx(), box.Dy()) < 8 {
		return nil, fmt.Errorf("rule %q: its zone is only %dx%d pixels, too small to see parts in", watch.Rule, box.Dx(), box.Dy())
	}
	size := track.SizeFor(box.Size())
	stencil, err := region.Stencil(watch.Zone, masks, frame, size)
	if err != nil {
		return nil, err
	}
	defer stencil.Close()
	fraction := func(p image.Point) core.Point {
		return core.Point{float64(p.X) / float64(frame.X), float64(p.Y) / float64(frame.Y)}
	}
	p.zone, p.frame = watch.Zone, frame
	p.view = track.View{Size: size, Inside: stencil.ToBytes(), From: fraction(box.Min), To: fraction(box.Max)}
	if p.tracker == nil {
		p.tracker = track.New(p.view)
		return nil, nil
	}
	return p.tracker.Move(p.view), nil
}
