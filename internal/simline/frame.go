package simline

import (
	"image"

	"gocv.io/x/gocv"
)

// Frame renders frame n, from 0, as BGR. The caller closes the Mat.
func (b *Belt) Frame(n int) gocv.Mat {
	return b.render(n, image.Rect(0, 0, b.options.Width, b.options.Height))
}

// Still is the zone of the frame in which a part is centred. The caller closes the Mat.
func (b *Belt) Still(id int) gocv.Mat { return b.render(b.Part(id).Frame, b.zoneBox()) }

func (b *Belt) render(n int, window image.Rectangle) gocv.Mat {
	img := gocv.NewMatWithSize(window.Dy(), window.Dx(), gocv.MatTypeCV8UC3)
	pixels, _ := img.DataPtrUint8() // which fails only for a Mat with gaps between its rows
	moved, parts := b.pixels(b.travel(n)), b.spritesIn(n, window)
	light := 1.0
	if n >= b.options.Light.At {
		light += b.options.Light.Change
	}
	random := b.random(n, forSensor)
	for y := range window.Max.Y {
		// Drawn for the rows above the window too, so that a still equals its part of the frame.
		choice := random.IntN(noiseChoices)
		if y < window.Min.Y {
			continue
		}
		row := pixels[3*window.Dx()*(y-window.Min.Y):][:3*window.Dx()]
		b.rubber.fill(row, window.Min.X-moved.X, y-moved.Y)
		for _, part := range parts {
			part.draw(row, window.Min.X-part.corner.X, y-part.corner.Y)
		}
		b.sensor.expose(row, window.Min.X, y, light, choice)
	}
	return img
}

type placedSprite struct {
	*sprite
	corner image.Point
}

// spritesIn renders a part when it first shows in the window, and keeps it until it has left.
func (b *Belt) spritesIn(n int, window image.Rectangle) (placed []placedSprite) {
	b.mu.Lock()
	defer b.mu.Unlock()
	side, kept := b.spritePixels(), map[int]*sprite{}
	centred := image.Pt((b.options.Width-side)/2, (b.options.Height-side)/2)
	for id := range b.inView(n) {
		corner := centred.Add(b.pixels(b.travel(n))).Sub(b.pixels(b.position(id)))
		if !image.Rect(0, 0, side, side).Add(corner).Overlaps(window) {
			continue
		}
		if kept[id] = b.sprites[id]; kept[id] == nil {
			kept[id] = b.newFlange(b.Part(id)).shade()
		}
		placed = append(placed, placedSprite{kept[id], corner})
	}
	b.sprites = kept
	return placed
}

// sprite is a part with its shadow: BGR, multiplied by the opacity that follows it.
type sprite struct {
	side   int
	pixels [][4]uint8
}

const spriteSide = 1.28 // in diameters

func (b *Belt) spritePixels() int { return 2 * int(spriteSide*b.diameter/2) }

// draw lays the sprite over a row that begins at the sprite's pixel (x, y), which may lie outside it.
func (s *sprite) draw(row []uint8, x, y int) {
	if y < 0 || y >= s.side {
		return
	}
	source := s.pixels[y*s.side:][:s.side]
	for i := max(x, 0); i < min(s.side, x+len(row)/3); i++ {
		if over := source[i]; over[3] != 0 {
			under, through := row[3*(i-x):][:3], 256-uint32(over[3])
			under[0] = over[0] + uint8(uint32(under[0])*through>>8)
			under[1] = over[1] + uint8(uint32(under[1])*through>>8)
			under[2] = over[2] + uint8(uint32(under[2])*through>>8)
		}
	}
}
