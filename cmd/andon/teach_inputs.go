package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"
	"gocv.io/x/gocv"

	"andon/infer/teach"
	"andon/internal/core"
	"andon/internal/picture"
)

// findExamples refuses an image whose label is in doubt, where leaving it out would go unnoticed.
func findExamples(dir string, lots bool) ([]teach.Example, error) {
	images, err := findImages([]string{dir})
	if err != nil {
		return nil, err
	}
	examples := make([]teach.Example, len(images))
	for i, image := range images {
		below, err := filepath.Rel(dir, image.path)
		if err != nil {
			return nil, err
		}
		folders := strings.Split(strings.ToLower(filepath.Dir(below)), "/")
		if folders[0] != image.label() {
			return nil, core.Invalidf("it is not clear whether %s is good or a defect: keep each image in either %s or %s",
				image.path, filepath.Join(dir, string(core.Good)), filepath.Join(dir, string(core.Defect)))
		}
		examples[i] = teach.Example{
			Name: image.path, Label: core.Label(folders[0]),
			Load: func() (gocv.Mat, error) { return picture.Load(image.path) },
		}
		if lots && len(folders) < 2 {
			return nil, core.Invalidf("%s is in no lot's folder: move it into one, or leave out --lots", image.path)
		} else if lots {
			examples[i].Lot = folders[1]
		}
	}
	return examples, nil
}

const builtinBackbone = "builtin"

const otherBackbones = `  --backbone FILE     any ONNX CNN; or that same file, fetched on another computer from
                      %s
  --backbone builtin  needs no file, but is weaker`

func (c *teachCommand) openBackbone(ctx context.Context) (teach.Backbone, error) {
	switch c.Backbone {
	case builtinBackbone:
		return teach.Builtin(), nil
	case "":
		path, err := c.defaultBackbone(ctx)
		if err != nil {
			return teach.Backbone{}, err
		}
		return teach.OpenBackbone(path)
	}
	return teach.OpenBackbone(c.Backbone)
}

func (c *teachCommand) defaultBackbone(ctx context.Context) (string, error) {
	path, there, err := teach.Default.Cached()
	if there || err != nil {
		return path, err
	}
	if !c.Download && c.DownloadFrom == "" {
		return "", core.Invalidf("teaching builds on a pretrained network, and the usual one, MobileNetV3, is not on this computer. Add one of:\n"+
			"  --download          fetches it once (10 MB), checks it, and keeps it in %s\n"+otherBackbones, filepath.Dir(path), teach.Default.URL)
	}
	source := teach.Default
	source.URL = cmp.Or(c.DownloadFrom, source.URL)
	bar := newProgressBar(int(source.Size), "downloading", progressbar.OptionShowBytes(true))
	err = source.Fetch(ctx, path, bar)
	if clearProgressBar(bar); err != nil {
		return "", fmt.Errorf("could not download MobileNetV3: %w\nWithout a network, use one of:\n"+otherBackbones, err, teach.Default.URL)
	}
	fmt.Fprintf(os.Stderr, "Saved MobileNetV3 as %s.\n", path)
	return path, nil
}
