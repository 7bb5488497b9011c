package teach

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"runtime"
	"slices"
	"sync/atomic"

	"gocv.io/x/gocv"

	"andon/infer"
	"andon/internal/core"
)

// keptBytes bounds the shrunk pictures that stay in memory. The others are loaded again when needed.
const keptBytes = 96 << 20

// photo is what Fit knows of an example.
type photo struct {
	Example
	index int
	// size is the original's. It chooses the model's shape and raises a warning, and is never learned.
	size   image.Point
	digest [sha256.Size]byte
	sketch sketch
	// pixels is nil, or the BGR picture shrunk to keptAt.
	pixels []byte
	keptAt image.Point
	fold   int
}

func (p *photo) good() bool { return p.Label == core.Good }

func (p *photo) name() string { return cmp.Or(p.Name, fmt.Sprint("example ", p.index+1)) }

func aspectOf(size image.Point) float64 { return float64(size.X) / float64(max(size.Y, 1)) }

func sizeOf(input infer.Input) image.Point { return image.Pt(input.Width, input.Height) }

// survey loads every example, and sorts them by content, so that neither names nor order reach
// the model. It names several unreadable pictures at once, since they seldom come alone.
func (t *teacher) survey(ctx context.Context, examples []Example) ([]*photo, error) {
	photos, failures := make([]*photo, len(examples)), make([]error, len(examples))
	var kept atomic.Int64
	err := t.each(ctx, Reading, len(examples), func(i int) error {
		p := &photo{Example: examples[i], index: i}
		photos[i], failures[i] = p, p.survey(t.backbone)
		if kept.Add(int64(len(p.pixels))) > keptBytes {
			p.pixels = nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil }); len(failures) > 0 {
		const named = 10
		return nil, fmt.Errorf("%d of %d pictures cannot be read; replace or remove them:\n%w",
			len(failures), len(examples), errors.Join(failures[:min(len(failures), named)]...))
	}
	slices.SortStableFunc(photos, func(a, b *photo) int {
		return cmp.Or(bytes.Compare(a.digest[:], b.digest[:]), cmp.Compare(a.Label, b.Label))
	})
	return photos, nil
}

// survey shrinks the picture at its own aspect ratio, which as a rule is the model's too.
func (p *photo) survey(backbone Backbone) error {
	whole, err := p.Load()
	if err != nil {
		return err
	}
	defer whole.Close()
	p.size = image.Pt(whole.Cols(), whole.Rows())
	input := backbone.inputFor(aspectOf(p.size))
	small, err := infer.Resize(whole, sizeOf(input), input.Filter)
	if err != nil {
		return core.Invalidf("%s: %w", p.name(), err)
	}
	defer small.Close()
	p.pixels, p.keptAt = small.ToBytes(), sizeOf(input)
	p.digest = sha256.Sum256(p.pixels)
	p.sketch, err = sketchOf(small)
	return err
}

// with lends the picture as the model sees it, to be read only.
func (p *photo) with(input infer.Input, use func(img gocv.Mat) error) error {
	small, err := p.shrunk(input)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(p.pixels) // which the Mat may point into
	defer small.Close()
	return use(small)
}

func (p *photo) shrunk(input infer.Input) (gocv.Mat, error) {
	if p.pixels != nil && p.keptAt == sizeOf(input) {
		return gocv.NewMatFromBytes(input.Height, input.Width, gocv.MatTypeCV8UC3, p.pixels)
	}
	whole, err := p.Load()
	if err != nil {
		return gocv.Mat{}, err
	}
	defer whole.Close()
	return infer.Resize(whole, sizeOf(input), input.Filter)
}

func typicalAspect(photos []*photo) float64 {
	aspects := make([]float64, len(photos))
	for i, p := range photos {
		aspects[i] = aspectOf(p.size)
	}
	return quantile(0.5, aspects)
}

// those returns the items that pass a test, in a new slice.
func those[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// spread picks at most n items, evenly from first to last.
func spread[T any](items []T, n int) []T {
	picked := make([]T, min(n, len(items)))
	for i := range picked {
		picked[i] = items[i*len(items)/len(picked)]
	}
	return picked
}
