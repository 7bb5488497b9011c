// Package simline simulates a conveyor belt of turned steel flanges under a camera, and knows the
// truth about each. Every frame is a function of the options and its number alone.
package simline

import (
	"image"
	"math"
	"math/rand/v2"
	"sync"

	"andon/internal/core"
)

// The scene's proportions.
const (
	partShare = 0.54 // a part's diameter, as a share of the frame's shorter side
	zoneSide  = 1.32 // in diameters
)

// Belt is safe for concurrent use, and holds nothing that needs closing.
type Belt struct {
	options  Options
	diameter float64 // in pixels
	heading  vector  // of length 1
	lead     float64 // how far the first part is from the zone's centre in frame 0
	reach    float64 // no part shows that is further than this from the zone's centre
	grain    noise
	rubber   rubber
	sensor   sensor

	mu      sync.Mutex
	sprites map[int]*sprite // of the parts last in view, by id
}

// New refuses options that are out of range, as core.ErrInvalid.
func New(options Options) (*Belt, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	b := &Belt{
		options:  options,
		diameter: partShare * float64(min(options.Width, options.Height)),
		heading:  polar(1, options.Direction*math.Pi/180),
		lead:     0.5,
	}
	across := math.Abs(b.heading.x)*float64(options.Width) + math.Abs(b.heading.y)*float64(options.Height)
	b.reach = (across/b.diameter + spriteSide) / 2
	if !options.PartInView {
		b.lead = b.reach + options.Speed
	}
	random := b.random(0, forScene)
	b.grain = newNoise(random, 128)
	b.rubber = newRubber(random, b.diameter, b.heading, options.BeltColour)
	b.sensor = newSensor(random, options.Width, options.Height)
	return b, nil
}

// Part is the truth about one part.
type Part struct {
	ID int // from 1, in the order of arrival
	// Frame is where the part is nearest the centre of the zone. If the belt stops just there, it
	// stays so until LastFrame, which otherwise equals Frame.
	Frame, LastFrame int
	Label            core.Label
	Defect           Defect  // empty for a good part
	Severity         float64 // from barely visible, just above 0, to glaring, at 1; 0 for a good part
}

// Part returns the truth about the part of an id, from 1.
func (b *Belt) Part(id int) Part {
	part := Part{ID: id, Label: core.Good}
	part.Frame, part.LastFrame = b.framesAt(b.position(id))
	if random := b.random(id, forTruth); random.Float64() < b.options.DefectRate {
		part.Label = core.Defect
		part.Defect = b.options.Defects[random.IntN(len(b.options.Defects))]
		part.Severity = mix(b.options.Faintest, 1, float64(1+random.IntN(100))/100)
	} else if outbreak := b.options.Outbreak; id >= outbreak.From && random.Float64() < outbreak.Rate {
		part.Label, part.Defect, part.Severity = core.Defect, Chatter, chatterSeverity
	}
	return part
}

// Truth lists all parts. An endless belt has no such list: ask for each Part.
func (b *Belt) Truth() []Part {
	parts := make([]Part, b.options.Parts)
	for i := range parts {
		parts[i] = b.Part(i + 1)
	}
	return parts
}

// PartAt returns the part nearest the centre of the zone in a frame. It reports false if that
// part's centre is outside the zone.
func (b *Belt) PartAt(frame int) (Part, bool) {
	id, distance := 0, zoneSide/2
	for near := range b.inView(frame) {
		if d := math.Abs(b.position(near) - b.travel(frame)); d <= distance {
			id, distance = near, d
		}
	}
	if id == 0 {
		return Part{}, false
	}
	return b.Part(id), true
}

// Frames is how many frames it takes for the last part to leave the view; 0 for an endless belt.
func (b *Belt) Frames() int {
	if b.options.Parts == 0 {
		return 0
	}
	_, last := b.framesAt(b.position(b.options.Parts) + b.reach)
	return last + 2
}

// Zone is the square in the middle of the frame that holds one centred part, with some margin.
func (b *Belt) Zone() core.Zone {
	box, width, height := b.zoneBox(), float64(b.options.Width), float64(b.options.Height)
	return core.Rectangle(float64(box.Min.X)/width, float64(box.Min.Y)/height, float64(box.Max.X)/width, float64(box.Max.Y)/height)
}

func (b *Belt) zoneBox() image.Rectangle {
	half := int(math.Round(b.diameter * zoneSide / 2))
	return image.Rect(-half, -half, half, half).Add(image.Pt(b.options.Width/2, b.options.Height/2))
}

// Each purpose draws from a stream of its own, so that, say, another defect rate moves no part.
const (
	forScene = iota
	forPosition
	forTruth
	forFinish
	forSensor
	purposes
)

func (b *Belt) random(index, purpose int) *rand.Rand {
	return rand.New(rand.NewPCG(b.options.Seed, uint64(index*purposes+purpose)))
}
