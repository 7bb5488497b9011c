// Package infer turns pictures into scores. Read gathers a model's files and card, a Network
// prepares a picture and runs the graph, and a decoder turns the graph's outputs into evidence.
package infer

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// Model scores pictures. It is safe for concurrent use.
type Model struct {
	hash    core.ModelHash
	card    Card
	classes classes
	network *Network
	decode  decoder
	heats   bool
}

// Load reads a model, tries it, and checks it against the reference images in its card.
// Whatever is wrong with the files is a core.ErrInvalid.
func Load(path string, opts Options) (*Model, error) {
	source, err := Read(path)
	if err != nil {
		return nil, err
	}
	m, err := load(source, opts)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", path, err)
	}
	return m, nil
}

func load(source *Source, opts Options) (m *Model, err error) {
	m = &Model{hash: source.hash(), card: source.Card.withYOLOInput()}
	if source.ONNX.Metadata["task"] == "obb" {
		return nil, core.Invalidf("it gives rotated boxes, which are not supported: train it for detection or segmentation")
	}
	if keys := m.card.missing(); keys != nil {
		return nil, source.askForCard(keys, opts)
	}
	if m.classes, err = newClasses(m.card); err != nil {
		return nil, core.Invalidf("%w (the card is %s)", err, source.cardPath(".yaml"))
	}
	var outputs []string
	if m.decode, outputs, err = newDecoder(source.ONNX, m.card, m.classes); err != nil {
		return nil, core.Invalid(err)
	}
	if m.network, err = open(source.ONNX, source.verbatim, m.card.Input, outputs, opts); err != nil {
		return nil, err
	}
	if err := m.verify(source); err != nil {
		return nil, errors.Join(core.Invalid(err), m.Close())
	}
	return m, nil
}

// verify makes a card that does not fit its model fail now, and not on the first part.
func (m *Model) verify(source *Source) (err error) {
	in := m.network.input
	if m.card.Tiles != nil {
		if *m.card.Tiles, err = m.card.Tiles.fittedTo(in.Input); err != nil {
			return err
		}
	}
	size := image.Pt(in.Width, in.Height)
	if size.X == 0 || size.Y == 0 {
		size = image.Pt(256, 256)
	}
	grey := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(128, 128, 128, 0), size.Y, size.X, gocv.MatTypeCV8UC3)
	defer grey.Close()
	outputs, at, err := m.network.run(grey)
	// A sound model may divide by a blank picture's contrast; its outputs' shapes still count.
	if errors.Is(err, errNotFinite) {
		err = nil
	}
	if err != nil {
		return err
	}
	trial, err := m.decode(outputs, at)
	if err != nil {
		return err
	}
	m.heats = trial.heat != nil
	return m.checkReferences(source.referenceFiles)
}

// Hash covers the model's files and its card, apart from the card's comments and spacing.
func (m *Model) Hash() core.ModelHash { return m.hash }

// Classes lists the names that appear in the evidence: all but the good ones.
func (m *Model) Classes() []string {
	names := make([]string, len(m.classes.defects))
	for i, index := range m.classes.defects {
		names[i] = m.classes.names[index]
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Bounded is true if every score lies between 0 and 1.
func (m *Model) Bounded() bool { return m.card.Output != RawScore }

// Detects is true if the detections are objects, which can be counted.
// The hottest region of a heat map is not one.
func (m *Model) Detects() bool { return m.card.Output.detects() }

// Score takes an 8-bit BGR picture, or a region of one, in whose pixels it gives the boxes.
func (m *Model) Score(img gocv.Mat) (core.Evidence, error) {
	found, err := m.inspect(img)
	if err != nil {
		return core.Evidence{}, err
	}
	return found.Evidence, nil
}

func (m *Model) inspect(img gocv.Mat) (finding, error) {
	if m.card.Tiles != nil {
		return m.inspectTiles(img)
	}
	return m.inspectWhole(img)
}

func (m *Model) inspectWhole(img gocv.Mat) (finding, error) {
	outputs, at, err := m.network.run(img)
	if err != nil {
		return finding{}, err
	}
	return m.decode(outputs, at)
}

// Close waits for the pictures that are in the runtime. Scoring fails afterwards.
func (m *Model) Close() error { return m.network.Close() }
