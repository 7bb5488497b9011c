package export

import (
	"archive/zip"
	"cmp"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"andon/internal/core"
	"andon/internal/table"
)

// Claims are what a data set says about the hub's frames.
type Claims struct {
	// unboxed gives the folder of each picture in one where none has a file of boxes.
	unboxed map[string]string
	// byName holds each frame's classes of defect. None means good.
	byName map[string][]string
	// words are folders and tags. Each must be a known class, or a misspelt "good" would be a defect.
	words map[string]bool
	// boxed classes may be the model's, as they were exported.
	boxed   bool
	foreign int // entries whose name is none of ours
}

// Tools add to a file's name, but leave ours in it.
var nameInFile = regexp.MustCompile(`(?:^|[^0-9a-f])([0-9a-f]{20})(?:[^0-9a-f]|$)`)

func nameIn(file string) string {
	if found := nameInFile.FindStringSubmatch(strings.ToLower(path.Base(strings.ReplaceAll(file, `\`, "/")))); found != nil {
		return found[1]
	}
	return ""
}

func newClaims() *Claims { return &Claims{byName: map[string][]string{}, words: map[string]bool{}} }

func isGood(word string) bool { return table.Key(word) == string(core.Good) }

func (c *Claims) add(file string, classes ...string) error {
	name := nameIn(file)
	if name == "" {
		c.foreign++
		return nil
	}
	before, seen := c.byName[name]
	if seen && (len(before) == 0) != (len(classes) == 0) {
		return core.Invalidf("%.200s is given both as good and as a defect; remove one of them", file)
	}
	c.byName[name] = append(before, classes...)
	return nil
}

// addWord takes a folder's name or a tag.
func (c *Claims) addWord(file, word string) error {
	switch {
	case word == noLabel:
		return nil
	case isGood(word) || nameIn(file) == "":
		return c.add(file)
	default:
		c.words[word] = true
		return c.add(file, word)
	}
}

// ReadFile reads a zip archive of a data set, or a manifest in any form that package table reads.
func ReadFile(file io.ReaderAt, size int64) (*Claims, error) {
	archive, err := zip.NewReader(file, size)
	if err == nil && !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "xl/workbook.xml" }) {
		return ReadFolder(archive)
	}
	return readManifest(io.NewSectionReader(file, 0, size))
}

func readManifest(from io.Reader) (*Claims, error) {
	columns := func(h table.Header) (file, label, class int, err error) {
		file, fileErr := h.Find("file")
		label, labelErr := h.Find("label")
		class, classErr := h.Find("class")
		if err = cmp.Or(fileErr, labelErr, classErr); err == nil && min(file, label) < 0 {
			err = core.Invalidf("a manifest needs the columns file and label, and this has %s; give a manifest, or a whole zip archive of a data set", h)
		}
		return file, label, class, err
	}
	rows, err := table.Read(from, table.Options{MaxBytes: 256 << 20, IsHeader: func(h table.Header) bool { _, _, _, err := columns(h); return err == nil }})
	if err != nil {
		return nil, err
	}
	file, label, class, err := columns(rows.Header)
	if err != nil {
		return nil, err
	}
	claims := newClaims()
	for row, err := range rows.Rows() {
		if err != nil {
			return nil, err
		}
		switch word := row.Cell(label); {
		case table.Blank(row.Cell(file)) || table.Blank(word):
		case isGood(word) || nameIn(row.Cell(file)) == "":
			err = claims.add(row.Cell(file))
		case table.Key(word) != string(core.Defect):
			err = core.Invalidf("the label %.40q is neither good nor defect; the kind of defect goes in the column class", word)
		case table.Blank(row.Cell(class)):
			err = claims.add(row.Cell(file), string(core.Defect))
		default:
			err = claims.add(row.Cell(file), strings.TrimPrefix(row.Cell(class), "'"))
		}
		if err != nil {
			return nil, rows.At(row, err)
		}
	}
	return claims, nil
}
