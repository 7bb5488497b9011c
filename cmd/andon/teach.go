package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"andon/infer/teach"
	"andon/internal/core"
)

type teachCommand struct {
	Dir          string `arg:"" help:"A folder with images in good/ and, if you have any, in defect/."`
	Output       string `short:"o" required:"" placeholder:"FILE" help:"The ONNX model to write."`
	Backbone     string `placeholder:"FILE|builtin" xor:"backbone,mirror" help:"A pretrained network to build on, in place of MobileNetV3; or builtin, which needs no file but is weaker."`
	Download     bool   `xor:"backbone" help:"Download MobileNetV3 (10 MB) unless it is here already."`
	DownloadFrom string `placeholder:"URL" xor:"mirror" help:"The same, from a mirror of your own."`
	Scores       string `placeholder:"FILE" xor:"scores" help:"Where to write the held-out images' scores, for andon tune. Beside the model unless given."`
	LearnAll     bool   `xor:"scores" help:"Hold no images out, if you have others to choose thresholds on."`
	Lots         bool   `help:"The folders inside good/ and defect/ are lots: never judge a lot by a model that learned from it."`
	JSON         bool   `help:"Print the report as JSON."`
}

func (c *teachCommand) Run(ctx context.Context) error {
	if c.Scores == "" && !c.LearnAll {
		c.Scores = c.besideModel(".scores.csv")
	}
	examples, err := findExamples(c.Dir, c.Lots)
	if err != nil {
		return err
	}
	if err := c.checkOutputs(); err != nil {
		return err
	}
	backbone, err := c.openBackbone(ctx)
	if err != nil {
		return err
	}
	var bar teachProgress
	result, err := teach.Fit(ctx, examples, backbone, teach.Options{LearnAll: c.LearnAll, Progress: bar.show})
	if bar.clear(); err != nil {
		return err
	}
	hash := core.ModelHash(fmt.Sprintf("sha256:%x", sha256.Sum256(result.ONNX)))
	// The scores go first: they name their model, so they do no harm if it then cannot be written.
	if !c.LearnAll {
		if err := c.writeScores(result.HeldOut, examples, hash); err != nil {
			return err
		}
	}
	if err := renameio.WriteFile(c.Output, result.ONNX, 0o644); err != nil {
		return fmt.Errorf("could not write the model to %s: %w", c.Output, err)
	}
	report := c.report(result, examples, hash)
	if c.JSON {
		return printJSON(report)
	}
	_, err = fmt.Print(report.text())
	return err
}

func (c *teachCommand) besideModel(suffix string) string {
	return strings.TrimSuffix(c.Output, filepath.Ext(c.Output)) + suffix
}

// checkOutputs finds before the work what would spoil it, or what it would destroy.
func (c *teachCommand) checkOutputs() error {
	if filepath.Clean(c.Scores) == filepath.Clean(c.Output) {
		return core.Invalidf("the model and its scores need a file each, but both are %s", c.Output)
	}
	backbone, _ := os.Stat(c.Backbone)
	for _, path := range []string{c.Output, c.Scores} {
		if path == "" {
			continue
		}
		if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
			return core.Invalidf("there is no folder %s to write %s in: make it first", filepath.Dir(path), filepath.Base(path))
		}
		switch existing, err := os.Stat(path); {
		case err != nil:
		case !existing.Mode().IsRegular():
			return core.Invalidf("%s is not an ordinary file: name one, such as model.onnx", path)
		case os.SameFile(existing, backbone):
			return core.Invalidf("%s is the backbone, and would be lost: choose another name", path)
		}
	}
	for _, extension := range []string{".yaml", ".yml", ".YAML", ".YML"} {
		if _, err := os.Stat(c.besideModel(extension)); err == nil {
			return core.Invalidf("%s would be read as the new model's card: move it, or give the model another name", c.besideModel(extension))
		}
	}
	return nil
}

func (c *teachCommand) writeScores(scores []teach.Scored, examples []teach.Example, model core.ModelHash) error {
	rows := [][]string{scoreColumns}
	for _, s := range scores {
		rows = append(rows, scoredImage{
			File: examples[s.Index].Name, Score: &s.Score, Class: string(core.Defect), Label: string(s.Label), Model: model,
		}.cells())
	}
	var table bytes.Buffer
	err := csv.NewWriter(&table).WriteAll(rows)
	if err == nil {
		err = renameio.WriteFile(c.Scores, table.Bytes(), 0o644)
	}
	if err != nil {
		return fmt.Errorf("could not write the scores to %s: %w", c.Scores, err)
	}
	return nil
}
