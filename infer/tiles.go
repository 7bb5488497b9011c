package infer

import (
	"cmp"
	"errors"
	"image"
	"slices"

	"gocv.io/x/gocv"

	"andon/internal/core"
)

// maxTiles allows for a 100-megapixel picture in tiles of 224 pixels.
const maxTiles = 4096

// Tiles cuts a picture into pieces that are scored one by one, so that small defects keep their pixels.
type Tiles struct {
	// Width and Height are in the picture's pixels. Unless given, they are the model's input's.
	Width  int `yaml:"width,omitempty"`
	Height int `yaml:"height,omitempty"`
	// Overlap is the least share of a tile that its neighbour covers too, 0.2 unless given.
	Overlap *float64 `yaml:"overlap,omitempty"`
	// Whole scores the whole picture as well, for what is larger than a tile.
	Whole bool `yaml:"whole,omitempty"`
}

func (t Tiles) fittedTo(in Input) (Tiles, error) {
	if (t.Width == 0) != (t.Height == 0) {
		return t, errors.New("give both tiles.width and tiles.height, or neither")
	}
	t.Width, t.Height, t.Overlap = cmp.Or(t.Width, in.Width), cmp.Or(t.Height, in.Height), cmp.Or(t.Overlap, new(0.2))
	if t.Width < 8 || t.Height < 8 {
		return t, errors.New("set tiles.width and tiles.height, to at least 8 pixels")
	}
	if *t.Overlap < 0 || *t.Overlap > 0.75 {
		return t, errors.New("tiles.overlap is a share of a tile, from 0 to 0.75")
	}
	return t, nil
}

// cut spreads tiles evenly, so that each is whole and the outer ones end at the picture's edges.
func (t Tiles) cut(size image.Point) ([]image.Rectangle, error) {
	starts := func(length, tile int) []int {
		spare, step := max(length-tile, 0), int(float64(tile)*(1-*t.Overlap))
		list := make([]int, 1+(spare+step-1)/step)
		for i := 1; i < len(list); i++ {
			list[i] = spare * i / (len(list) - 1)
		}
		return list
	}
	lefts, tops := starts(size.X, t.Width), starts(size.Y, t.Height)
	if count := len(lefts) * len(tops); count > maxTiles {
		return nil, core.Invalidf("%d x %d pixels make %d tiles, and the limit is %d: enlarge the tiles in the card", size.X, size.Y, count, maxTiles)
	}
	var tiles []image.Rectangle
	for _, top := range tops {
		for _, left := range lefts {
			tiles = append(tiles, image.Rect(left, top, left+min(t.Width, size.X), top+min(t.Height, size.Y)))
		}
	}
	if t.Whole && len(tiles) > 1 {
		tiles = append(tiles, image.Rectangle{Max: size})
	}
	return tiles, nil
}

// tiledDetection remembers the area in which a detection was looked for.
type tiledDetection struct {
	core.Detection
	tile core.Box
}

// sameObject is true if two tiles' boxes agree within the area that both cover, or one is a piece of the other.
func (d tiledDetection) sameObject(other tiledDetection) bool {
	if d.Class != other.Class || d.tile == other.tile {
		return false
	}
	common := intersect(d.tile, other.tile)
	return overlap(intersect(d.Box, common), intersect(other.Box, common)) > 0.5 || d.pieceOf(other.Box) || other.pieceOf(d.Box)
}

// pieceOf is true if d lies within a box, and ends at an edge of its tile that the box crosses.
func (d tiledDetection) pieceOf(whole core.Box) bool {
	near := 0.02 * (d.tile[2] - d.tile[0])
	for side, outward := range [...]float64{-1, -1, 1, 1} {
		if (d.tile[side]-d.Box[side])*outward < near && (whole[side]-d.tile[side])*outward > near {
			return areaOf(intersect(d.Box, whole)) > 0.8*areaOf(d.Box)
		}
	}
	return false
}

// inspectTiles gives each class the score of its worst tile.
func (m *Model) inspectTiles(img gocv.Mat) (all finding, err error) {
	if err := checkPicture(img); err != nil {
		return all, err
	}
	tiles, err := m.card.Tiles.cut(sizeOf(img))
	if err != nil {
		return all, err
	}
	var detections []tiledDetection
	for _, tile := range tiles {
		region := img.Region(tile)
		found, err := m.inspectWhole(region)
		region.Close()
		if err != nil {
			return finding{}, err
		}
		left, top := float64(tile.Min.X), float64(tile.Min.Y)
		all.Classes = bestOfEach(append(all.Classes, found.Classes...))
		for _, detection := range found.Detections {
			detection.Box = shiftBox(detection.Box, left, top)
			detections = append(detections, tiledDetection{detection, boxOf(tile)})
		}
		for _, heat := range found.heat {
			heat.area = shiftBox(heat.area, left, top)
			all.heat = append(all.heat, heat)
		}
	}
	if all.Detections = joinAcrossTiles(detections); all.heat != nil {
		all.Detections = all.Detections[:1]
	}
	return all, nil
}

// joinAcrossTiles makes one detection of an object that several tiles saw, whole or in part.
func joinAcrossTiles(detections []tiledDetection) []core.Detection {
	slices.SortStableFunc(detections, func(a, b tiledDetection) int { return strongestFirst(a.Detection, b.Detection) })
	var objects [][]tiledDetection
	for _, next := range detections {
		first := -1
		for i, views := range objects {
			switch {
			case !slices.ContainsFunc(views, next.sameObject):
			case first < 0:
				first, objects[i] = i, append(views, next)
			case !shareTile(objects[first], views): // next is the middle of an object whose ends were apart
				objects[first], objects[i] = append(objects[first], views...), nil
			}
		}
		objects = slices.DeleteFunc(objects, func(views []tiledDetection) bool { return views == nil })
		if first < 0 && len(objects) < maxDetections {
			objects = append(objects, []tiledDetection{next})
		}
	}
	var joined []core.Detection
	for _, views := range objects {
		object := views[0].Detection
		for _, view := range views[1:] {
			// A faint box must not stretch a sure one.
			if b := object.Box; view.Score >= object.Score/2 {
				object.Box = core.Box{min(b[0], view.Box[0]), min(b[1], view.Box[1]), max(b[2], view.Box[2]), max(b[3], view.Box[3])}
			}
		}
		joined = append(joined, object)
	}
	return joined
}

// shareTile is true if one tile saw both, which makes them two objects.
func shareTile(a, b []tiledDetection) bool {
	return slices.ContainsFunc(a, func(x tiledDetection) bool {
		return slices.ContainsFunc(b, func(y tiledDetection) bool { return x.tile == y.tile })
	})
}
