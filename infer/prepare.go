package infer

import (
	"cmp"
	"fmt"
	"image"
	"math"

	"gocv.io/x/gocv"

	"andon/internal/core"
	"andon/internal/picture"
)

// placement is where a picture lies in a model's input.
type placement struct {
	source image.Point // the picture's size
	canvas image.Point // the input's size
	// scaled is the resized picture on the canvas: smaller for a letterbox, larger for a crop.
	scaled image.Rectangle
	// zoomX and zoomY are the input's pixels for each of the picture's.
	zoomX, zoomY float64
}

// place rounds as Ultralytics, YOLOX and torchvision each do: one pixel's shift changes scores.
func (in Input) place(source image.Point) placement {
	canvas := image.Pt(in.Width, in.Height)
	w, h := float64(source.X), float64(source.Y)
	ratio := min(float64(canvas.X)/w, float64(canvas.Y)/h)
	var size, corner image.Point
	switch in.Resize {
	case NoResize:
		canvas, size = source, source
	case Stretch:
		size = canvas
	case LetterboxTopLeft:
		size = image.Pt(max(1, int(w*ratio)), max(1, int(h*ratio)))
	case Letterbox:
		size = image.Pt(max(1, int(math.RoundToEven(w*ratio))), max(1, int(math.RoundToEven(h*ratio))))
	case CenterCrop:
		cover := image.Pt(cmp.Or(in.ShortSide, canvas.X), cmp.Or(in.ShortSide, canvas.Y))
		size = image.Pt(max(cover.X, cover.Y*source.X/source.Y), max(cover.Y, cover.X*source.Y/source.X))
		corner = image.Pt(int(math.RoundToEven(float64(canvas.X-size.X)/2)), int(math.RoundToEven(float64(canvas.Y-size.Y)/2)))
	}
	if in.Stride > 0 && in.Resize != CenterCrop {
		canvas = size.Add(image.Pt((canvas.X-size.X)%in.Stride, (canvas.Y-size.Y)%in.Stride))
	}
	if in.Resize == Letterbox {
		corner = canvas.Sub(size).Div(2)
	}
	at := placement{source, canvas, image.Rectangle{corner, corner.Add(size)}, float64(size.X) / w, float64(size.Y) / h}
	if in.Resize == Letterbox || in.Resize == LetterboxTopLeft {
		at.zoomX, at.zoomY = ratio, ratio // the boxes that it learned from were scaled without rounding
	}
	return at
}

// toSource takes a box from the input's pixels to the picture's, and clips it there.
func (p placement) toSource(box core.Box) core.Box {
	for i := 0; i < len(box); i += 2 {
		box[i] = min(max((box[i]-float64(p.scaled.Min.X))/p.zoomX, 0), float64(p.source.X))
		box[i+1] = min(max((box[i+1]-float64(p.scaled.Min.Y))/p.zoomY, 0), float64(p.source.Y))
	}
	return box
}

// preparer turns pictures into a model's input.
type preparer struct {
	Input
	// levels gives each of the model's channels its value for each 8-bit level.
	levels [3][256]float32
}

func newPreparer(in Input) *preparer {
	p := &preparer{Input: in}
	ofChannel := func(values []float64, channel int, otherwise float32) float32 {
		if len(values) == 0 {
			return otherwise
		}
		return float32(values[channel%len(values)])
	}
	for channel := range p.levels {
		for level := range 256 {
			scaled := float32(float64(level) * cmp.Or(in.Range, 1) / 255)
			p.levels[channel][level] = (scaled - ofChannel(in.Mean, channel, 0)) / ofChannel(in.Std, channel, 1)
		}
	}
	return p
}

// prepare fills `into`, whose memory it reuses.
func (p *preparer) prepare(img gocv.Mat, into *Tensor) (placement, error) {
	at := p.place(sizeOf(img))
	if p.Resize == NoResize && at.source != image.Pt(cmp.Or(p.Width, at.source.X), cmp.Or(p.Height, at.source.Y)) {
		return at, core.Invalidf("the picture has %d x %d pixels, the model takes %d x %d, and its card says `resize: none`",
			at.source.X, at.source.Y, p.Width, p.Height)
	}
	if at.scaled.Dx()*at.scaled.Dy() > picture.MaxPixels {
		return at, core.Invalidf("a picture of %d x %d pixels is too narrow to crop its centre", at.source.X, at.source.Y)
	}
	if at.scaled.Size() != at.source {
		resized, err := Resize(img, at.scaled.Size(), p.Filter)
		if err != nil {
			return at, err
		}
		defer resized.Close()
		img = resized
	}
	source, err := pixelsOf(img)
	if err != nil {
		return at, fmt.Errorf("reading the picture: %w", err)
	}
	p.pack(source, at, into)
	return at, nil
}

func (p *preparer) pack(source pixels, at placement, into *Tensor) {
	channels, area := p.Color.channels(), at.canvas.X*at.canvas.Y
	into.Shape = []int{1, channels, at.canvas.Y, at.canvas.X}
	channelStep, pixelStep := area, 1
	if p.Layout == NHWC {
		into.Shape = []int{1, at.canvas.Y, at.canvas.X, channels}
		channelStep, pixelStep = 1, channels
	}
	if cap(into.Data) < channels*area {
		into.Data = make([]float32, channels*area)
	}
	into.Data = into.Data[:channels*area]
	shown := at.scaled.Intersect(image.Rectangle{Max: at.canvas})
	pad := *cmp.Or(p.Pad, new(uint8(114)))
	for y := range at.canvas.Y {
		var row []uint8
		left := 0
		if y >= shown.Min.Y && y < shown.Max.Y {
			row, left = source.row(y - at.scaled.Min.Y)[3*(shown.Min.X-at.scaled.Min.X):][:3*shown.Dx()], shown.Min.X
		}
		for channel := range channels {
			out, levels := into.Data[channel*channelStep+y*at.canvas.X*pixelStep:], &p.levels[channel]
			for x := range left {
				out[x*pixelStep] = levels[pad]
			}
			p.packRow(row, channel, out[left*pixelStep:], pixelStep)
			for x := left + len(row)/3; x < at.canvas.X; x++ {
				out[x*pixelStep] = levels[pad]
			}
		}
	}
}

func (p *preparer) packRow(bgr []uint8, channel int, out []float32, step int) {
	levels := &p.levels[channel]
	switch p.Color {
	case Gray:
		// ITU-R 601 luma, in 16-bit fixed point.
		for i, o := 0, 0; i+2 < len(bgr); i, o = i+3, o+step {
			out[o] = levels[uint8((7471*int(bgr[i])+38470*int(bgr[i+1])+19595*int(bgr[i+2])+1<<15)>>16)]
		}
		return
	case RGB:
		channel = 2 - channel
	}
	for i, o := channel, 0; i < len(bgr); i, o = i+3, o+step {
		out[o] = levels[bgr[i]]
	}
}
