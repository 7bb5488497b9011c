package capture

import (
	"image"
	"image/color"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
	"pgregory.net/rapid"

	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rtspcam"
)

func brightest(img gocv.Mat, box image.Rectangle) float32 {
	view := img.Region(box)
	defer view.Close()
	levels := view.Reshape(1, 0)
	defer levels.Close()
	_, peak, _, _ := gocv.MinMaxLoc(levels)
	return peak
}

func TestMasksAreBlackInEveryPictureFromEverySource(t *testing.T) {
	// They overlap, and together cover the top left quarter.
	masks := []core.Zone{core.Rectangle(0, 0, 0.4, 0.5), {{0.1, 0}, {0.5, 0}, {0.5, 0.5}, {0.1, 0.5}}}
	folder, clip := t.TempDir(), countingClip(t, "a.mp4", 10, 5, h264)
	put(t, folder, "a.jpg", jpeg(t, 200))
	sources := map[string]string{
		"folder": folder, "video": clip, "posted": "api",
		"rtsp": serve(t, rtspcam.Options{File: clip, Loop: true}).URL(),
		"http": serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(jpeg(t, 200)) }),
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := Spec{Source: source, Masks: masks}
			camera := start(t, spec, []Watch{each})
			looks := []*Look{camera.Post(jpeg(t, 200))}
			if source != "api" {
				probed, err := Probe(patient(t), spec)
				require.NoError(t, err)
				looks = append(looks, probed, camera.receive())
			}
			for _, look := range looks {
				frames, err := look.Frames()
				require.NoError(t, err)
				requireQuarterMasked(t, frames[0], masks)
				look.Release()
			}
		})
	}
}

func requireQuarterMasked(t *testing.T, frame *Frame, masks []core.Zone) {
	quarter := image.Rectangle{Max: frame.Size().Div(2)}
	for _, zone := range []core.Zone{nil, core.Rectangle(0.25, 0.25, 0.9, 0.9), {{0.1, 0.1}, {0.9, 0.2}, {0.8, 0.9}}} {
		crop, box, err := frame.Crop(zone)
		require.NoError(t, err)
		assert.Zero(t, brightest(crop, quarter.Intersect(box).Sub(box.Min)))
		assert.Greater(t, brightest(crop, image.Rectangle{Max: box.Size()}), float32(190))
		crop.Close()
		original, _ := frame.Original(zone)
		assert.Nil(t, original)
	}
	data, err := frame.Annotate(map[string]core.Zone{"a rule": core.Rectangle(0.1, 0.1, 0.9, 0.9)}, masks)
	require.NoError(t, err)
	annotated, err := picture.Decode(data)
	require.NoError(t, err)
	defer annotated.Close()
	assert.Less(t, brightest(annotated, quarter.Inset(4)), float32(12), "black, but for JPEG's ringing")
}

func posted(t require.TestingT, data []byte, masks ...core.Zone) (*Frame, func()) {
	frames, err := decodeFile(data, masks)
	require.NoError(t, err)
	return frames[0], func() { frames[0].img.Close() }
}

func TestEveryPixelInsideAnyTriangularMaskIsBlack(t *testing.T) {
	white := plain(t, 255, picture.EncodePNG)
	rapid.Check(t, func(t *rapid.T) {
		var mask core.Zone
		for range 3 {
			mask = append(mask, core.Point{rapid.Float64Range(0, 1).Draw(t, "x"), rapid.Float64Range(0, 1).Draw(t, "y")})
		}
		frame, release := posted(t, white, mask)
		defer release()
		pixels, size := frame.img.ToBytes(), frame.Size()
		for i := range size.X * size.Y {
			x, y, left := (float64(i%size.X)+0.5)/float64(size.X), (float64(i/size.X)+0.5)/float64(size.Y), 0
			for k, a := range mask {
				b := mask[(k+1)%3]
				if cross := (b[0]-a[0])*(y-a[1]) - (b[1]-a[1])*(x-a[0]); cross > 0 {
					left++
				} else if cross < 0 {
					left--
				}
			}
			if (left == 3 || left == -3) && pixels[3*i] != 0 {
				t.Fatalf("pixel %d, %d shows", i%size.X, i/size.X)
			}
		}
	})
}

func TestCrop(t *testing.T) {
	frame, release := posted(t, plain(t, 255, picture.EncodePNG))
	crop, box, err := frame.Crop(core.Zone{{0.25, 0.25}, {0.75, 0.25}, {0.25, 0.75}})
	require.NoError(t, err)
	defer crop.Close()
	assert.Equal(t, image.Rect(40, 30, 120, 90), box)
	assert.InDelta(t, 255.0/2, crop.Mean().Val1, 5)
	assert.Zero(t, brightest(crop, image.Rect(45, 35, 80, 60)))

	_, _, err = frame.Crop(core.Rectangle(0.5, 0.5, 0.501, 0.6))
	assert.ErrorContains(t, err, "covers no pixel")

	whole, _, err := frame.Crop(nil)
	require.NoError(t, err)
	defer whole.Close()
	release()
	assert.InDelta(t, 255, whole.Mean().Val1, 0.01, "a crop outlives its frame")
}

func TestOriginalIsOnlyForAWholeJPEGOrPNG(t *testing.T) {
	for mediaType, data := range map[string][]byte{
		"image/jpeg": jpeg(t, 9), "image/png": plain(t, 9, picture.EncodePNG), "": []byte("P5 1 1 255\nx"),
	} {
		frame, release := posted(t, data)
		original, got := frame.Original(core.Rectangle(0, 0, 1, 1))
		assert.Equal(t, mediaType, got)
		assert.Equal(t, mediaType != "", original != nil)
		original, _ = frame.Original(core.Zone{{0, 0}, {1, 0}, {1, 1}})
		assert.Nil(t, original)
		release()
	}
}

func chequered(width, height int) gocv.Mat {
	img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(40, 80, 120, 0), height, width, gocv.MatTypeCV8UC3)
	for x := 0; x < width; x += 40 {
		for y := 0; y < height; y += 40 {
			_ = gocv.Rectangle(&img, image.Rect(x, y, x+20, y+20), color.RGBA{R: 220, G: 200, B: 180}, -1)
		}
	}
	return img
}

func TestMeasureAgreesWithEveryPixelAndSeesASlightBlur(t *testing.T) {
	img := chequered(1920, 1080)
	defer img.Close()
	sharp, mean := Measure(img), img.Mean()
	assert.InDeltaSlice(t, []float64{mean.Val1, mean.Val2, mean.Val3}, []float64{sharp.Blue, sharp.Green, sharp.Red}, 3)
	assert.InDelta(t, 0.114*mean.Val1+0.587*mean.Val2+0.299*mean.Val3, sharp.Brightness, 3)
	assert.InDelta(t, 116.3*0.433, sharp.Contrast, 3)

	require.NoError(t, gocv.GaussianBlur(img, &img, image.Point{}, 1, 1, gocv.BorderDefault))
	assert.Less(t, Measure(img).Sharpness, sharp.Sharpness/2)

	view := img.Region(image.Rect(5, 5, 15, 15))
	defer view.Close()
	assert.InDelta(t, 220, Measure(view).Red, 1)
}

func BenchmarkMeasure1080p(b *testing.B) {
	img := chequered(1920, 1080)
	defer img.Close()
	for b.Loop() {
		Measure(img)
	}
}

func TestMeasureStaysInsideThePictureAtAnySize(t *testing.T) {
	for _, size := range []image.Point{{3, 3}, {3, 500}, {500, 3}, {97, 98}, {9000, 4}} {
		img := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(255, 255, 255, 0), size.Y, size.X, gocv.MatTypeCV8UC3)
		assert.Equal(t, core.ImageStats{Brightness: 255, Red: 255, Green: 255, Blue: 255}, Measure(img).ImageStats, size)
		img.Close()
	}
}
