package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"gocv.io/x/gocv"
	"golang.org/x/sync/errgroup"

	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
)

type scoreCommand struct {
	Model    string        `short:"m" required:"" placeholder:"FILE" help:"The ONNX model."`
	Runtime  infer.Runtime `default:"onnxruntime" help:"What runs it: onnxruntime, opencv or openvino."`
	JSON     bool          `help:"Print a line of JSON for each image, with its detections, in place of CSV."`
	MinScore float64       `default:"0.25" help:"The lowest score of a detection that --json prints; the least is 0.05."`
	HeatMaps string        `placeholder:"DIR" help:"Save each image, tinted with the model's heat map, in this folder."`
	Paths    []string      `arg:"" name:"path" help:"Images, and folders to search for them."`
}

// scoredImage is one row of the result. An image that could not be scored has an Error and no Score.
type scoredImage struct {
	File       string           `json:"file"`
	Score      *core.Score      `json:"score"`
	Class      string           `json:"class"`
	Label      string           `json:"label"`
	Model      core.ModelHash   `json:"model"`
	Detections []core.Detection `json:"detections"`
	Error      string           `json:"error,omitempty"`
}

func (c *scoreCommand) Run(ctx context.Context) error {
	if !(c.MinScore >= 0 && c.MinScore <= 1) {
		return core.Invalidf("--min-score is %g, but must lie between 0 and 1", c.MinScore)
	}
	images, err := findImages(c.Paths)
	if err != nil {
		return err
	}
	model, err := infer.Load(c.Model, infer.Options{Runtime: c.Runtime})
	if err != nil {
		return err
	}
	defer model.Close()
	if c.HeatMaps != "" && !model.HasHeatMap() {
		return core.Invalidf("%s has no heat map: leave out --heat-maps, or name its map in the card as tensors.heat_map", c.Model)
	}
	out := newScoreOutput(len(images), c.JSON)
	err = inOrder(ctx, images, func(image foundImage) scoredImage { return c.score(model, image) }, out.print)
	return errors.Join(out.finish(), err)
}

// inOrder does the work on all cores, and reports the results in the order of the items.
func inOrder[Item, Result any](ctx context.Context, items []Item, work func(Item) Result, report func(Result) error) error {
	const lookAhead = 256 // so that one huge image does not idle the other cores
	pending := make(chan chan Result, lookAhead)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + runtime.GOMAXPROCS(0))
	group.Go(func() error {
		for result := range pending {
			if err := report(<-result); err != nil {
				return err
			}
		}
		return nil
	})
	var stopped error
	for i := 0; i < len(items) && stopped == nil; i++ {
		result := make(chan Result, 1)
		select {
		case pending <- result:
			group.Go(func() error { result <- work(items[i]); return nil })
		case <-ctx.Done():
		}
		stopped = context.Cause(ctx)
	}
	close(pending)
	if err := group.Wait(); err != nil {
		return err
	}
	return stopped
}

func (c *scoreCommand) score(model *infer.Model, image foundImage) scoredImage {
	row := scoredImage{File: image.path, Label: image.label(), Model: model.Hash(), Detections: []core.Detection{}}
	img, err := picture.Load(image.path)
	if err != nil {
		row.Error = err.Error()
		return row
	}
	defer img.Close()
	var evidence core.Evidence
	if c.HeatMaps == "" {
		evidence, err = model.Score(img)
	} else {
		evidence, err = scoreWithHeatMap(model, img, filepath.Join(c.HeatMaps, image.name+heatMapSuffix))
	}
	if err != nil {
		row.Error = fmt.Sprintf("%s: %v", image.path, err)
		return row
	}
	row.Score, row.Class = new(evidence.Top().Score), evidence.Top().Class
	row.Detections = slices.DeleteFunc(append(row.Detections, evidence.Detections...), func(d core.Detection) bool {
		return model.Bounded() && float64(d.Score) < c.MinScore
	})
	for i := range row.Detections {
		for side, value := range row.Detections[i].Box {
			row.Detections[i].Box[side] = math.Round(value*10) / 10
		}
	}
	return row
}

func scoreWithHeatMap(model *infer.Model, img gocv.Mat, path string) (core.Evidence, error) {
	evidence, heat, err := model.HeatMap(img)
	if err != nil {
		return evidence, err
	}
	defer heat.Close()
	painted, err := infer.Paint(img, heat)
	if err != nil {
		return evidence, err
	}
	defer painted.Close()
	data, err := picture.EncodePNG(painted)
	if err != nil {
		return evidence, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return evidence, err
	}
	return evidence, os.WriteFile(path, data, 0o644)
}
