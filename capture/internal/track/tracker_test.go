package track

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	side = 80
	lost = -1 // in place of a frame number
)

// scene is a belt that moves to the right, painted straight at the tracker's size.
type scene struct {
	frames  int
	travel  func(frame int) float64
	parts   []thing
	belt    float64                       // grey level
	texture float64                       // levels, moving with the belt
	fixed   func(x, y, frame int) float64 // added to the belt, in the camera's view
	light   func(frame int) float64
}

// thing is at the zone's centre when the belt has travelled by at.
type thing struct {
	at, lane, level float64
	covers          func(x, y float64) bool
}

func disc(radius float64) func(x, y float64) bool {
	return func(x, y float64) bool { return math.Hypot(x, y) < radius }
}

func bar(length, width float64) func(x, y float64) bool {
	return func(x, y float64) bool { return math.Abs(x) < length/2 && math.Abs(y) < width/2 }
}

func row(count int, first, pitch, level float64, covers func(x, y float64) bool) (things []thing) {
	for i := range count {
		things = append(things, thing{first + float64(i)*pitch, 0, level, covers})
	}
	return things
}

func steady(speed float64) func(int) float64 {
	return func(frame int) float64 { return speed * float64(frame) }
}

func (s scene) paint(frame int, noise *rand.Rand) []byte {
	travel, light := s.travel(frame), 1.0
	if s.light != nil {
		light = s.light(frame)
	}
	var near []thing
	for _, part := range s.parts {
		if math.Abs(part.at-travel) < 2*side {
			near = append(near, part)
		}
	}
	pixels := make([]byte, 0, 3*side*side)
	for y := range side {
		for x := range side {
			along, across := float64(x)+0.5-side/2-travel, float64(y)+0.5-side/2
			level := s.belt
			if s.texture > 0 {
				level += s.texture * math.Sin(along*0.9+2*math.Sin(across*0.7)) * math.Cos(across*0.5+along*0.13)
			}
			if s.fixed != nil {
				level += s.fixed(x, y, frame)
			}
			for _, part := range near {
				if part.covers(along+part.at, across-part.lane) {
					level = part.level
				}
			}
			grey := byte(min(max(level*light+4*noise.Float64()-2, 0), 255))
			pixels = append(pixels, grey, grey, grey)
		}
	}
	return pixels
}

func (s scene) watch(t *testing.T) (frames []int) {
	tracker := New(View{Size: image.Pt(side, side), Inside: bytes.Repeat([]byte{1}, side*side)})
	noise := rand.New(rand.NewPCG(1, 2))
	held := map[int]bool{}
	for frame := range s.frames {
		if !tracker.Wants(frame) {
			continue
		}
		held[frame] = true
		for _, part := range tracker.See(frame, s.paint(frame, noise), 1) {
			if len(part) == 0 {
				frames = append(frames, lost)
				continue
			}
			require.True(t, held[part[0]], "frame %d had been let go", part[0])
			frames = append(frames, part[0])
		}
		for number := range held {
			if !tracker.Holds(number) {
				delete(held, number)
			}
		}
	}
	return frames
}

// requireCentred allows the distance that the belt moves in two frames, or two pixels.
func (s scene) requireCentred(t *testing.T, frames []int, parts []thing) {
	t.Helper()
	require.Len(t, frames, len(parts))
	for i, frame := range frames {
		assert.InDelta(t, parts[i].at, s.travel(frame), max(2, s.travel(frame+2)-s.travel(frame)), "part %d at frame %d", i, frame)
	}
}

func TestEachPartIsSeenOnceWhenCentred(t *testing.T) {
	discs := row(5, 100, 90, 200, disc(24))
	broken := func(x, y float64) bool { return disc(25)(x, y) && math.Abs(x+0.3*y) > 2.5 }
	crumbly := func(x, y float64) bool { return disc(22)(x, y) || disc(4)(x+20, y-20) }
	banded := func(x, y float64) bool { return bar(40, 40)(x, y) && math.Abs(x) > 3.2 }
	ring := func(x, y float64) bool { return disc(26)(x, y) && !disc(19)(x, y) || disc(8)(x, y) }
	rails := func(_, y, _ int) float64 {
		if y < 9 || y >= side-9 {
			return 130
		}
		return 0
	}
	scenes := map[string]scene{
		"plain":         {parts: discs},
		"faint":         {parts: row(5, 100, 90, 78, disc(24))},
		"textured":      {parts: discs, texture: 25},
		"rails":         {parts: discs, fixed: rails},
		"over rails":    {parts: row(5, 100, 90, 120, bar(40, 74)), fixed: rails},
		"rails in view": {parts: row(5, 15, 90, 200, disc(24)), fixed: rails},
		"vignette":      {parts: discs, belt: 130, fixed: func(x, y, _ int) float64 { return -math.Pow(math.Hypot(float64(x-40), float64(y-40)), 2) / 70 }},
		"bolt in view": {parts: discs, fixed: func(x, y, _ int) float64 {
			if disc(5)(float64(x-45), float64(y-8)) {
				return 120
			}
			return 0
		}},
		"flicker":             {parts: discs, belt: 120, light: func(frame int) float64 { return 1 + 0.15*math.Sin(float64(frame)*1.7) }},
		"dusk":                {parts: discs, belt: 120, light: func(frame int) float64 { return 1 - float64(frame)/250 }},
		"small and fast":      {parts: row(8, 100, 45, 200, disc(5)), travel: steady(12), frames: 50},
		"small and dense":     {parts: row(20, 100, 18, 200, disc(7))},
		"crawling":            {parts: discs[:1], travel: steady(0.15), frames: 900},
		"nearly fills":        {parts: row(4, 100, 110, 200, bar(70, 70))},
		"fills, close behind": {parts: append(row(1, 100, 0, 200, bar(72, 74)), row(5, 182, 82, 110, bar(72, 74))...), travel: steady(11), frames: 60},
		"fills, and flickers": {parts: row(6, 100, 94, 70, bar(72, 66)), belt: 170, travel: steady(11), frames: 62,
			light: func(frame int) float64 { return 1 + 0.1*math.Sin(float64(frame)*2.1) }},
		"dark edges": {parts: row(5, 110, 90, 30, disc(20)), belt: 220, fixed: func(x, y, _ int) float64 {
			if x < 5 || y < 5 || y >= side-5 {
				return -80
			}
			return 0
		}},
		"fills at the start": {parts: row(4, 4, 100, 110, bar(68, 72))},
		"ghost of a shadow": {parts: discs, fixed: func(x, y, frame int) float64 {
			if frame >= 132 && frame < 146 && disc(3)(float64(x-44-4*(frame/140)), float64(y-4)) {
				return 60
			}
			return 0
		}},
		"split by a dark band": {parts: append(row(2, 100, 90, 200, bar(40, 40)), row(2, 280, 90, 200, banded)...)},
		"two sizes":            {parts: append(row(3, 100, 80, 200, disc(28)), row(3, 340, 50, 200, disc(7))...)},
		"bright and burnt":     {parts: append(row(2, 100, 90, 220, disc(24)), row(2, 280, 90, 25, disc(24))...)},
		"broken in two":        {parts: append(row(2, 100, 90, 200, disc(25)), row(3, 280, 90, 200, broken)...)},
		"with a crumb":         {parts: row(5, 100, 90, 200, crumbly)},
		"rings":                {parts: row(5, 100, 90, 200, ring)},
		"two lanes":            {parts: []thing{{100, -20, 200, disc(12)}, {100, 20, 200, disc(12)}, {150, 20, 200, disc(12)}, {160, -20, 200, disc(12)}}},
		"centred at start":     {parts: row(4, 0, 90, 200, disc(31))},
		"speeds up":            {parts: discs, travel: func(frame int) float64 { return float64(frame*frame) / 38 }},
		"doubles its speed":    {parts: discs, travel: func(frame int) float64 { return float64(3*frame + 4*max(0, frame-70)) }},
		"indexes": {parts: row(4, 90, 90, 200, disc(24)), frames: 190, travel: func(frame int) float64 {
			return float64(frame/40*90 + min(frame%40, 10)*9)
		}},
		"jerks at the centre": {parts: discs[:1], travel: func(frame int) float64 {
			if frame > 25 && frame < 100 {
				return 100 + 8*math.Sin(float64(frame)/3)
			}
			return float64(4 * (frame - frame/100*75))
		}},
	}
	for stop := 90; stop < 110; stop += 2 {
		scenes[fmt.Sprint("stops at ", stop)] = scene{parts: row(8, 100, 56, 200, disc(24)), frames: 190, travel: func(frame int) float64 {
			return 4 * float64(frame-min(max(frame-stop, 0), 40))
		}}
	}
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if s.travel == nil {
				s.travel = steady(4)
			}
			if s.frames == 0 {
				s.frames = 150
			}
			if s.belt == 0 {
				s.belt = 60
			}
			s.requireCentred(t, s.watch(t), s.parts)
		})
	}
}

func TestAnEmptyBeltGivesNothing(t *testing.T) {
	for name, s := range map[string]scene{
		"plain":    {},
		"textured": {texture: 30},
		"stops":    {texture: 30, travel: func(frame int) float64 { return 3 * float64(frame-min(max(frame-50, 0), 150)) }},
		"lights off and on": {texture: 10, light: func(frame int) float64 {
			return []float64{1, 0.5, 0.03, 1.2}[frame/100]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if s.frames, s.belt = 400, 110; s.travel == nil {
				s.travel = steady(3)
			}
			assert.Empty(t, s.watch(t))
		})
	}
}

func TestAPartThatHadPassedAtTheStartIsLeftAlone(t *testing.T) {
	s := scene{frames: 80, belt: 60, travel: steady(4), parts: row(3, -22, 90, 200, disc(24))}
	s.requireCentred(t, s.watch(t), s.parts[1:])
}

func TestAPartThatStopsShortOfTheCentreIsInspectedInTheEnd(t *testing.T) {
	s := scene{frames: 400, belt: 60, parts: row(1, 100, 0, 200, disc(20)), travel: func(frame int) float64 { return min(4*float64(frame), 88) }}
	assert.Len(t, s.watch(t), 1)
}

func TestAPartThatWasNeverSeenWholeIsLostAndNotJudged(t *testing.T) {
	s := scene{frames: 60, belt: 60, parts: row(1, 100, 0, 200, disc(24)), travel: func(frame int) float64 { return float64(4*frame + 200*min(frame/18, 1)) }}
	assert.Equal(t, []int{lost}, s.watch(t))
}

func TestAKnockedCameraIsReportedAndRecoveredFrom(t *testing.T) {
	s := scene{frames: 400, belt: 60, travel: steady(4), parts: row(16, 100, 90, 200, disc(24)), fixed: func(_, y, frame int) float64 {
		if edge := 5 + 15*min(frame/60, 1); y < edge {
			return 110
		}
		return 0
	}}
	frames := s.watch(t)
	assert.Contains(t, frames, lost)
	require.Greater(t, len(frames), 10)
	s.requireCentred(t, frames[len(frames)-10:], s.parts[6:])
}

func BenchmarkSee(b *testing.B) {
	s := scene{belt: 60, travel: steady(16), parts: row(2, 40, 90, 200, disc(24))}
	noise := rand.New(rand.NewPCG(1, 2))
	var pictures [][]byte
	for frame := range 12 {
		pictures = append(pictures, s.paint(frame, noise))
	}
	tracker := New(View{Size: image.Pt(side, side), Inside: bytes.Repeat([]byte{1}, side*side)})
	for frame := 0; b.Loop(); frame++ {
		tracker.See(frame, pictures[frame%len(pictures)], 1)
	}
}
