package export

import (
	"cmp"
	"image"
	"regexp"
	"slices"
	"strings"

	"andon/agent/wire"
	"andon/internal/core"
)

// box is in fractions of the frame.
type box struct {
	class string
	core.Box
}

var wholeFrame = core.Box{0, 0, 1, 1}

// detected returns what the model marked at or above the threshold. People label whole frames, so
// their class picks among the marks, or else renames them.
func detected(record wire.Inspection, class string) []core.Detection {
	marks := slices.DeleteFunc(slices.Clone(record.Detections), func(d core.Detection) bool {
		return record.ReviewAt == nil || d.Score < *record.ReviewAt || d.Class == string(core.Good)
	})
	other := func(d core.Detection) bool { return classFolder(d.Class) != classFolder(class) }
	if same := slices.DeleteFunc(slices.Clone(marks), other); class != "" && len(same) > 0 {
		return same
	}
	for i := range marks {
		marks[i].Class = cmp.Or(class, marks[i].Class)
	}
	return marks
}

// boxesOf never returns none for a defect, which would teach that it is background: where the model
// marked nothing, the box is the whole frame.
func boxesOf(record wire.Inspection, class string, size image.Point) (boxes []box) {
	crop := cmp.Or(record.Crop, core.Box{0, 0, float64(size.X), float64(size.Y)})
	for _, mark := range detected(record, class) {
		b := box{class: classFolder(mark.Class)}
		for i, pixel := range mark.Box {
			b.Box[i] = min(max((pixel-crop[i%2])/(crop[2+i%2]-crop[i%2]), 0), 1)
		}
		if b.Box[2] > b.Box[0] && b.Box[3] > b.Box[1] {
			boxes = append(boxes, b)
		}
	}
	if len(boxes) == 0 {
		return []box{{classFolder(class), wholeFrame}}
	}
	return boxes
}

const noLabel = "no_label" // CVAT's folder for pictures without one

var (
	notInNames = regexp.MustCompile(`[^\pL\pM\pN]+`)
	// Windows cannot make folders of these names.
	deviceName = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
)

// classFolder makes a defect's class a name that is safe on every file system, and never good.
func classFolder(class string) string {
	const longest = 50
	name := []rune(strings.Trim(notInNames.ReplaceAllString(strings.ToLower(class), "_"), "_"))
	switch folder := strings.TrimRight(string(name[:min(len(name), longest)]), "_"); {
	case folder == "" || folder == string(core.Good) || folder == noLabel:
		return string(core.Defect)
	case deviceName.MatchString(folder):
		return "defect_" + folder
	default:
		return folder
	}
}
