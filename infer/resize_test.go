package infer

import (
	"fmt"
	"hash/crc32"
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"pgregory.net/rapid"
)

func noise(t testing.TB, size image.Point) gocv.Mat {
	img := black(t, size.X, size.Y)
	levels, err := img.DataPtrUint8()
	require.NoError(t, err)
	for i := range levels {
		hash := uint64(uint32(i) * 2654435761)
		levels[i] = uint8(hash * hash >> 24)
	}
	return img
}

func resized(t require.TestingT, img gocv.Mat, size image.Point, filter Filter) []byte {
	result, err := Resize(img, size, filter)
	require.NoError(t, err)
	defer result.Close()
	return result.ToBytes()
}

var pillowFilters = []Filter{PILNearest, PILBilinear, PILBicubic, PILLanczos}

// The checksums are those of Pillow 12.3's Image.resize on the same noise.
func TestResizeGivesPillowsBytes(t *testing.T) {
	for _, c := range []struct {
		from, to  image.Point
		checksums [4]uint32
	}{
		{image.Pt(565, 230), image.Pt(384, 160), [4]uint32{0xb0e79bcf, 0xf525c069, 0x2674f169, 0x33f72856}},
		{image.Pt(37, 23), image.Pt(224, 224), [4]uint32{0xe1599cd5, 0x180627f6, 0xf840b45a, 0x093801ec}},
		{image.Pt(1921, 1081), image.Pt(33, 17), [4]uint32{0xd6a088be, 0xc33e3e30, 0x600f87e3, 0x919bffc2}},
		{image.Pt(100, 61), image.Pt(100, 30), [4]uint32{0xf765d6b7, 0xad328e44, 0x12b03452, 0x9fdb394c}},
		{image.Pt(1, 1), image.Pt(5, 3), [4]uint32{0x68115eee, 0x68115eee, 0x68115eee, 0x68115eee}},
		{image.Pt(64, 7), image.Pt(21, 70), [4]uint32{0x0a0353c7, 0xb2346f7d, 0x318b322f, 0x1680af9f}},
	} {
		for i, filter := range pillowFilters {
			assert.Equal(t, c.checksums[i], crc32.ChecksumIEEE(resized(t, noise(t, c.from), c.to, filter)), "%s from %v", filter, c.from)
		}
	}
}

func TestARegionResizesLikeItsCopy(t *testing.T) {
	whole := noise(t, image.Pt(90, 90))
	rapid.Check(t, func(t *rapid.T) {
		point := func(name string, least int) image.Point {
			return image.Pt(rapid.IntRange(least, 45).Draw(t, name+".x"), rapid.IntRange(least, 45).Draw(t, name+".y"))
		}
		region := whole.Region(image.Rectangle{Max: point("from", 1)}.Add(point("corner", 0)))
		defer region.Close()
		alone := region.Clone()
		defer alone.Close()
		size, filter := point("to", 1), rapid.SampledFrom(pillowFilters).Draw(t, "filter")
		require.Equal(t, resized(t, alone, size, filter), resized(t, region, size, filter))
		require.Equal(t, alone.ToBytes(), resized(t, region, sizeOf(region), filter))
	})
}

func BenchmarkResize(b *testing.B) {
	for _, from := range []image.Point{{640, 480}, {1920, 1080}, {4000, 3000}} {
		for _, filter := range []Filter{PILBilinear, Area} {
			b.Run(fmt.Sprint(from.X, "/", filter), func(b *testing.B) {
				img := noise(b, from)
				for b.Loop() {
					resized(b, img, image.Pt(224, 224), filter)
				}
			})
		}
	}
}
