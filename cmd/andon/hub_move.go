package main

import (
	"context"
	"fmt"
	"log/slog"

	"andon/hub"
	"andon/internal/core"
)

type hubMoveCommand struct {
	JSON bool `help:"Print JSON."`
}

func (c hubMoveCommand) Run(ctx context.Context, parent *hubCommand) error {
	servers, err := parent.servers()
	if err != nil {
		return err
	} else if servers == nil {
		return core.Invalidf("say where to, with --database and --bucket")
	}
	moved, err := hub.Move(ctx, parent.Data, *servers, slog.Default())
	if err != nil {
		return err
	}
	if moved.Damaged > 0 {
		slog.Warn("some frames or models were already missing or damaged in the folder, and are the same in the copy", "files", moved.Damaged)
	}
	if c.JSON {
		return printJSON(moved)
	}
	fmt.Printf("Copied and verified %d rows and %d files. %s is as it was.\nFrom now on, start the hub with the same --database and --bucket, and with --broker.\n", moved.Rows, moved.Files, parent.Data)
	return nil
}
