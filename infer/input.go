package infer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"andon/internal/onnx"
)

// maxInputSide bounds the sizes that a card or a model may ask for.
const maxInputSide = 16384

// Input is how a picture was prepared when the model was trained. Each level, from 0 to Range,
// becomes (level - Mean) / Std. Mean and Std have one value, or one for each channel in Color's order.
type Input struct {
	Color  Color  `yaml:"color,omitempty"`
	Resize Fit    `yaml:"resize,omitempty"`
	Filter Filter `yaml:"filter,omitempty"`
	// Width and Height are needed only where the model leaves them open.
	Width  int `yaml:"width,omitempty"`
	Height int `yaml:"height,omitempty"`
	// ShortSide is what CenterCrop first scales the shorter side to, if that is more than it keeps.
	ShortSide int `yaml:"short_side,omitempty"`
	// Stride makes a letterbox only as large as the next multiple of it.
	Stride int `yaml:"stride,omitempty"`
	// Pad is the grey level of a letterbox's bars, 114 unless given.
	Pad *uint8 `yaml:"pad,omitempty"`
	// Range is the value of white: 1 unless given, and 255 for a model that takes bytes.
	Range float64   `yaml:"range,omitempty"`
	Mean  []float64 `yaml:"mean,omitempty,flow"`
	Std   []float64 `yaml:"std,omitempty,flow"`
	// Layout is needed only where the input's shape does not show it.
	Layout Layout `yaml:"layout,omitempty"`
}

// Color is the channels that a model takes.
type Color string

// The channel orders.
const (
	RGB  Color = "rgb"
	BGR  Color = "bgr"
	Gray Color = "gray"
)

func (c *Color) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "grey") {
		text = []byte(Gray)
	}
	return oneOf(c, "color", text, RGB, BGR, Gray)
}

func (c Color) channels() int {
	if c == Gray {
		return 1
	}
	return 3
}

// Fit is how a picture gets the size of the model's input.
type Fit string

// The ways to fit.
const (
	Stretch          Fit = "stretch"
	Letterbox        Fit = "letterbox"
	LetterboxTopLeft Fit = "letterbox-top-left"
	CenterCrop       Fit = "center-crop"
	NoResize         Fit = "none"
)

func (f *Fit) UnmarshalText(text []byte) error {
	return oneOf(f, "resize", text, Stretch, Letterbox, LetterboxTopLeft, CenterCrop, NoResize)
}

// Layout is the order of an input's axes.
type Layout string

// The layouts: channels first, as in PyTorch, or last, as in TensorFlow.
const (
	NCHW Layout = "nchw"
	NHWC Layout = "nhwc"
)

func (l *Layout) UnmarshalText(text []byte) error { return oneOf(l, "layout", text, NCHW, NHWC) }

// missing lists the keys without which the pre-processing would be a guess.
func (in Input) missing() (keys []string) {
	if in.Color == "" {
		keys = append(keys, "input.color")
	}
	if in.Resize == "" {
		keys = append(keys, "input.resize")
	}
	if in.Filter == "" && in.Resize != NoResize {
		keys = append(keys, "input.filter")
	}
	return keys
}

// fittedTo completes in with what the model's input declares, and refuses a contradiction.
func (in Input) fittedTo(feed onnx.Value) (Input, error) {
	if keys := in.missing(); keys != nil {
		return in, fmt.Errorf("the card lacks %s", strings.Join(keys, ", "))
	}
	in, err := in.shapedLike(feed.Shape)
	if err != nil {
		return in, err
	}
	if feed.Type == onnx.Uint8 {
		if len(in.Mean)+len(in.Std) > 0 || cmp.Or(in.Range, 255) != 255 {
			return in, errors.New("the model takes bytes from 0 to 255: remove input.range, input.mean and input.std from the card")
		}
		in.Range = 255
	}
	return in, in.checkLevels()
}

func (in Input) shapedLike(shape []int64) (Input, error) {
	if shape == nil {
		shape = slices.Repeat([]int64{onnx.Dynamic}, 4)
	}
	if len(shape) != 3 && len(shape) != 4 {
		return in, fmt.Errorf("the model's input has the shape %v, which is not that of a picture", shape)
	}
	if len(shape) == 4 && shape[0] > 1 {
		return in, fmt.Errorf("the model takes %d pictures at once: export it with a batch size of 1", shape[0])
	}
	axes, channels := shape[len(shape)-3:], int64(in.Color.channels())
	if first, last := axes[0] == channels, axes[2] == channels; in.Layout == "" && first != last {
		in.Layout = map[bool]Layout{true: NCHW, false: NHWC}[first]
	}
	if in.Layout == NHWC {
		axes = []int64{axes[2], axes[0], axes[1]}
	}
	if in.Layout == "" || axes[0] > 0 && axes[0] != channels {
		return in, fmt.Errorf("the model's input has the shape %v, which does not show where %d channels (color: %s) go: "+
			"correct input.color, or set input.layout to nchw or nhwc", shape, channels, in.Color)
	}
	for i, side := range []*int{&in.Height, &in.Width} {
		if fixed := int(axes[1+i]); fixed > 0 {
			if cmp.Or(*side, fixed) != fixed {
				return in, fmt.Errorf("the model takes %d x %d pixels: remove input.width and input.height from the card", axes[2], axes[1])
			}
			*side, in.Stride = fixed, 0
		}
	}
	if in.Resize != NoResize && (in.Width == 0 || in.Height == 0) {
		return in, errors.New("the model takes pictures of any size: set input.width and input.height to the size it was trained at")
	}
	if sizes := []int{in.Width, in.Height, in.ShortSide, in.Stride}; slices.Min(sizes) < 0 || slices.Max(sizes) > maxInputSide {
		return in, fmt.Errorf("the input's sizes must lie between 1 and %d", maxInputSide)
	}
	if in.ShortSide != 0 && (in.Resize != CenterCrop || in.ShortSide < max(in.Width, in.Height)) {
		return in, errors.New("input.short_side needs `resize: center-crop`, and must be at least the model's width and height")
	}
	return in, nil
}

func (in Input) checkLevels() error {
	for _, values := range [][]float64{in.Mean, in.Std} {
		if len(values) > 1 && len(values) != in.Color.channels() {
			return fmt.Errorf("input.mean and input.std take one value, or one for each of %d channels, but %v has %d",
				in.Color.channels(), values, len(values))
		}
	}
	if in.Range < 0 || slices.ContainsFunc(in.Std, func(std float64) bool { return std <= 0 }) {
		return errors.New("input.range and input.std must be above 0")
	}
	if in.Range == 0 && slices.ContainsFunc(slices.Concat(in.Mean, in.Std), func(v float64) bool { return v > 1 }) {
		return errors.New("input.mean or input.std is above 1, but levels run from 0 to 1: add `range: 255` to input if they should run to 255")
	}
	return nil
}
