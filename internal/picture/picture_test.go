package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

const width, height = 48, 32

// pattern has no symmetry, and uses nearly all levels.
func pattern(t testing.TB) gocv.Mat {
	img := gocv.NewMatWithSize(height, width, gocv.MatTypeCV8UC3)
	t.Cleanup(func() { img.Close() })
	pixels, err := img.DataPtrUint8()
	require.NoError(t, err)
	for i := range pixels {
		pixels[i] = uint8(i*i/7 + i%3*40)
	}
	return img
}

func encoded(t testing.TB, extension string, img gocv.Mat, settings ...int) []byte {
	data, err := encode(img, gocv.FileExt(extension), append(settings, gocv.IMWriteWebpQuality, 101)...)
	require.NoError(t, err)
	return data
}

func decoded(t *testing.T, data []byte) []byte {
	t.Helper()
	img, err := Decode(data)
	require.NoError(t, err)
	defer img.Close()
	require.Equal(t, gocv.MatTypeCV8UC3, img.Type())
	return img.ToBytes()
}

func byOpenCV(t *testing.T, data []byte) []byte {
	img, err := gocv.IMDecode(data, gocv.IMReadColor)
	require.NoError(t, err)
	defer img.Close()
	return img.ToBytes()
}

func samples(t testing.TB) map[string][]byte {
	files := map[string][]byte{
		"progressive": encoded(t, ".jpg", pattern(t), gocv.IMWriteJpegProgressive, 1),
		"restarts":    encoded(t, ".jpg", pattern(t), gocv.IMWriteJpegRstInterval, 2),
	}
	for _, extension := range []string{".jpg", ".png", ".bmp", ".tif", ".webp", ".ppm"} {
		files[extension] = encoded(t, extension, pattern(t))
	}
	// A thumbnail brings an end marker of its own.
	files["thumbnail"] = withSegment(files[".jpg"], 0xe1, append(append([]byte("Exif\x00\x00"), exif(1)...), files[".jpg"]...))
	return files
}

func withSegment(jpeg []byte, marker byte, content []byte) []byte {
	return slices.Concat(jpeg[:2], binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(content)+2)), content, jpeg[2:])
}

func withChunk(file []byte, name string, content []byte) []byte {
	const afterHeader = 33
	body := append([]byte(name), content...)
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), body...)
	return slices.Concat(file[:afterHeader], binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(body)), file[afterHeader:])
}

func exif(orientation byte) []byte {
	return []byte{'M', 'M', 0, '*', 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0, 0, 0, 0, 0}
}

func TestAFileIsIncompleteUntilItsLastByte(t *testing.T) {
	for name, data := range samples(t) {
		assert.Equal(t, byOpenCV(t, data), decoded(t, data), name)
		for length := range len(data) {
			_, err := Decode(data[:length])
			require.ErrorIs(t, err, ErrIncomplete, "%s, %d of %d bytes", name, length, len(data))
		}
	}
}

func TestAFileThatIsStillBeingFilledInIsIncomplete(t *testing.T) {
	for _, extension := range []string{".jpg", ".png"} {
		for _, written := range []int{0, 1000} {
			data := encoded(t, extension, pattern(t))
			clear(data[written:])
			_, err := Decode(data)
			assert.ErrorIs(t, err, ErrIncomplete, extension)
		}
	}
}

func TestAHoleIsDamageAndNotWorthWaitingFor(t *testing.T) {
	for _, name := range []string{".jpg", "restarts", "progressive", ".png", ".tif"} {
		data := samples(t)[name]
		if middle := len(data) - 300; name == ".png" {
			data[middle]++
		} else if name == ".tif" {
			copy(data[100:], bytes.Repeat([]byte{0xff}, 40))
		} else {
			// The stray bytes draw a harmless warning, which must not hide the grave one.
			data = slices.Concat(data[:20], []byte{1, 2}, data[20:middle], data[len(data)-2:])
		}
		_, err := Decode(data)
		assert.ErrorContains(t, err, "damaged", name)
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.NotErrorIs(t, err, ErrIncomplete)
	}
}

func TestCamerasQuirksChangeNothing(t *testing.T) {
	data := encoded(t, ".jpg", pattern(t))
	end := len(data) - 2
	for name, quirky := range map[string][]byte{
		"trailer":     append(slices.Clone(data), "vendor notes\xff"...),
		"padding":     slices.Concat(data[:end], make([]byte, 1000), data[end:]),
		"stray bytes": slices.Concat(data[:20], []byte{1, 2, 3}, data[20:]),
		"broken EXIF": withSegment(data, 0xe1, []byte("Exif\x00\x00II*")),
	} {
		assert.Equal(t, decoded(t, data), decoded(t, quirky), name)
	}
}

func TestEXIFRotationIsApplied(t *testing.T) {
	jpeg, lossless := encoded(t, ".jpg", pattern(t)), encoded(t, ".png", pattern(t))
	distinct := map[string]bool{}
	for orientation := byte(1); orientation <= 8; orientation++ {
		data := withSegment(jpeg, 0xe1, append([]byte("Exif\x00\x00"), exif(orientation)...))
		assert.Equal(t, byOpenCV(t, data), decoded(t, data), orientation)
		distinct[string(decoded(t, data))] = true
	}
	assert.Len(t, distinct, 8)

	turned := gocv.NewMat()
	defer turned.Close()
	require.NoError(t, gocv.Rotate(pattern(t), &turned, gocv.Rotate90Clockwise))
	assert.Equal(t, turned.ToBytes(), decoded(t, withChunk(lossless, "eXIf", exif(6))))
}

func TestGreyAlphaAndDeepFilesGiveTheCleanPixels(t *testing.T) {
	clean, other := pattern(t), gocv.NewMat()
	defer other.Close()
	for _, extension := range []string{".png", ".tif", ".ppm"} {
		for _, factor := range []float32{257, 256, 16, 4095.0 / 255} {
			require.NoError(t, clean.ConvertToWithParams(&other, gocv.MatTypeCV16UC3, factor, 0))
			assert.Equal(t, clean.ToBytes(), decoded(t, encoded(t, extension, other)), "%s times %g", extension, factor)
		}
	}
	require.NoError(t, clean.ConvertToWithParams(&other, gocv.MatTypeCV16UC3, 4, 0))
	_, err := Decode(encoded(t, ".png", other))
	assert.ErrorContains(t, err, "may hold 8, 10 or 12 bits")

	require.NoError(t, gocv.CvtColor(clean, &other, gocv.ColorBGRToBGRA))
	assert.Equal(t, clean.ToBytes(), decoded(t, encoded(t, ".png", other)))

	require.NoError(t, gocv.CvtColor(clean, &other, gocv.ColorBGRToGray))
	var tripled []byte
	for _, level := range other.ToBytes() {
		tripled = append(tripled, level, level, level)
	}
	for _, extension := range []string{".png", ".tif", ".bmp", ".pgm"} {
		assert.Equal(t, tripled, decoded(t, encoded(t, extension, other)), extension)
	}
	assert.Equal(t, byOpenCV(t, encoded(t, ".jpg", other)), decoded(t, encoded(t, ".jpg", other)))

	var paletted bytes.Buffer
	require.NoError(t, png.Encode(&paletted, image.NewPaletted(image.Rect(0, 0, 1, 1), color.Palette{color.NRGBA{10, 20, 30, 128}})))
	assert.Equal(t, []byte{30, 20, 10}, decoded(t, paletted.Bytes()))
}

func TestLimitsHoldBeforeDecoding(t *testing.T) {
	files := samples(t)
	size := bytes.Index(files[".jpg"], []byte{0xff, 0xc0}) + 5
	copy(files[".jpg"][size:], "\xf0\x00\xf0\x00")
	copy(files[".png"][16:], "\x00\x00\xf0\x00\x00\x00\xf0\x00")
	binary.BigEndian.PutUint32(files[".png"][29:], crc32.ChecksumIEEE(files[".png"][12:29]))
	copy(files[".bmp"][18:], "\x00\xf0\x00\x00\x00\xf0\x00\x00")
	for _, data := range [][]byte{files[".jpg"], files[".png"], files[".bmp"], []byte("P5\n# camera 3\n61440 61440\n255\n")} {
		_, err := Decode(data)
		assert.ErrorContains(t, err, "61440 x 61440 pixels are more than the limit")
	}

	path := filepath.Join(t.TempDir(), "huge.png")
	require.NoError(t, os.WriteFile(path, nil, 0o644))
	require.NoError(t, os.Truncate(path, MaxBytes+1))
	_, err := Load(path)
	assert.ErrorContains(t, err, "huge.png: the file is larger than the limit")
}

func TestEncodingARegion(t *testing.T) {
	whole := pattern(t)
	region := whole.Region(image.Rect(3, 4, 20, 30))
	defer region.Close()
	alone := region.Clone()
	defer alone.Close()
	lossless, err := EncodePNG(region)
	require.NoError(t, err)
	assert.Equal(t, alone.ToBytes(), decoded(t, lossless))
	lossy, err := EncodeJPEG(region)
	require.NoError(t, err)
	assert.Equal(t, encoded(t, ".jpg", alone, gocv.IMWriteJpegQuality, 95), lossy)
	_, err = EncodeJPEG(gocv.Mat{})
	assert.Error(t, err)
}

func TestIsImageName(t *testing.T) {
	for name, want := range map[string]bool{"a.JPG": true, "b/c.Tiff": true, "a.jpg.part": false, "png": false, "Thumbs.db": false} {
		assert.Equal(t, want, IsImageName(name), name)
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		img, err := Decode(data)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
			return
		}
		defer img.Close()
		require.Equal(t, gocv.MatTypeCV8UC3, img.Type())
	})
}
