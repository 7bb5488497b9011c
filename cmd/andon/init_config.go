package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"andon/capture"
	"andon/internal/core"
)

//go:embed init_config.tmpl
var firstConfigText string

var firstConfigTemplate = template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(firstConfigText))

const firstCamera = "cam-1"

// firstConfig is init's flags with their defaults filled in, and paths as the config needs them.
// What is wrong with them is left to config.Load to say.
type firstConfig struct {
	initCommand
	Camera     string
	Corners    []float64
	SourceFile string // holds the source, if that must not stand in the config
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

func (c initCommand) firstConfig() (firstConfig, error) {
	first := firstConfig{initCommand: c, Camera: firstCamera}
	if c.Station == "" {
		host, _ := os.Hostname()
		host, _, _ = strings.Cut(host, ".")
		first.Station = cmp.Or(notInNames.ReplaceAllString(host, "-"), "station")
	}
	var err error
	if first.Corners, err = parseZone(c.Zone); err != nil {
		return first, err
	}
	if c.ReviewAt != nil && c.Model == "" {
		return first, core.Invalidf("thresholds belong to a model; add --model")
	}
	folder, err := filepath.Abs(filepath.Dir(c.Config))
	if err != nil {
		return first, err
	}
	if c.Model != "" {
		first.Model = seenFrom(folder, c.Model)
	}

	first.Source = strings.TrimSpace(c.Source)
	source := first.Source
	if source != string(capture.Posted) && !strings.Contains(source, "://") {
		// To a station, a path that does not exist is a folder to wait for. Here it is a slip.
		if _, err := os.Stat(source); err != nil && (!c.Offline || !filepath.IsAbs(source)) {
			return first, core.Invalidf("the source is no device, file or folder that can be opened; a camera's address starts with rtsp:// or http://, as in rtsp://192.0.2.7/stream1")
		}
		first.Source, source = seenFrom(folder, source), absolute(source)
	}
	kind, err := capture.KindOf(source)
	if err != nil {
		return first, err
	}
	first.Trigger = cmp.Or(c.Trigger, c.defaultTrigger(kind))
	// A login stands before an @ or in the query, and the config would take ${...} for a variable.
	if strings.ContainsAny(first.Source, "@?$") {
		first.SourceFile = strings.TrimSuffix(filepath.Base(c.Config), filepath.Ext(c.Config)) + "." + firstCamera + ".source"
	}
	return first, nil
}

// parseZone also takes a zone as a config or `andon simulate` writes it, in brackets and with spaces.
func parseZone(text string) (corners []float64, err error) {
	if text == "" {
		return nil, nil
	}
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[], ", r) }) {
		number, fault := strconv.ParseFloat(field, 64)
		corners, err = append(corners, number), cmp.Or(err, fault)
	}
	if err != nil || len(corners) != 4 {
		return nil, core.Invalidf("--zone takes four fractions of the picture, left, top, right and bottom, such as 0.3,0.1,0.7,0.9")
	}
	return corners, nil
}

func (c initCommand) defaultTrigger(kind capture.Kind) core.Trigger {
	switch {
	case c.Every != 0:
		return core.OnInterval
	case kind == capture.Folder:
		return core.OnEach
	case kind == capture.Posted:
		return core.OnExternal
	}
	return core.OnPart
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // the working folder has been found before
	return whole
}

// seenFrom makes a path inside folder relative to it, so that the two can move together.
func seenFrom(folder, path string) string {
	if inside, err := filepath.Rel(folder, absolute(path)); err == nil && filepath.IsLocal(inside) {
		return "./" + inside
	}
	return absolute(path)
}

type newFile struct{ path, text string }

// files returns the config first.
func (f firstConfig) files(configPath string) []newFile {
	var text strings.Builder
	_ = firstConfigTemplate.Execute(&text, f) // a Builder takes everything
	files := []newFile{{configPath, text.String()}}
	if f.SourceFile != "" {
		files = append(files, newFile{filepath.Join(filepath.Dir(configPath), f.SourceFile), f.Source + "\n"})
	}
	return files
}

var keyOfAFlag = regexp.MustCompile(`^ *(station|listen|name|trigger|every|zone|model|review_at|reject_at):`)

// citeFlags rewords an error about a config that is then removed: in place of each FILE:LINE, it
// names the flag that the line came from, if there is one.
func (f newFile) citeFlags(err error) error {
	places := []string{f.path + ": ", ""}
	for i, line := range strings.Split(f.text, "\n") {
		flag := ""
		if key := keyOfAFlag.FindStringSubmatch(line); key != nil {
			flag = "--" + strings.ReplaceAll(key[1], "_", "-") + ": "
		}
		places = append(places, fmt.Sprintf("%s:%d: ", f.path, i+1), flag)
	}
	reworded := errors.New(strings.NewReplacer(places...).Replace(err.Error()))
	if errors.Is(err, core.ErrInvalid) {
		return core.Invalid(reworded)
	}
	return reworded
}
