package simline

import (
	"image/color"
	"math"
	"slices"

	"andon/internal/core"
)

// Options describe a belt. Start from Default. Lengths are in part diameters, so the same options
// give the same scene at every frame size.
type Options struct {
	Seed          uint64
	Width, Height int // pixels; even, as H.264 needs
	FPS           float64
	Parts         int     // 0 makes the belt endless
	Speed         float64 // part diameters a second
	Direction     float64 // degrees clockwise: 0 moves to the right, 90 down
	MinGap        float64 // between two parts, edge to edge
	MaxGap        float64
	BeltColour    color.RGBA
	PartColour    color.RGBA
	// PartInView starts with the first part in the zone, half a diameter short of its centre.
	// Otherwise the belt is empty for the first second.
	PartInView bool
	DefectRate float64
	Defects    []Defect // the kinds that occur, each equally often
	Faintest   float64  // the least severity of a defect, from 0 to 1
	Stop       Stop
	Light      Light
	Outbreak   Outbreak
}

// Outbreak puts Chatter on a share of the parts that would have been good, from the id From on.
type Outbreak struct {
	From int
	Rate float64
}

// Stop halts the belt at frame At, and holds it there for a further number of Frames.
type Stop struct{ At, Frames int }

// Light adds Change to the brightness from frame At on: -0.3 dims it by 30 %.
type Light struct {
	At     int
	Change float64
}

// Default is an endless dark belt that carries about one steel flange a second to the right.
func Default() Options {
	return Options{
		Seed: 1, Width: 640, Height: 360, FPS: 25,
		Speed: 2, MinGap: 0.6, MaxGap: 1.6,
		BeltColour: color.RGBA{R: 44, G: 52, B: 50}, PartColour: color.RGBA{R: 176, G: 179, B: 184},
		DefectRate: 0.15, Defects: slices.Clone(Defects),
	}
}

func (o Options) validate() error {
	for _, limit := range []struct {
		name             string
		value, low, high float64
	}{
		{"width", float64(o.Width), 64, 4096},
		{"height", float64(o.Height), 64, 4096},
		{"frame rate", o.FPS, 1, 240},
		{"number of parts", float64(o.Parts), 0, 1e6},
		{"speed", o.Speed, 0.01, 100},
		{"direction", o.Direction, -360, 360},
		{"smallest gap", o.MinGap, 0, 1000},
		{"largest gap", o.MaxGap, o.MinGap, 1000},
		{"defect rate", o.DefectRate, 0, 1},
		{"least severity", o.Faintest, 0, 1},
		{"outbreak's rate", o.Outbreak.Rate, 0, 1},
		{"frame of the stop", float64(o.Stop.At), 0, math.MaxInt32},
		{"length of the stop", float64(o.Stop.Frames), 0, math.MaxInt32},
		{"frame of the change of light", float64(o.Light.At), 0, math.MaxInt32},
		{"change of light", o.Light.Change, -1, 3},
	} {
		if !(limit.value >= limit.low && limit.value <= limit.high) {
			return core.Invalidf("the %s must lie between %.10g and %.10g, and is %.10g", limit.name, limit.low, limit.high, limit.value)
		}
	}
	if o.Width%2 != 0 || o.Height%2 != 0 {
		return core.Invalidf("the width and the height must be even, and are %d and %d", o.Width, o.Height)
	}
	if o.Speed > o.FPS {
		return core.Invalidf("at a speed of %g and %g frames a second, a part can skip the zone: lower the speed or raise the frame rate", o.Speed, o.FPS)
	}
	if o.DefectRate > 0 && len(o.Defects) == 0 {
		return core.Invalidf("a defect rate needs at least one kind of defect, of %v", Defects)
	}
	for _, defect := range o.Defects {
		if !slices.Contains(Defects, defect) {
			return core.Invalidf("%q is no kind of defect: the kinds are %v", defect, Defects)
		}
	}
	return nil
}
