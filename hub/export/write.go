package export

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"andon/hub/export/split"
	"andon/internal/core"
	"andon/internal/table"
)

// WriteZip writes the archive that CVAT imports.
func (set *Set) WriteZip(ctx context.Context, to io.Writer) error {
	archive := zip.NewWriter(to)
	err := set.write(ctx, func(name string, content []byte) error {
		// Pictures are compressed already.
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: time.Now()})
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// WriteFolder writes the same files into a folder.
func (set *Set) WriteFolder(ctx context.Context, dir string) error {
	return set.write(ctx, func(name string, content []byte) error {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		return os.WriteFile(name, content, 0o644)
	})
}

func (set *Set) write(ctx context.Context, put func(name string, content []byte) error) error {
	frames := slices.SortedFunc(slices.Values(set.frames), func(a, b frame) int { return strings.Compare(nameOf(a.Ref), nameOf(b.Ref)) })
	report, err := json.MarshalIndent(set.Report, "", "  ")
	if err != nil {
		return err
	}
	texts := map[string][]byte{"manifest.csv": set.manifest(frames), "report.json": append(report, '\n')}
	frames = slices.DeleteFunc(frames, func(f frame) bool { return f.place.Side == split.LeftOut })
	if set.Report.Format == YOLO {
		set.addYOLO(texts, frames)
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if err := put(name, texts[name]); err != nil {
			return err
		}
	}
	for _, f := range frames {
		picture, err := f.read(ctx, set.store)
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			err = put(set.fileOf(f), picture)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (set *Set) fileOf(f frame) string {
	name, side := nameOf(f.Ref)+strings.Replace(f.picture.Extension(), "jpeg", "jpg", 1), string(f.place.Side)
	switch format := set.Report.Format; {
	case f.place.Side == split.LeftOut:
		return ""
	case format == YOLO:
		return path.Join("images", side, name)
	case format == Classes && f.Label == core.Defect:
		return path.Join(side, classFolder(f.LabelClass), name)
	default:
		return path.Join(side, string(f.Label), name)
	}
}

func (set *Set) addYOLO(texts map[string][]byte, frames []frame) {
	var classes []string
	for _, f := range frames {
		for _, b := range f.boxes {
			classes = append(classes, b.class)
		}
	}
	if slices.Sort(classes); len(classes) == 0 {
		classes = []string{string(core.Defect)}
	}
	classes = slices.Compact(classes)
	for _, f := range frames {
		var lines []byte
		for _, b := range f.boxes {
			x1, y1, x2, y2 := b.Box[0], b.Box[1], b.Box[2], b.Box[3]
			lines = fmt.Appendf(lines, "%d %.6f %.6f %.6f %.6f\n", slices.Index(classes, b.class), (x1+x2)/2, (y1+y2)/2, x2-x1, y2-y1)
		}
		texts[path.Join("labels", string(f.place.Side), nameOf(f.Ref)+".txt")] = lines
		// With ./ before it, Ultralytics takes a path as relative to the list.
		list := string(f.place.Side) + ".txt"
		texts[list] = fmt.Appendf(texts[list], "./%s\n", set.fileOf(f))
	}
	var data []byte
	for _, side := range split.Sides {
		if texts[string(side)+".txt"] != nil {
			data = fmt.Appendf(data, "%s: %[1]s.txt\n", side)
		}
	}
	data = append(data, "names:\n"...)
	for i, class := range classes {
		data = fmt.Appendf(data, "  %d: %q\n", i, class)
	}
	texts["data.yaml"] = data
}

// manifest has a row for each frame, also for those that the split left out.
func (set *Set) manifest(frames []frame) []byte {
	var text bytes.Buffer
	rows := csv.NewWriter(&text)
	// Writing to memory does not fail.
	_ = rows.Write(strings.Fields("file split label class station inspection time camera camera_name rule part lot sku shift supplier " +
		"verdict score model sample probability width height sha256 boxes simulated left_out twin"))
	for _, f := range frames {
		row := []string{set.fileOf(f), string(f.place.Side), string(f.Label), f.LabelClass, f.Station, f.ID, f.Time.Format(time.RFC3339Nano),
			f.Camera, f.cameraName, f.Rule, f.Part, f.Lot, f.SKU, f.Shift, f.Supplier, string(f.Verdict), "", string(f.Model), string(f.Reason),
			strconv.FormatFloat(f.Probability, 'g', -1, 64), strconv.Itoa(f.size.X), strconv.Itoa(f.size.Y), f.picture.SHA256, f.boxSource(),
			strconv.FormatBool(f.Simulated), string(f.place.Tie), ""}
		if f.place.Tie != "" {
			row[len(row)-1] = set.fileOf(set.frames[f.place.Twin])
		}
		for i := range row {
			row[i] = table.NoFormula("'", row[i])
		}
		// A score may be negative, and is no formula for that.
		const scoreColumn = 16
		if f.Score != nil {
			row[scoreColumn] = strconv.FormatFloat(float64(*f.Score), 'g', -1, 64)
		}
		_ = rows.Write(row)
	}
	rows.Flush()
	return text.Bytes()
}
