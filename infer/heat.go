package infer

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// heatMap is a grid of scores over part of a picture.
type heatMap struct {
	values []float32
	size   image.Point
	area   core.Box // in the picture's pixels
}

// newHeatMap starts a map, without values, for those cells of a grid over the input that show the picture.
func newHeatMap(width, height int, at placement) (heatMap, image.Rectangle) {
	cellW, cellH := float64(at.canvas.X)/float64(width), float64(at.canvas.Y)/float64(height)
	cells := image.Rect(
		int(float64(at.scaled.Min.X)/cellW), int(float64(at.scaled.Min.Y)/cellH),
		int(math.Ceil(float64(at.scaled.Max.X)/cellW)), int(math.Ceil(float64(at.scaled.Max.Y)/cellH)),
	).Intersect(image.Rect(0, 0, width, height))
	return heatMap{
		values: make([]float32, 0, cells.Dx()*cells.Dy()),
		size:   cells.Size(),
		area:   at.toSource(scaleBox(boxOf(cells), cellW, cellH)),
	}, cells
}

func heatMapOf(t Tensor, at placement) (heatMap, error) {
	shape := t.Shape
	if len(shape) == 4 && shape[3] == 1 && shape[1] > 1 {
		shape = shape[:3]
	}
	if len(shape) < 2 || len(t.Data) == 0 || shape[len(shape)-2]*shape[len(shape)-1] != len(t.Data) ||
		len(shape) == 2 && shape[0] == 1 {
		return heatMap{}, fmt.Errorf("an output of the shape %v is not one map", t.Shape)
	}
	height, width := shape[len(shape)-2], shape[len(shape)-1]
	heat, cells := newHeatMap(width, height, at)
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		heat.values = append(heat.values, t.Data[y*width:][cells.Min.X:cells.Max.X]...)
	}
	return heat, nil
}

// withHeatMap extends a decoder to a model whose second output is a heat map.
func withHeatMap(decode decoder) decoder {
	return func(outputs []Tensor, at placement) (finding, error) {
		found, err := decode(outputs, at)
		if err != nil {
			return found, err
		}
		heat, err := heatMapOf(outputs[1], at)
		if err != nil {
			return found, fmt.Errorf("tensors.heat_map: %w", err)
		}
		return found.withHeat(heat), nil
	}
}

func (f finding) withHeat(heat heatMap) finding {
	f.heat = []heatMap{heat}
	f.Detections = []core.Detection{{Class: f.Top().Class, Score: f.Top().Score, Box: heat.hottest()}}
	return f
}

// hottest is the box around the peak and the cells joined to it that are nearer to it than to the mean.
func (h heatMap) hottest() core.Box {
	peak, sum := 0, 0.0
	for i, value := range h.values {
		if sum += float64(value); value > h.values[peak] {
			peak = i
		}
	}
	edge := (h.values[peak] + float32(sum/float64(len(h.values)))) / 2
	var region image.Rectangle
	seen := make([]bool, len(h.values))
	for pending := []image.Point{{peak % h.size.X, peak / h.size.X}}; len(pending) > 0; {
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if i := p.Y*h.size.X + p.X; p.In(image.Rectangle{Max: h.size}) && !seen[i] && (h.values[i] >= edge || i == peak) {
			seen[i], region = true, region.Union(image.Rect(p.X, p.Y, p.X+1, p.Y+1))
			pending = append(pending, image.Pt(p.X-1, p.Y), image.Pt(p.X+1, p.Y), image.Pt(p.X, p.Y-1), image.Pt(p.X, p.Y+1))
		}
	}
	box := scaleBox(boxOf(region), (h.area[2]-h.area[0])/float64(h.size.X), (h.area[3]-h.area[1])/float64(h.size.Y))
	return intersect(shiftBox(box, h.area[0], h.area[1]), h.area) // rounding may take it past the edge
}

// HasHeatMap is true if HeatMap can be called.
func (m *Model) HasHeatMap() bool { return m.heats }

// HeatMap scores a picture as Score does, and also returns a float32 Mat of the picture's size with
// the score at each pixel. What the model did not see has the lowest value. The caller closes the Mat.
func (m *Model) HeatMap(img gocv.Mat) (core.Evidence, gocv.Mat, error) {
	found, err := m.inspect(img)
	if err == nil && found.heat == nil {
		err = core.Invalid(errors.New("the model has no heat map"))
	}
	if err != nil {
		return core.Evidence{}, gocv.Mat{}, err
	}
	lowest := math.Inf(1)
	for _, tile := range found.heat {
		lowest = min(lowest, float64(slices.Min(tile.values)))
	}
	whole := gocv.NewMatWithSizeFromScalar(gocv.NewScalar(lowest, 0, 0, 0), img.Rows(), img.Cols(), gocv.MatTypeCV32F)
	for _, tile := range found.heat {
		if err := tile.raise(whole); err != nil {
			whole.Close()
			return core.Evidence{}, gocv.Mat{}, err
		}
	}
	return found.Evidence, whole, nil
}

// raise lifts a picture-sized map to at least h's values.
func (h heatMap) raise(whole gocv.Mat) error {
	area := image.Rect(int(h.area[0]), int(h.area[1]), int(math.Ceil(h.area[2])), int(math.Ceil(h.area[3])))
	target, grid := whole.Region(area), gocv.NewMatWithSize(h.size.Y, h.size.X, gocv.MatTypeCV32F)
	defer target.Close()
	defer grid.Close()
	cells, err := grid.DataPtrFloat32()
	if err != nil {
		return err
	}
	copy(cells, h.values)
	if err := gocv.Resize(grid, &grid, area.Size(), 0, 0, gocv.InterpolationLinear); err != nil {
		return err
	}
	return gocv.Max(target, grid, &target)
}

// Paint tints img with its heat map: blue at 0, through green, to red at 1, so that pictures can
// be compared. A map that goes beyond 1 is scaled to its own peak. The caller closes the result.
func Paint(img, heat gocv.Mat) (gocv.Mat, error) {
	_, peak, _, _ := gocv.MinMaxLoc(heat)
	painted := gocv.NewMat()
	const turbo = 20 // a colour map that GoCV has no name for
	err := errors.Join(
		heat.ConvertToWithParams(&painted, gocv.MatTypeCV8U, 255/max(peak, 1), 0),
		gocv.ApplyColorMap(painted, &painted, turbo),
		gocv.AddWeighted(img, 0.55, painted, 0.45, 0, &painted),
	)
	if err != nil {
		painted.Close()
		return gocv.Mat{}, err
	}
	return painted, nil
}
