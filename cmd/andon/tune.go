package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"andon/decide"
	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/report"
	"andon/internal/scores"
	"andon/internal/table"
)

type tuneCommand struct {
	File string `arg:"" help:"Labelled scores, or a station's records: CSV, TSV, JSON Lines or xlsx. Use - for standard input."`

	Question tuneQuestionFlags `embed:""`
	Policy   tunePolicyFlags   `embed:"" group:"Policy"`
	Reading  tuneReadingFlags  `embed:"" group:"Reading the file"`

	JSON bool   `help:"Print the report as JSON."`
	HTML string `placeholder:"FILE" help:"Also write the report as one printable page."`
}

type tuneReadingFlags struct {
	ScoreColumn  string `placeholder:"NAME" help:"The column of scores."`
	LabelColumn  string `placeholder:"NAME" help:"The column of labels."`
	WeightColumn string `placeholder:"NAME" help:"The column of sampling weights, or none."`
	TimeColumn   string `placeholder:"NAME" help:"The column of times, or none."`
	IDColumn     string `placeholder:"NAME" help:"The column of part ids or file names, or none."`
	ClassColumn  string `placeholder:"NAME" help:"The column of the model's classes, or none."`
	CameraColumn string `placeholder:"NAME" help:"The column of cameras, or none."`
	LotColumn    string `placeholder:"NAME" help:"The column of lots, or none."`

	DefectLabel []string          `placeholder:"WORD" help:"The labels that mean a defect."`
	GoodLabel   []string          `placeholder:"WORD" help:"The labels that mean a good part."`
	HigherIs    string            `enum:",worse,better" default:"" placeholder:"worse|better" help:"What a higher score means, where the scores look inverted."`
	Decimal     string            `enum:",point,comma" default:"" placeholder:"point|comma" help:"The decimal mark, where the numbers do not show it."`
	DateOrder   table.DateOrder   `enum:",dmy,mdy" default:"" placeholder:"dmy|mdy" help:"The order of day and month, where the dates do not show it."`
	Sheet       string            `placeholder:"NAME" help:"The sheet of a workbook."`
	Only        map[string]string `placeholder:"COLUMN=VALUE" help:"Use only these rows, as in camera=cam-07."`
}

func (c *tuneCommand) Run() error {
	q, err := c.Question.question()
	if err != nil {
		return err
	}
	if err := c.checkOutputs(); err != nil {
		return err
	}
	current, err := c.Policy.readCurrent()
	if err != nil {
		return err
	}
	rows, err := readInput(c.File, func(r io.Reader) (*scores.Scores, error) { return scores.Read(r, c.options(q.By, current)) })
	if err != nil {
		return err
	}
	if err := c.Policy.bind(rows, current, &q); err != nil {
		return err
	}
	q.TrustDirection = c.Reading.HigherIs != ""
	result, err := tune.Analyse(rows.Rows, q)
	if err != nil {
		return withTuneFlag(err)
	}
	if err := c.show(result, rows); err != nil {
		return err
	}
	return c.Policy.write(result, rows, current)
}

func (c *tuneCommand) options(by string, current decide.Policy) scores.Options {
	f := c.Reading
	options := scores.Options{
		Sheet: f.Sheet, Only: f.Only, Rule: c.Policy.Rule, Model: c.Policy.Model,
		Columns: scores.Columns{
			Score: f.ScoreColumn, Label: f.LabelColumn, Weight: f.WeightColumn, Time: f.TimeColumn,
			ID: f.IDColumn, Class: f.ClassColumn, Camera: f.CameraColumn, Lot: f.LotColumn,
		},
		GoodLabels: f.GoodLabel, DefectLabels: f.DefectLabel, HigherIsGood: f.HigherIs == "better", DateOrder: f.DateOrder,
		Decimal: map[string]table.Decimal{"point": table.DecimalPoint, "comma": table.DecimalComma}[f.Decimal],
	}
	if by != "" {
		options.Keys = []string{by}
	}
	for _, rule := range current.Rules {
		options.OptionalKeys = append(options.OptionalKeys, tune.Keys(rule.Lines())...)
	}
	slices.Sort(options.OptionalKeys)
	return options
}

// checkOutputs refuses, before any work, what could not be written or would destroy an input.
func (c *tuneCommand) checkOutputs() error {
	if c.Policy.Policy != "" && c.Reading.HigherIs == "better" {
		return core.Invalidf("a station takes a higher score to be worse, so these scores cannot give it a policy; tune on the output of `andon score`")
	}
	same := func(a, b string) bool {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return a != "" && filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	for _, pair := range [][2]string{
		{c.HTML, c.File}, {c.HTML, c.Question.Costs}, {c.HTML, c.Policy.Current}, {c.HTML, c.Policy.Policy},
		{c.Policy.Policy, c.File}, {c.Policy.Policy, c.Question.Costs},
	} {
		if same(pair[0], pair[1]) {
			return core.Invalidf("writing %s would replace another file of this command; choose another name", pair[0])
		}
	}
	return nil
}

// readInput names the file in any error.
func readInput[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return result, core.Invalid(err)
		}
		defer file.Close()
	}
	if result, err = read(file); err != nil {
		return result, core.Invalidf("%s: %w", path, err)
	}
	return result, nil
}

// withTuneFlag adds the flag that settles an error of package tune.
func withTuneFlag(err error) error {
	switch {
	case errors.Is(err, tune.ErrNoDefectRate):
		return fmt.Errorf("%w. Give it as --defect-rate 0.01, or pass --defect-rate sample if the rows are production as it came", err)
	case errors.Is(err, tune.ErrInverted):
		return fmt.Errorf("%w. If a high score means good, pass --higher-is better; if the labels are the other way round, --defect-label; if all is as it should be, --higher-is worse", err)
	case errors.Is(err, tune.ErrOneClass):
		return fmt.Errorf("%w. Add rows of the other kind, or if they are there, name them with --label-column and --defect-label", err)
	}
	return err
}

func (c *tuneCommand) show(result *tune.Report, rows *scores.Scores) (err error) {
	if c.JSON {
		err = printJSON(struct {
			Summary []string       `json:"summary"`
			Rule    string         `json:"rule,omitempty"`
			Model   core.ModelHash `json:"model,omitempty"`
			*tune.Report
		}{report.Summary(result), rows.Rule, rows.Model, result})
	} else {
		err = report.Text(os.Stdout, result)
	}
	if err != nil || c.HTML == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.HTML(&page, result, report.Subject{Source: filepath.Base(c.File), Rule: rows.Rule, Model: rows.Model}); err != nil {
		return err
	}
	return writeTuneFile("the report", c.HTML, page.Bytes())
}

// writeTuneFile replaces a file whole, so that nobody pushes half a policy. A device or a pipe is written to.
func writeTuneFile(what, path string, content []byte) (err error) {
	if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		err = os.WriteFile(path, content, 0o644)
	} else {
		err = renameio.WriteFile(path, content, 0o644)
	}
	if err != nil {
		return fmt.Errorf("could not write %s to %s: %w", what, path, err)
	}
	fmt.Fprintf(os.Stderr, "Wrote %s to %s.\n", what, path)
	return nil
}
