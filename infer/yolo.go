package infer

import (
	"errors"
	"fmt"
	"image"
	"math"

	"andon/internal/core"
)

// yolo reads the one tensor in which a YOLO model lists its candidates.
type yolo struct {
	detector
	layout Output
	extra  int // values after the scores, which are not used
}

func (y yolo) decode(outputs []Tensor, at placement) (finding, error) {
	t, seen := outputs[0], y.begin()
	axis, size, read := 2, 5+len(y.names)+y.extra, y.readRows
	switch y.layout {
	case YOLOv8, YOLO11:
		axis, size, read = 1, 4+len(y.names)+y.extra, y.readColumns
	case YOLOv10, YOLO26:
		size, read = 6+y.extra, y.readFinal
	}
	if len(t.Shape) != 3 || t.Shape[0] != 1 || t.Shape[axis] != size {
		return finding{}, fmt.Errorf("its output has the shape %v, but %s with %d classes has %d values for each box: correct `classes` or `output` in the card",
			t.Shape, y.layout, len(y.names), size)
	}
	if err := read(t, at, seen); err != nil {
		return finding{}, err
	}
	return seen.finish(at)
}

// readColumns reads [1, 4+classes, N]. It goes along the rows, as the memory does.
func (y yolo) readColumns(t Tensor, _ placement, seen *sightings) error {
	count := t.Shape[2]
	topScore, topClass := make([]float32, count), make([]int32, count)
	for class := range y.names {
		var best float32
		for i, score := range t.Data[(4+class)*count:][:count] {
			if score > best {
				best = score
			}
			if score >= DetectionFloor && score > topScore[i] {
				topScore[i], topClass[i] = score, int32(class)
			}
		}
		seen.best[class] = float64(best)
	}
	for i, score := range topScore {
		if score > 0 {
			seen.keep(int(topClass[i]), score, CentreSize.corners([]float32{t.Data[i], t.Data[count+i], t.Data[2*count+i], t.Data[3*count+i]}))
		}
	}
	return nil
}

// readRows reads [1, N, 5+classes]: a box, how likely it holds anything, and then which class.
func (y yolo) readRows(t Tensor, at placement, seen *sightings) error {
	var cells []gridCell
	if y.layout == YOLOX {
		if cells = yoloxGrid(at.canvas, t.Shape[1]); len(cells) != t.Shape[1] {
			return fmt.Errorf("it returns %d boxes, which is no YOLOX grid for %d x %d pixels: correct `output` in the card", t.Shape[1], at.canvas.X, at.canvas.Y)
		}
	}
	var rightmost, narrowest float32
	for i := range t.Shape[1] {
		row := t.Data[i*t.Shape[2]:]
		rightmost, narrowest = max(rightmost, row[0]), min(narrowest, row[2])
		seen.addScored(row[5:5+len(y.names)], row[4], func() core.Box {
			if cells == nil {
				return CentreSize.corners(row)
			}
			return cells[i].box(row)
		})
	}
	// Offsets stay within a few cells, while the centres of YOLOv5's boxes cross the whole input.
	if inPixels := rightmost > float32(at.canvas.X)/2; cells != nil && inPixels {
		return fmt.Errorf("its boxes are in pixels already: write `output: yolov5` in the card, with `input: {color: bgr, resize: %s, range: 255}`", LetterboxTopLeft)
	}
	if cells == nil && narrowest < -0.01 {
		return errors.New("its boxes have negative widths, as grid offsets do: write `output: yolox` in the card")
	}
	return nil
}

// readFinal reads [1, N, 6]: corners, score and class of boxes that the graph has already chosen.
func (y yolo) readFinal(t Tensor, _ placement, seen *sightings) error {
	for i := range t.Shape[1] {
		row := t.Data[i*t.Shape[2]:]
		if err := seen.addLabelled(row[5], row[4], Corners.corners(row)); err != nil {
			return err
		}
	}
	return nil
}

type gridCell struct{ x, y, stride float32 }

// yoloxGrid lists the cells of ever coarser grids, from a stride of 8, until it has enough.
func yoloxGrid(input image.Point, count int) []gridCell {
	cells := make([]gridCell, 0, count)
	for stride := 8; stride <= 64 && len(cells) < count; stride *= 2 {
		for y := range input.Y / stride {
			for x := range input.X / stride {
				cells = append(cells, gridCell{float32(x), float32(y), float32(stride)})
			}
		}
	}
	return cells
}

// box applies an offset from the cell, and the logarithm of a size, both in cells.
func (c gridCell) box(row []float32) core.Box {
	size := func(log float32) float32 { return float32(math.Exp(float64(min(log, 20)))) * c.stride }
	return CentreSize.corners([]float32{(c.x + row[0]) * c.stride, (c.y + row[1]) * c.stride, size(row[2]), size(row[3])})
}
