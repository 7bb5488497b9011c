package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"andon/internal/table"
)

// scoreOutput prints rows as they come, and keeps a progress bar out of their way.
type scoreOutput struct {
	table        *csv.Writer // nil for JSON
	bar          *progressbar.ProgressBar
	sharesScreen bool
	rows, failed int
}

func newScoreOutput(total int, asJSON bool) *scoreOutput {
	out := &scoreOutput{sharesScreen: term.IsTerminal(int(os.Stdout.Fd()))}
	if !asJSON {
		out.table = csv.NewWriter(os.Stdout)
		_ = out.table.Write(scoreColumns) // an error shows at the first flush
	}
	out.bar = newProgressBar(total, "scoring", progressbar.OptionShowIts(), progressbar.OptionSetItsString("images"))
	return out
}

// newProgressBar draws on standard error, if that is a terminal.
func newProgressBar(total int, doing string, more ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions(total, append(more,
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(doing),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)...)
}

func (o *scoreOutput) print(row scoredImage) error {
	// A progress bar that cannot be drawn is no reason to stop.
	defer o.bar.Add(1) //nolint:errcheck
	if o.rows++; row.Error != "" || o.sharesScreen {
		clearProgressBar(o.bar)
	}
	if row.Error != "" {
		o.failed++
		fmt.Fprintln(os.Stderr, "andon:", row.Error)
	}
	if o.table == nil {
		return printJSON(row)
	}
	return o.table.WriteAll([][]string{row.cells()})
}

var scoreColumns = []string{"file", "score", "class", "label", "model"}

func (row scoredImage) cells() []string {
	var score string
	if row.Score != nil {
		// Every digit, so that a threshold between two rows divides them at the station too.
		score = strconv.FormatFloat(float64(*row.Score), 'g', -1, 64)
	}
	return []string{table.NoFormula("./", row.File), score, table.NoFormula("'", row.Class), row.Label, string(row.Model)}
}

func clearProgressBar(bar *progressbar.ProgressBar) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		_ = bar.Clear()
	}
}

func (o *scoreOutput) finish() error {
	if clearProgressBar(o.bar); o.failed > 0 {
		return fmt.Errorf("%d of %d images could not be scored", o.failed, o.rows)
	}
	return nil
}
