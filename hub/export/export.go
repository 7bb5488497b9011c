// Package export writes the hub's labelled frames as a data set for training elsewhere, and reads
// corrected labels back.
package export

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log/slog"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"andon/agent/wire"
	"andon/hub/export/split"
	"andon/hub/store"
	"andon/internal/core"
)

// Format is the layout of a data set.
type Format string

// The formats.
const (
	Folders Format = "folders" // SIDE/good and SIDE/defect
	Classes Format = "classes" // SIDE/good and a folder for each class of defect
	YOLO    Format = "yolo"    // Ultralytics' layout for detection
)

// MaxFrames bounds the memory of an export, at about 12 kB a frame.
const MaxFrames = 50_000

// DefaultPlan leaves 70 % for training.
var DefaultPlan = split.Plan{Validation: 0.15, Test: 0.15}

// Options say what to export, and how.
type Options struct {
	Filter store.Filter `json:"filter"`
	Format Format       `json:"format"`
	Plan   split.Plan   `json:"plan"`
}

// Set is a data set that has been split, and can be written.
type Set struct {
	Report Report
	store  *store.Store
	frames []frame
}

type frame struct {
	store.Inspection
	picture    store.Frame
	size       image.Point
	cameraName string
	boxes      []box // for YOLO
	thumbnail  *split.Thumbnail
	place      split.Place
}

// nameOf is a frame's file name without its ending. It is the same in every export, and tells
// nothing of the label, the time or the order.
func nameOf(ref store.Ref) string {
	return wire.SHA256([]byte(ref.Station + "/" + ref.ID))[:nameLength]
}

const nameLength = 20

// Prepare selects the frames, splits them, and looks for leaks.
func Prepare(ctx context.Context, s *store.Store, options Options) (*Set, error) {
	if !slices.Contains([]Format{Folders, Classes, YOLO}, options.Format) {
		return nil, core.Invalidf("the format %.40q is not one of %s, %s and %s", string(options.Format), Folders, Classes, YOLO)
	}
	if err := options.Plan.Validate(); err != nil {
		return nil, err
	}
	labelled, err := s.LabelledFrames(ctx, options.Filter, MaxFrames+1)
	if err != nil {
		return nil, err
	} else if len(labelled) > MaxFrames {
		return nil, core.Invalidf("an export holds at most %d frames; choose one rule, or a shorter time", MaxFrames)
	}
	set := &Set{store: s, Report: Report{Version: reportVersion, Options: options}}
	for _, inspection := range labelled {
		switch {
		case inspection.Disputed:
			set.Report.LeftOut.Disputed++
		case inspection.Label == store.Unsure:
			set.Report.LeftOut.Unsure++
		default:
			set.frames = append(set.frames, frame{Inspection: inspection})
		}
	}
	if err := set.look(ctx); err != nil {
		return nil, err
	}
	if left := set.Report.LeftOut; len(set.frames) == 0 {
		return nil, core.Invalidf("there is no frame labelled good or defect to export (%d disputed, %d unsure, %d unreadable); label some in Review, or choose more widely", left.Disputed, left.Unsure, left.Unreadable)
	}
	items := make([]split.Item, len(set.frames))
	for i, f := range set.frames {
		items[i] = split.Item{Time: f.Time.Time, Lot: f.Lot, Part: f.Part, View: f.Station + "/" + f.Rule, Defect: f.Label == core.Defect, Thumbnail: f.thumbnail}
	}
	for i, place := range split.Assign(items, options.Plan) {
		set.frames[i].place = place
	}
	set.Report.describe(set.frames)
	return set, nil
}

// look reads every picture, and drops the frames whose picture is lost or damaged.
func (set *Set) look(ctx context.Context) error {
	stations, err := set.store.Stations(ctx)
	if err != nil {
		return err
	}
	cameras := map[string]map[string]wire.CameraStatus{}
	for _, station := range stations {
		cameras[station.Name] = station.Status.Cameras
	}
	looking, ctx := errgroup.WithContext(ctx)
	looking.SetLimit(runtime.GOMAXPROCS(0))
	for i := range set.frames {
		looking.Go(func() error {
			f := &set.frames[i]
			f.cameraName = cameras[f.Station][f.Camera].Name
			err := f.look(ctx, set.store, set.Report.Format)
			if errors.Is(err, store.ErrNotFound) || errors.Is(err, core.ErrInvalid) {
				slog.Warn("a frame is left out of the export", "station", f.Station, "inspection", f.ID, "cause", err)
				return nil
			}
			return err
		})
	}
	err = looking.Wait()
	all := len(set.frames)
	set.frames = slices.DeleteFunc(set.frames, func(f frame) bool { return f.thumbnail == nil })
	set.Report.LeftOut.Unreadable = all - len(set.frames)
	return err
}

func (f *frame) look(ctx context.Context, s *store.Store, format Format) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	encoded, err := f.read(ctx, s)
	if err != nil {
		return err
	}
	if f.thumbnail, f.size, err = Thumbnail(encoded); err != nil || format != YOLO || f.Label != core.Defect {
		return err
	}
	record, err := s.Record(ctx, f.Ref)
	f.boxes = boxesOf(record, f.LabelClass, f.size)
	return err
}

func (f *frame) read(ctx context.Context, s *store.Store) (encoded []byte, err error) {
	if f.picture, encoded, err = s.Picture(ctx, f.Ref); err != nil {
		return nil, fmt.Errorf("the picture of inspection %s: %w", f.ID, err)
	}
	if wire.SHA256(encoded) != f.picture.SHA256 {
		return nil, core.Invalidf("the picture of inspection %s has changed on the disk", f.ID)
	}
	return encoded, nil
}
