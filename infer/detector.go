package infer

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"

	"andon/internal/core"
)

// Detections go down to a score far below any sensible threshold, since rules count objects from them.
const (
	DetectionFloor = 0.05
	maxDetections  = 300
)

// detector holds what all layouts of boxes share.
type detector struct {
	classes
	// iou is the overlap beyond which a weaker box of the same class is dropped; 1 keeps all.
	iou float64
}

// newDetector takes each family's own default overlap.
func newDetector(card Card, c classes) detector {
	iou := 1.0
	switch card.Output {
	case YOLOv8, YOLO11:
		iou = 0.7
	case YOLOv5, YOLOX:
		iou = 0.45
	}
	return detector{c, cmp.Or(card.Boxes.IoU, iou)}
}

// sightings collects one picture's candidates.
type sightings struct {
	detector
	best  []float64 // for each class, without any floor
	boxes []core.Detection
}

func (d detector) begin() *sightings {
	return &sightings{detector: d, best: make([]float64, len(d.names))}
}

// addScored takes a candidate with a score for each class, and calls box only if it is worth keeping.
func (s *sightings) addScored(scores []float32, objectness float32, box func() core.Box) {
	top := 0
	for class, score := range scores {
		if weighted := float64(score * objectness); weighted > s.best[class] {
			s.best[class] = weighted
		}
		if score > scores[top] {
			top = class
		}
	}
	if score := scores[top] * objectness; score >= DetectionFloor {
		s.keep(top, score, box())
	}
}

// addLabelled takes a candidate whose class the model has chosen.
func (s *sightings) addLabelled(label, score float32, box core.Box) error {
	if score == 0 || math.IsNaN(float64(label)) {
		return nil // a row that only pads the list, or the trial run's
	}
	class := int(label)
	if float32(class) != label || class < 0 || class >= len(s.names) {
		return fmt.Errorf("it returned the class %g, but the card's %d classes count from 0: correct `classes` or `output`", label, len(s.names))
	}
	if _, err := probability(float64(score)); err != nil {
		return err
	}
	if s.best[class] = max(s.best[class], float64(score)); score >= DetectionFloor {
		s.keep(class, score, box)
	}
	return nil
}

func (s *sightings) keep(class int, score float32, box core.Box) {
	if !s.isGood[class] {
		s.boxes = append(s.boxes, core.Detection{Class: s.names[class], Score: core.Score(min(score, 1)), Box: box})
	}
}

func (s *sightings) finish(at placement) (found finding, err error) {
	for class, score := range s.best {
		if s.best[class], err = probability(score); err != nil {
			return found, err
		}
	}
	found.Classes = s.ranked(s.best)
	slices.SortStableFunc(s.boxes, strongestFirst)
	for _, candidate := range s.boxes {
		if len(found.Detections) == maxDetections {
			break
		}
		if !slices.ContainsFunc(found.Detections, func(kept core.Detection) bool {
			return kept.Class == candidate.Class && overlap(kept.Box, candidate.Box) > s.iou
		}) {
			found.Detections = append(found.Detections, candidate)
		}
	}
	for i := range found.Detections {
		found.Detections[i].Box = at.toSource(found.Detections[i].Box)
	}
	return found, nil
}

func strongestFirst(a, b core.Detection) int { return cmp.Compare(b.Score, a.Score) }

// overlap is the intersection over the union.
func overlap(a, b core.Box) float64 {
	shared := areaOf(intersect(a, b))
	return min(shared/(areaOf(a)+areaOf(b)-shared), 1)
}

func intersect(a, b core.Box) core.Box {
	return core.Box{max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])}
}

func areaOf(b core.Box) float64 { return max(0, b[2]-b[0]) * max(0, b[3]-b[1]) }

func boxOf(r image.Rectangle) core.Box {
	return core.Box{float64(r.Min.X), float64(r.Min.Y), float64(r.Max.X), float64(r.Max.Y)}
}

func scaleBox(b core.Box, x, y float64) core.Box {
	return core.Box{b[0] * x, b[1] * y, b[2] * x, b[3] * y}
}

func shiftBox(b core.Box, x, y float64) core.Box {
	return core.Box{b[0] + x, b[1] + y, b[2] + x, b[3] + y}
}
