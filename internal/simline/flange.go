package simline

import (
	"math"
	"math/rand/v2"
)

// The flange's drawing, in units of its radius.
const (
	boreRadius = 0.25
	bossRadius = 0.45
	boltCircle = 0.72
	boltRadius = 0.095
	bolts      = 4
	chamfer    = 0.042
)

// flange is one part before it is lit: its pose and finish, and the marks on it.
type flange struct {
	random  *rand.Rand
	grain   *noise
	centre  vector  // off the middle of the sprite, since no part lies exactly mid-belt
	turn    float64 // the angle of the first bolt hole
	colour  [3]float64
	relief  plane // height
	shine   plane // added to the brightness
	stain   plane
	missing plane // eats into the outline
}

func (b *Belt) newFlange(part Part) *flange {
	random := b.random(part.ID, forFinish)
	blank := func() plane { return newPlane(b.spritePixels(), b.diameter/2) }
	f := &flange{
		random: random, grain: &b.grain,
		centre: vector{-b.heading.y, b.heading.x}.times(between(random, -0.05, 0.05)),
		turn:   between(random, 0, 2*math.Pi),
		colour: bgr(b.options.PartColour),
		relief: blank(), shine: blank(), stain: blank(), missing: blank(),
	}
	brightness, warmth := between(random, 0.95, 1.05), between(random, -0.012, 0.012)
	for channel := range f.colour {
		f.colour[channel] *= brightness + warmth*float64(channel-1)
	}
	f.handle()
	f.damage(part.Defect, part.Severity)
	return f
}

// edges gives the distances from a point into the metal: from the rim or the bore, and from the
// nearest bolt hole. They are negative where there is no metal.
func edges(p vector, radius float64, bolt vector) (turned, drilled float64) {
	// In the frame of the first hole, the four holes fold onto one.
	along, across := math.Abs(p.x*bolt.x+p.y*bolt.y), math.Abs(p.y*bolt.x-p.x*bolt.y)
	if across > along {
		along, across = across, along
	}
	along -= boltCircle
	return lesser(1-radius, radius-boreRadius), math.Sqrt(along*along+across*across) - boltRadius
}

// lesser is min without its care for NaN, which costs much in a loop over pixels.
func lesser(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

// each visits the sprite's pixels, with their place relative to the part's centre.
func (f *flange) each(visit func(i int, p vector, radius float64)) {
	side, unit := f.relief.side, 1/f.relief.scale
	middle := float64(side-1) / 2
	for y := 1; y < side-1; y++ {
		for x := 1; x < side-1; x++ {
			p := vector{(float64(x)-middle)*unit - f.centre.x, (float64(y)-middle)*unit - f.centre.y}
			visit(y*side+x, p, math.Sqrt(p.x*p.x+p.y*p.y))
		}
	}
}

// machine adds the drawing's shape to the relief, and returns how much of each pixel is metal.
func (f *flange) machine() []float64 {
	cover, bolt, pixel := make([]float64, len(f.relief.values)), polar(1, f.turn), 1/f.relief.scale
	f.each(func(i int, p vector, radius float64) {
		turned, drilled := edges(p, radius, bolt)
		if lost := f.missing.values[i]; lost > 0 {
			turned -= lost * (1 + 0.35*f.grain.at(22*p.x, 22*p.y))
		}
		depth := lesser(turned, drilled)
		boss := 0.04 * ease(1-ramp(radius, bossRadius, bossRadius+0.05))
		f.relief.values[i] += 0.8*lesser(depth, chamfer) + boss
		cover[i] = ramp(depth, -0.7*pixel, 0.7*pixel)
	})
	return cover
}

// shade lights the part from the upper left.
func (f *flange) shade() *sprite {
	cover, bolt, side := f.machine(), polar(1, f.turn), f.relief.side
	s := &sprite{side, make([][4]uint8, side*side)}
	lamp := polar(1, -2.25+between(f.random, -0.08, 0.08))
	tool, roughness := between(f.random, 0, 128), between(f.random, 0.85, 1.15)
	height, perPixel := f.relief.values, f.relief.scale/2
	f.each(func(i int, p vector, radius float64) {
		shadow := 0.0
		if cover[i] < 1 {
			q := p.plus(lamp.times(0.065))
			shadow = 0.62 * ease(ramp(lesser(edges(q, math.Sqrt(q.x*q.x+q.y*q.y), bolt)), -0.1, 0.05))
		}
		s.pixels[i][3] = level(255 * mix(shadow, 1, cover[i]))
		if cover[i] == 0 {
			return
		}
		// A lathe's grooves throw the light into two opposite fans.
		toward := (p.x*lamp.x + p.y*lamp.y) / radius
		fan := toward * toward
		fan *= fan * fan
		grooves := f.grain.at(62*radius, tool+0.6*toward) + 0.6*f.grain.at(17*radius, tool+9)
		finish := roughness*(0.028+0.04*fan)*grooves + 0.022*f.grain.at(55*p.x+tool, 55*p.y)
		light := 0.76 + 0.36*fan + 0.06*toward*radius + finish + f.shine.values[i]

		// A slope mirrors the lamp if it faces it, and the dark belt if not.
		slope := vector{height[i-1] - height[i+1], height[i-side] - height[i+side]}.times(perPixel)
		steep := slope.x*slope.x + slope.y*slope.y
		facing := (slope.x*lamp.x + slope.y*lamp.y) / math.Sqrt(1+steep)
		glint := ramp(facing, 0.3, 0.65)
		light = light*(1+0.75*facing)/(1+0.45*steep) + 0.3*glint*glint

		stained := 0.0
		if wet := f.stain.values[i]; wet > 0 {
			stained = ramp(wet*(1+0.45*f.grain.at(16*p.x, 16*p.y+tool)+0.25*f.grain.at(40*p.x, 40*p.y)), 0, 1)
		}
		for channel, rust := range [3]float64{0.24, 0.43, 0.68} {
			value := level(f.colour[channel] * light * mix(1, rust, stained))
			s.pixels[i][channel] = level(float64(value) * cover[i])
		}
	})
	return s
}
