package worker

import (
	"fmt"
	"image/color"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/capture/internal/track"
	"andon/internal/core"
	"andon/internal/rig/mats"
	"andon/internal/simline"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

type testBelt struct {
	*simline.Belt
	stop simline.Stop
}

func newBelt(t *testing.T, change func(*simline.Options)) testBelt {
	options := simline.Default()
	options.Width, options.Height, options.Parts = 320, 180, 6
	change(&options)
	belt, err := simline.New(options)
	require.NoError(t, err)
	return testBelt{belt, options.Stop}
}

// watchBelt renders only the frames that the tracker asks for.
func watchBelt(t *testing.T, belt testBelt, watchAt func(frame int) Watch) (parts []track.Part) {
	var finder partFinder
	for frame := range belt.Frames() {
		if watch := watchAt(frame); finder.wants(frame, watch) {
			img := belt.Frame(frame)
			found, err := finder.see(frame, img, watch, nil)
			img.Close()
			require.NoError(t, err)
			parts = append(parts, found...)
		}
	}
	return append(parts, finder.tracker.Finish()...)
}

func requireCentred(t *testing.T, belt testBelt, parts []track.Part) {
	t.Helper()
	truth := belt.Truth()
	require.Len(t, parts, len(truth), "the truth is %v", truth)
	for i, part := range truth {
		// Where the belt stops within those three frames, any frame of the stop is as good.
		if end := belt.stop.At + belt.stop.Frames; part.Frame >= end && part.Frame <= end+3 {
			part.Frame -= belt.stop.Frames
		}
		assert.True(t, parts[i][0] >= part.Frame-3 && parts[i][0] <= part.LastFrame+3, "seen at %v: %+v", parts[i], part)
	}
}

func TestEachSimulatedPartIsSeenOnceWhenCentred(t *testing.T) {
	light, dark := color.RGBA{R: 215, G: 212, B: 200}, color.RGBA{R: 60, G: 58, B: 62}
	belts := map[string]func(*simline.Options){
		"default":       func(*simline.Options) {},
		"slow":          func(o *simline.Options) { o.Speed, o.Parts = 0.4, 3 },
		"fast":          func(o *simline.Options) { o.Speed = 9 },
		"few frames":    func(o *simline.Options) { o.FPS = 5 },
		"leftwards":     func(o *simline.Options) { o.Direction = 180 },
		"upwards":       func(o *simline.Options) { o.Direction = 270 },
		"diagonal":      func(o *simline.Options) { o.Direction = 45 },
		"tight":         func(o *simline.Options) { o.MinGap, o.MaxGap = 0.1, 0.2 },
		"sparse":        func(o *simline.Options) { o.MinGap, o.MaxGap, o.Parts = 5, 12, 3 },
		"dark on light": func(o *simline.Options) { o.BeltColour, o.PartColour = light, dark },
		"red on green": func(o *simline.Options) {
			o.BeltColour, o.PartColour = color.RGBA{R: 40, G: 120, B: 60}, color.RGBA{R: 190, G: 60, B: 50}
		},
		"in view":          func(o *simline.Options) { o.PartInView = true },
		"in view, dark":    func(o *simline.Options) { o.PartInView, o.BeltColour, o.PartColour = true, light, dark },
		"in view, stopped": func(o *simline.Options) { o.PartInView, o.Stop = true, simline.Stop{At: 0, Frames: 120} },
		"stop":             func(o *simline.Options) { o.Stop = simline.Stop{At: 75, Frames: 100} },
		"light drops":      func(o *simline.Options) { o.Light = simline.Light{At: 70, Change: -0.5} },
		"light drops, light": func(o *simline.Options) {
			o.Light, o.BeltColour, o.PartColour = simline.Light{At: 48, Change: -0.4}, light, dark
		},
	}
	for seed := range uint64(30) {
		belts[fmt.Sprint("random ", seed)] = func(o *simline.Options) {
			r := rand.New(rand.NewPCG(seed, 0))
			level := func(low, high int) color.RGBA {
				pick := func() uint8 { return uint8(low + r.IntN(high-low)) }
				return color.RGBA{R: pick(), G: pick(), B: pick()}
			}
			o.Seed, o.Parts, o.Speed, o.Direction, o.PartInView = seed, 5, 1+5*r.Float64(), 360*r.Float64(), r.IntN(3) == 0
			o.MinGap = 0.15 + r.Float64()
			o.MaxGap = o.MinGap + r.Float64()
			if o.BeltColour, o.PartColour = level(15, 100), level(140, 235); r.IntN(2) == 0 {
				o.BeltColour, o.PartColour = o.PartColour, o.BeltColour
			}
			o.Stop = simline.Stop{At: r.IntN(100), Frames: r.IntN(80)}
			o.Light = simline.Light{At: r.IntN(120), Change: 0.1 - 0.5*r.Float64()}
		}
	}
	for name, change := range belts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			belt := newBelt(t, change)
			requireCentred(t, belt, watchBelt(t, belt, func(int) Watch { return Watch{Zone: belt.Zone(), WorstOf: 1} }))
		})
	}
}

func TestOtherZonesOnTheSameBelt(t *testing.T) {
	for name, zone := range map[string]core.Zone{
		"whole frame": nil,
		"octagon":     {{0.4, 0.1}, {0.6, 0.1}, {0.72, 0.3}, {0.72, 0.7}, {0.6, 0.9}, {0.4, 0.9}, {0.28, 0.7}, {0.28, 0.3}},
		"strip":       core.Rectangle(0.1, 0.4, 0.9, 0.6),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			belt := newBelt(t, func(*simline.Options) {})
			requireCentred(t, belt, watchBelt(t, belt, func(int) Watch { return Watch{Zone: zone, WorstOf: 1} }))
		})
	}
}

func TestAPartLongerThanTheZoneIsSeenOnce(t *testing.T) {
	belt := newBelt(t, func(*simline.Options) {})
	assert.Len(t, watchBelt(t, belt, func(int) Watch { return Watch{Zone: core.Rectangle(0.44, 0.1, 0.56, 0.9), WorstOf: 1} }), 6)
}

func TestWorstOfTakesTheFramesAroundTheCentre(t *testing.T) {
	belt := newBelt(t, func(*simline.Options) {})
	parts := watchBelt(t, belt, func(int) Watch { return Watch{Zone: belt.Zone(), WorstOf: 3} })
	requireCentred(t, belt, parts)
	for _, part := range parts {
		assert.ElementsMatch(t, []int{part[0] - 1, part[0], part[0] + 1}, part)
	}
}

func TestAZoneThatMovesLosesAndDoublesNoPart(t *testing.T) {
	belt := newBelt(t, func(o *simline.Options) { o.Parts = 3 })
	second := belt.Part(2).Frame
	for _, shift := range []float64{-0.1, 0.02, 0.1} {
		for at := second - 10; at <= second+10; at += 2 {
			parts := watchBelt(t, belt, func(frame int) Watch {
				zone := belt.Zone()
				for i := range zone {
					if frame >= at {
						zone[i][0] += shift
					}
				}
				return Watch{Zone: zone, WorstOf: 1}
			})
			assert.Len(t, parts, 3, "moved by %v, %d frames after the second part's centre", shift, at-second)
			assert.NotContains(t, parts, track.Part(nil))
		}
	}
}
