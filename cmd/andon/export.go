package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"andon/hub/export"
	"andon/hub/export/split"
	"andon/hub/store"
	"andon/internal/core"
)

// hubFolderFlags are those of the commands outside `andon hub` that work on a hub's folder.
type hubFolderFlags struct {
	hubPlace
	JSON bool `help:"Print JSON."`
}

type exportCommand struct {
	hubFolderFlags
	Out       string        `short:"o" required:"" placeholder:"PATH" help:"A new folder, or a new file that ends in .zip."`
	Format    export.Format `default:"folders" enum:"folders,classes,yolo" help:"folders (good and defect), classes (a folder for each) or yolo."`
	Val       float64       `default:"0.15" placeholder:"SHARE" help:"The share for validation (default: ${default})."`
	Test      float64       `default:"0.15" placeholder:"SHARE" help:"The share for testing (default: ${default})."`
	KeepAlike bool          `help:"Allow near duplicates on two sides. Only for a fixture in which different parts look the same."`

	Station string    `group:"Only"`
	Rule    string    `group:"Only"`
	SKU     string    `group:"Only" name:"sku"`
	From    time.Time `group:"Only" format:"2006-01-02" placeholder:"YYYY-MM-DD" help:"The first day."`
	To      time.Time `group:"Only" format:"2006-01-02" placeholder:"YYYY-MM-DD" help:"The last day."`
}

// localDay is the start of a day in this machine's zone, some days after a date. It keeps the zero time.
func localDay(date time.Time, later int) time.Time {
	if date.IsZero() {
		return date
	}
	return time.Date(date.Year(), date.Month(), date.Day()+later, 0, 0, 0, 0, time.Local)
}

func (c exportCommand) Run(ctx context.Context) error {
	out := filepath.Clean(c.Out)
	if _, err := os.Lstat(out); err == nil {
		return core.Invalidf("%s exists; give a new name, since two exports mixed could have one frame on two sides", out)
	}
	// Written aside first, an export that is interrupted cannot be taken for a whole one.
	aside, err := os.MkdirTemp(filepath.Dir(out), ".andon-export")
	if err != nil {
		return core.Invalidf("%s cannot be written: %w", out, errors.Unwrap(err))
	}
	defer os.RemoveAll(aside)
	kept, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer kept.Close()
	set, err := export.Prepare(ctx, kept, export.Options{
		Filter: store.Filter{Station: c.Station, Rule: c.Rule, SKU: c.SKU, From: localDay(c.From, 0), To: localDay(c.To, 1)},
		Format: c.Format, Plan: split.Plan{Validation: c.Val, Test: c.Test, KeepAlike: c.KeepAlike},
	})
	if err != nil {
		return err
	}
	draft := filepath.Join(aside, filepath.Base(out))
	if err := writeSet(ctx, set, draft); err != nil {
		return err
	}
	if err := os.Rename(draft, out); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(set.Report)
	}
	printSplit(out, set.Report)
	return nil
}

func writeSet(ctx context.Context, set *export.Set, path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".zip") {
		return set.WriteFolder(ctx, path)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(set.WriteZip(ctx, file), file.Close())
}

func printSplit(out string, report export.Report) {
	fmt.Printf("Wrote %s, with manifest.csv and report.json.\n\n", out)
	rows := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(rows, "SIDE\tGOOD\tDEFECTS\tLOTS\tDAYS")
	for _, t := range report.Sides {
		days := "-"
		if t.Frames() > 0 {
			days = t.From.Local().Format(time.DateOnly) + " to " + t.To.Local().Format(time.DateOnly)
		}
		fmt.Fprintf(rows, "%s\t%d\t%d\t%d\t%s\n", t.Side, t.Good, t.Defects, t.Lots, days)
	}
	_ = rows.Flush()
	fmt.Printf("\n%s\n", report.Separation())
	for _, warning := range report.Warnings {
		fmt.Println("Warning:", warning)
	}
}
