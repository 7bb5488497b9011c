package tinymodel

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
)

// Picture is a PNG to which Brightness gives about a score, from 0.05 to 0.95. Each seed has a
// pattern of its own, so that no two are taken for copies.
func Picture(score float64, seed int) []byte {
	picture, random := image.NewGray(image.Rect(0, 0, 32, 32)), rand.New(rand.NewPCG(uint64(seed), 1))
	for i := range picture.Pix {
		picture.Pix[i] = byte(score*255 + 24*(random.Float64()-0.5))
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture)
	return encoded.Bytes()
}
