package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"andon/hub/export"
	"andon/internal/core"
)

type importCommand struct {
	hubFolderFlags
	Path     string   `arg:"" help:"An export's folder or zip archive, also as CVAT saved it, or its manifest."`
	By       string   `placeholder:"NAME" help:"Who labelled (default: your login)."`
	NewClass []string `placeholder:"NAME" help:"A folder or tag that is a kind of defect, and new to the hub."`
	DryRun   bool     `help:"Only say what would change."`
}

func (c importCommand) Run(ctx context.Context) error {
	claims, err := readClaims(c.Path)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	kept, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer kept.Close()
	result, err := export.Import(ctx, kept, claims, export.ImportOptions{By: signature(c.By), NewClasses: c.NewClass, DryRun: c.DryRun})
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	if c.JSON {
		return printJSON(result)
	}
	printChanges := func(mark string, changes []export.Change) {
		for _, change := range changes {
			fmt.Printf("%s %s/%s: %s -> %s\n", mark, change.Station, change.ID,
				strings.TrimSpace(string(change.Was)+" "+change.WasClass), strings.TrimSpace(string(change.Label)+" "+change.Class))
		}
	}
	printChanges("changed", result.Changed)
	printChanges("stale  ", result.Stale)
	fmt.Println(strings.Join(result.Summary(), "\n"))
	return nil
}

func readClaims(path string) (*export.Claims, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, core.Invalid(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if info.IsDir() {
		return export.ReadFolder(os.DirFS(path))
	}
	return export.ReadFile(file, info.Size())
}
