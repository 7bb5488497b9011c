package simline

import (
	"image"
	"image/color"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"pgregory.net/rapid"

	"andon/internal/core"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

func smallBelt(t require.TestingT, change func(*Options)) *Belt {
	options := Default()
	options.Width, options.Height, options.Parts = 160, 96, 3
	change(&options)
	belt, err := New(options)
	require.NoError(t, err)
	return belt
}

func bytesOf(img gocv.Mat) []byte {
	defer img.Close()
	return img.ToBytes()
}

// metal finds, from the pixels alone, how much of a picture is part, and where its middle is.
func metal(img gocv.Mat, dark bool) (area float64, middle vector) {
	width, height := img.Cols(), img.Rows()
	for i, pixels := 0, bytesOf(img); i < width*height; i++ {
		if green := pixels[3*i+1]; dark && green < 75 || !dark && green > 85 {
			area++
			middle = middle.plus(vector{float64(i%width) - float64(width-1)/2, float64(i/width) - float64(height-1)/2})
		}
	}
	return area, middle.times(1 / area)
}

func TestPicturesShowWhatTheTruthSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dark := rapid.Bool().Draw(t, "dark parts")
		belt := smallBelt(t, func(o *Options) {
			o.Seed, o.DefectRate = rapid.Uint64().Draw(t, "seed"), 0
			o.Speed, o.Direction = rapid.Float64Range(0.5, 4).Draw(t, "speed"), rapid.Float64Range(-360, 360).Draw(t, "direction")
			o.Stop = Stop{rapid.IntRange(0, 100).Draw(t, "stop"), rapid.IntRange(0, 50).Draw(t, "stopped")}
			o.PartInView = rapid.Bool().Draw(t, "in view")
			if dark {
				o.BeltColour, o.PartColour = color.RGBA{R: 220, G: 220, B: 220}, color.RGBA{R: 50, G: 50, B: 50}
			}
		})
		step := belt.options.Speed / belt.options.FPS * belt.diameter
		for _, part := range belt.Truth() {
			area, middle := metal(belt.Still(part.ID), dark)
			require.InEpsilon(t, 0.9*math.Pi/4*belt.diameter*belt.diameter, area, 0.15)
			require.InDelta(t, 0, middle.x*belt.heading.x+middle.y*belt.heading.y, step/2+2)
			for _, frame := range []int{part.Frame, part.LastFrame} {
				found, _ := belt.PartAt(frame)
				require.Equal(t, part, found)
			}
		}
		atStart, _ := metal(belt.Frame(0), dark)
		atEnd, _ := metal(belt.Frame(belt.Frames()-1), dark)
		_, inZone := belt.PartAt(0)
		require.Equal(t, belt.options.PartInView, atStart > 20)
		require.Equal(t, belt.options.PartInView, inZone)
		require.Less(t, atEnd, 20.0)
	})
}

func TestPartsMoveInTheDirectionGiven(t *testing.T) {
	for direction, want := range map[float64]vector{0: {1, 0}, 90: {0, 1}, 180: {-1, 0}, -45: {0.71, -0.71}} {
		belt := smallBelt(t, func(o *Options) { o.Direction, o.Parts = direction, 1 })
		_, before := metal(belt.Frame(belt.Part(1).Frame-2), false)
		_, after := metal(belt.Frame(belt.Part(1).Frame+2), false)
		moved := 4 * belt.options.Speed / belt.options.FPS * belt.diameter
		assert.InDelta(t, want.x*moved, after.x-before.x, 1.5)
		assert.InDelta(t, want.y*moved, after.y-before.y, 1.5)
	}
}

func TestFramesDependOnlyOnOptionsAndNumber(t *testing.T) {
	seeded := func(seed uint64) *Belt { return smallBelt(t, func(o *Options) { o.Seed, o.Parts = seed, 0 }) }
	used := seeded(7)
	for _, n := range []int{60, 25 * 86400 * 365, 58, 59} {
		assert.Equal(t, bytesOf(seeded(7).Frame(n)), bytesOf(used.Frame(n)))
		assert.NotEqual(t, bytesOf(seeded(8).Frame(n)), bytesOf(used.Frame(n)))
	}
}

func TestStillIsTheZoneOfItsFrame(t *testing.T) {
	belt := smallBelt(t, func(o *Options) { o.MinGap, o.MaxGap = 0, 0 })
	corner := func(p core.Point) image.Point { return image.Pt(int(math.Round(160*p[0])), int(math.Round(96*p[1]))) }
	frame := belt.Frame(belt.Part(2).Frame)
	defer frame.Close()
	zone := frame.Region(image.Rectangle{corner(belt.Zone()[0]), corner(belt.Zone()[2])})
	defer zone.Close()
	assert.Equal(t, bytesOf(zone.Clone()), bytesOf(belt.Still(2)))
}

func TestGapsAndDefectsKeepToTheirOptions(t *testing.T) {
	belt := smallBelt(t, func(o *Options) { o.Parts, o.DefectRate, o.Defects = 4000, 0.2, []Defect{Dent, Chip} })
	kinds := map[Defect]int{}
	for _, part := range belt.Truth() {
		kinds[part.Defect]++
		require.Equal(t, part.Label == core.Defect, part.Severity > 0)
		require.InDelta(t, 1.1, belt.position(part.ID+1)-belt.position(part.ID)-1, 0.5)
	}
	assert.InDeltaMapValues(t, map[Defect]int{"": 3200, Dent: 400, Chip: 400}, kinds, 75)
}

func TestStopHoldsAPartAndLightDims(t *testing.T) {
	centred := smallBelt(t, func(*Options) {}).Part(2).Frame
	belt := smallBelt(t, func(o *Options) { o.Stop, o.Light = Stop{centred, 30}, Light{centred + 10, -0.4} })
	assert.Equal(t, [2]int{centred, centred + 30}, [2]int{belt.Part(2).Frame, belt.Part(2).LastFrame})
	first, held, dimmed := belt.Frame(centred), belt.Frame(centred+9), belt.Frame(centred+10)
	defer first.Close()
	defer held.Close()
	defer dimmed.Close()
	change := gocv.NormWithMats(first, held, gocv.NormL1) / (160 * 96 * 3)
	assert.True(t, change > 0.5 && change < 3, "only the sensor's noise differs, and does by %.2f levels", change)
	assert.InDelta(t, 0.6, dimmed.Mean().Val2/held.Mean().Val2, 0.02)
}

func TestEveryDefectShowsAndGrowsWithItsSeverity(t *testing.T) {
	belt := smallBelt(t, func(o *Options) { o.Width, o.Height = 360, 360 })
	look := func(id int, defect Defect, severity float64) [][4]uint8 {
		f := belt.newFlange(Part{ID: id, Defect: defect, Severity: severity})
		f.random = belt.random(id, forFinish) // the same lamp and grooves, whatever the damage drew
		return f.shade().pixels
	}
	for id := 1; id <= 6; id++ {
		good := look(id, "", 0)
		for _, defect := range Defects {
			var before float64
			for _, severity := range []float64{0.01, 0.5, 1} {
				var change float64
				for i, pixel := range look(id, defect, severity) {
					change += math.Abs(float64(pixel[0]) - float64(good[i][0]))
				}
				assert.Greater(t, change, before, "part %d, %s of %g", id, defect, severity)
				before = change
			}
		}
	}
}

func TestRefusesBadOptions(t *testing.T) {
	for says, spoil := range map[string]func(*Options){
		"width must lie between 64 and 4096": func(o *Options) { o.Width = 0 },
		"must be even":                       func(o *Options) { o.Height = 361 },
		"frame rate":                         func(o *Options) { o.FPS = math.NaN() },
		"skip the zone":                      func(o *Options) { o.Speed = 26 },
		"largest gap":                        func(o *Options) { o.MaxGap = 0.1 },
		"at least one kind":                  func(o *Options) { o.Defects = nil },
		`"burr" is no kind`:                  func(o *Options) { o.Defects = []Defect{"burr"} },
	} {
		options := Default()
		spoil(&options)
		_, err := New(options)
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
}

func BenchmarkFrame(b *testing.B) {
	for name, size := range map[string]image.Point{"360p": {640, 360}, "1080p": {1920, 1080}} {
		b.Run(name, func(b *testing.B) {
			belt := smallBelt(b, func(o *Options) { o.Width, o.Height, o.Parts = size.X, size.Y, 0 })
			for n := 0; b.Loop(); n++ {
				frame := belt.Frame(n)
				frame.Close()
			}
		})
	}
}
