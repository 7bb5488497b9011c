package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"time"

	"andon/agent"
	"andon/agent/wire"
	"andon/config"
	"andon/internal/core"
	"andon/internal/demo"
)

type demoCommand struct {
	For  time.Duration `help:"Stop after this long, such as 30s (default: at Ctrl-C)."`
	JSON bool          `help:"Print each inspection's record as one line."`
}

const demoIntroduction = `
A simulated belt is running under a camera. A station inspects each part, and sends its records
through a broker at %[1]s to a receiver. In another terminal, try:

  %[2]s status -c %[3]s
  %[2]s override -c %[3]s ID good
  curl -o part.jpg %[4]s/api/v1/inspections/ID/frame

Ctrl-C stops it and removes its files.

`

func (c demoCommand) Run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "andon-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	fmt.Fprintln(os.Stderr, "Fitting a model to rendered good parts.")
	site, err := demo.Start(ctx, folder, log)
	if err != nil {
		return err
	}
	defer site.Close()
	cfg, err := config.Load(site.Config)
	if err != nil {
		return err
	}
	if c.For > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, c.For)
		defer stop()
	}

	verdicts := map[core.Verdict]int{}
	err = serveStation(ctx, cfg, agent.Options{Log: log, Confirmed: func(record []byte) {
		var inspection wire.Inspection
		_ = json.Unmarshal(record, &inspection)
		if verdicts[inspection.Verdict]++; c.JSON {
			printRecord(record)
		} else {
			printDemoLine(site, inspection)
		}
	}}, nil, func(url string) {
		fmt.Fprintf(os.Stderr, demoIntroduction, site.Broker, os.Args[0], site.Config, url)
	})
	records, frames := site.Received()
	fmt.Fprintf(os.Stderr, "\n%d pass, %d review, %d reject, %d error. The receiver acked %d records and %d frames.\n",
		verdicts[core.Pass], verdicts[core.Review], verdicts[core.Reject], verdicts[core.Error], records, frames)
	return err
}

func printDemoLine(site *demo.Site, inspection wire.Inspection) {
	if inspection.Score == nil {
		fmt.Printf("%-22s %-6s  %s\n", inspection.ID, inspection.Verdict, inspection.Reason)
		return
	}
	truth := "no part"
	if part, inView := site.Truth(inspection.Time); inView && part.Label == core.Defect {
		truth = fmt.Sprintf("%s, severity %.1f", part.Defect, part.Severity)
	} else if inView {
		truth = "good"
	}
	fmt.Printf("%-22s %-6s  score %.2f  in truth: %s\n", inspection.ID, inspection.Verdict, *inspection.Score, truth)
}
