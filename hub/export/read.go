package export

import (
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"andon/internal/core"
	"andon/internal/picture"
)

// The limits of a data set that is read. Pictures are never opened, and do not count.
const (
	maxEntries = 10 * MaxFrames
	maxText    = 256 << 20
)

// folder is a data set as a labelling tool left it.
type folder struct {
	fs.FS
	files []string
	read  int
}

// ReadFolder reads a data set in one of the export's layouts, also as CVAT writes them.
func ReadFolder(files fs.FS) (*Claims, error) {
	f, entries := &folder{FS: files}, 0
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch entries++; {
		case err != nil:
			return err
		case entries > maxEntries:
			return core.Invalidf("the data set has over %d files", maxEntries)
		// macOS puts a hidden ._ twin beside each file.
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), "."):
			f.files = append(f.files, name)
		}
		return nil
	})
	if err != nil {
		return nil, core.Invalid(err)
	}
	claims := newClaims()
	if data := f.named("data.yaml"); len(data) > 1 {
		err = core.Invalidf("there are %d files data.yaml; import one data set at a time", len(data))
	} else if len(data) == 1 {
		err = f.boxes(claims, data[0])
	} else if tags := f.named("labels.json"); len(tags) > 0 {
		err = f.tags(claims, tags)
	} else {
		err = f.folders(claims)
	}
	return claims, core.Invalid(err)
}

func (f *folder) named(base string) []string {
	return slices.DeleteFunc(slices.Clone(f.files), func(name string) bool { return path.Base(name) != base })
}

func (f *folder) text(name string) (string, error) {
	file, err := f.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, int64(maxText-f.read+1)))
	if f.read += len(text); f.read > maxText {
		return "", core.Invalidf("the labels are over the limit of %d MB", maxText>>20)
	}
	return strings.TrimPrefix(string(text), "\uFEFF"), err
}

func (f *folder) folders(claims *Claims) error {
	for _, name := range f.files {
		if picture.IsImageName(name) {
			if err := claims.addWord(name, path.Base(path.Dir(name))); err != nil {
				return err
			}
		}
	}
	return nil
}

// tags reads the files that CVAT adds to its image folders, and that come even without the images.
func (f *folder) tags(claims *Claims, files []string) error {
	for _, name := range files {
		text, err := f.text(name)
		var items map[string]struct{ Labels []string }
		if err == nil {
			err = json.Unmarshal([]byte(text), &items)
		}
		if err != nil {
			return core.Invalidf("%s: %w", name, err)
		}
		for id, item := range items {
			for _, tag := range item.Labels {
				if err := claims.addWord(id, tag); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// boxes reads YOLO, where a picture without a box is good, whether its file is empty or missing.
func (f *folder) boxes(claims *Claims, dataFile string) error {
	names, err := f.classNames(dataFile)
	if err != nil {
		return core.Invalidf("%s: %w", dataFile, err)
	}
	var pictures []string
	for _, name := range f.files {
		if picture.IsImageName(name) {
			pictures = append(pictures, name)
		}
		if path.Ext(name) != ".txt" {
			continue
		}
		text, err := f.text(name)
		if err == nil && nameIn(name) != "" {
			var classes []string
			if classes, err = boxClasses(text, names); err == nil {
				err = claims.add(name, classes...)
			}
		} else if path.Dir(name) == path.Dir(dataFile) {
			pictures = append(pictures, slices.DeleteFunc(strings.Fields(text), func(word string) bool { return !picture.IsImageName(word) })...)
		}
		if err != nil {
			return core.Invalidf("%s: %w", name, err)
		}
	}
	if claims.boxed = true; len(claims.byName) == 0 {
		return core.Invalidf("the data set has a data.yaml, but no file of boxes for any of the hub's frames; without those, every frame would count as good")
	}
	foreign, labelled := map[string]bool{}, map[string]bool{}
	for _, file := range pictures {
		if _, has := claims.byName[nameIn(file)]; has {
			labelled[path.Base(path.Dir(file))] = true
		}
	}
	claims.unboxed = map[string]string{}
	for _, file := range pictures {
		if name := nameIn(file); name == "" {
			foreign[path.Base(file)] = true
		} else if _, seen := claims.byName[name]; !seen {
			if claims.byName[name] = nil; !labelled[path.Base(path.Dir(file))] {
				claims.unboxed[name] = path.Dir(file)
			}
		}
	}
	claims.foreign = len(foreign)
	return nil
}

// classNames takes them as a list, or by number.
func (f *folder) classNames(dataFile string) (map[int]string, error) {
	const maxData = 1 << 20
	text, err := f.text(dataFile)
	if err != nil {
		return nil, err
	} else if len(text) > maxData {
		return nil, core.Invalidf("it is over the limit of 1 MB")
	}
	var numbered struct{ Names map[int]string }
	var listed struct{ Names []string }
	if yaml.Unmarshal([]byte(text), &listed) != nil {
		err := yaml.Unmarshal([]byte(text), &numbered)
		return numbered.Names, err
	}
	names := map[int]string{}
	for i, name := range listed.Names {
		names[i] = name
	}
	return names, nil
}

func boxClasses(text string, names map[int]string) (classes []string, err error) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		number, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) < 5 || names[number] == "" {
			return nil, core.Invalidf("%.60q is not a class of data.yaml, by number, and a box", strings.TrimSpace(line))
		}
		if !isGood(names[number]) && !slices.Contains(classes, names[number]) {
			classes = append(classes, names[number])
		}
	}
	return classes, nil
}
