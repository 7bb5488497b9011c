package simline

import "math"

// Defect is a kind of damage.
type Defect string

// The kinds of damage.
const (
	Scratch Defect = "scratch"
	Dent    Defect = "dent"
	Crack   Defect = "crack" // from a bolt hole
	Stain   Defect = "stain" // rust
	Chip    Defect = "chip"  // out of the rim
)

// Chatter occurs only in an Outbreak. It is faint and all over the face, so that no one spot looks odd.
const Chatter Defect = "chatter"

const chatterSeverity = 0.12

// Defects lists the everyday kinds.
var Defects = []Defect{Scratch, Dent, Crack, Stain, Chip}

// handle leaves the harmless marks that any part picks up, which the faintest defects resemble.
func (f *flange) handle() {
	for range f.random.IntN(4) {
		f.shine.line(f.onFace(), polar(between(f.random, 0.05, 0.2), f.anyAngle()), 0.008, between(f.random, -0.07, 0.09))
	}
	for range f.random.IntN(5) {
		f.shine.dab(f.onFace(), between(f.random, 0.008, 0.02), between(f.random, -0.14, 0))
	}
	f.shine.dab(f.onFace(), between(f.random, 0.1, 0.3), between(f.random, -0.05, 0.03))
}

func (f *flange) damage(defect Defect, severity float64) {
	sized := func(faint, glaring float64) float64 { return mix(faint, glaring, severity) }
	switch defect {
	case Scratch:
		f.scratch(sized(0.16, 0.7), sized(0.008, 0.026), sized(0.1, 0.7))
	case Dent:
		at, radius := f.onFace(), sized(0.035, 0.135)
		f.relief.line(at, polar(radius*between(f.random, 0.3, 0.9), f.anyAngle()), radius, -radius*sized(0.1, 1.2))
		f.shine.dab(at, radius, -sized(0.03, 0.25))
	case Crack:
		f.crack(sized(0.1, 0.46), sized(0.007, 0.02), sized(0.2, 1.1))
	case Stain:
		at, spread := f.onFace(), sized(0.03, 0.16)
		for range 7 {
			f.stain.dab(at.plus(polar(spread*f.random.Float64(), f.anyAngle())), spread*between(f.random, 0.6, 1.3), sized(0.03, 0.42))
		}
	case Chatter:
		f.chatter(sized(0, 0.2), 60)
	case Chip:
		at := f.centre.plus(polar(1, f.betweenBolts()))
		f.missing.dab(at, sized(0.06, 0.3), sized(0.012, 0.24))
	}
}

// scratch is a gently curved groove of bright fresh metal, with a dark burr beside it.
func (f *flange) scratch(length, width, depth float64) {
	const steps = 16
	angle, bend := f.anyAngle(), between(f.random, -0.03, 0.03)
	at := f.onFace().plus(polar(-length/2, angle))
	for i := range steps {
		step := polar(length/steps, angle+bend*float64(i))
		bite := depth * math.Sqrt(math.Sin(math.Pi*(float64(i)+0.5)/steps)) * between(f.random, 0.7, 1.1)
		f.shine.line(at, step, width, bite)
		f.shine.line(at.plus(polar(max(width, 0.012), angle+math.Pi/2)), step, width, -0.9*bite)
		at = at.plus(step)
	}
}

// crack runs from a bolt hole across the face, dark and jagged, and thins toward its tip.
func (f *flange) crack(length, width, depth float64) {
	const steps = 14
	side := float64(2*f.random.IntN(2) - 1)
	angle := f.turn + side*between(f.random, 1.55, 2.05)
	at := f.centre.plus(polar(boltCircle, f.turn)).plus(polar(boltRadius, angle))
	for i := range steps {
		step := polar((chamfer+length)/steps, angle+between(f.random, -0.75, 0.75))
		f.shine.line(at, step, width*mix(1, 0.4, float64(i)/steps), -depth)
		at = at.plus(step)
	}
}

// chatter is the ripple that a vibrating tool leaves all round the face.
func (f *flange) chatter(depth, waves float64) {
	f.each(func(i int, p vector, radius float64) {
		f.shine.values[i] += depth * ramp(radius, bossRadius, bossRadius+0.1) * math.Sin(waves*math.Atan2(p.y, p.x)+9*radius+f.turn)
	})
}

func (f *flange) anyAngle() float64 { return between(f.random, 0, 2*math.Pi) }

func (f *flange) betweenBolts() float64 {
	return f.turn + (float64(f.random.IntN(bolts))+between(f.random, 0.27, 0.73))*2*math.Pi/bolts
}

// onFace is a point on the flat ring, clear of the holes, so that a defect there always shows.
func (f *flange) onFace() vector {
	return f.centre.plus(polar(between(f.random, 0.6, 0.84), f.betweenBolts()))
}
