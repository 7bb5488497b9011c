package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"andon/agent"
	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/demo"
)

type demoCommand struct {
	For     time.Duration `help:"Stop after this long, such as 30s (default: at Ctrl-C)."`
	JSON    bool          `help:"Print each inspection's record as one line."`
	Rate    uint16        `placeholder:"N" help:"Post the pictures of up to N parts a second, in place of the camera's stream."`
	History uint16        `default:"600" placeholder:"N" help:"How many parts the simulated past week had (default: ${default})."`
}

func (c demoCommand) Run(ctx context.Context) error {
	// A terminal or a pipe that closes must not leave the files behind either.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	folder, err := os.MkdirTemp("", "andon-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	screen := newDemoScreen(c.JSON)
	log := slog.New(slog.NewTextHandler(screen, &slog.HandlerOptions{Level: slog.LevelError}))
	slog.SetDefault(log)
	screen.tell("Fitting a model to rendered good parts.")
	site, err := demo.Start(ctx, demo.Options{Folder: folder, History: int(c.History), Rate: float64(c.Rate), Log: log, Tell: screen.tell})
	if err != nil && ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer site.Close()
	if c.For > 0 {
		ctx, stop = context.WithTimeout(ctx, c.For)
		defer stop()
	}
	keys, restore := terminalKeys()
	defer restore()

	// The station outlasts the line, which calls it.
	running, stopStation := context.WithCancel(context.WithoutCancel(ctx))
	defer stopStation()
	var lineErr error
	err = serveStation(running, site.Config, agent.Options{Log: log, Confirmed: func(record []byte) {
		var inspection wire.Inspection
		_ = json.Unmarshal(record, &inspection)
		site.Inspected(inspection)
		truth, _ := site.Truth(inspection.Context[core.Part])
		screen.show(record, inspection, truth)
	}}, nil, func(station *agent.Station, url string) {
		introduction := demoIntroduction(site, url, keys != nil)
		screen.tell(introduction)
		go obeyKeys(keys, site, func() { screen.tell(introduction) })
		go func() {
			defer stopStation()
			lineErr = site.Run(ctx, station)
		}()
	})
	screen.tell("\n" + screen.tally() + ".")
	return errors.Join(err, lineErr)
}

func demoIntroduction(site *demo.Site, stationURL string, withKeys bool) string {
	text := fmt.Sprintf(`
A simulated belt is running under a camera. Open the hub, and choose any name and password:

  %s

Label some frames under Review, by keyboard. Then enter costs under Thresholds (try 20 for
an escape and 5 for a false alarm), push what it recommends, and watch the verdicts change.

  The hub, later      %s
  The station's page  %s
  Its commands        %s doctor -c %s

`, site.Link, site.HubURL, stationURL, os.Args[0], site.Config.Path)
	if withKeys {
		text += "Press a key (? shows this again), or run"
	} else {
		text += "Run"
	}
	text += ": curl -X POST " + site.Controls + "/NAME\n\n"
	for _, action := range demo.Actions {
		if withKeys {
			text += fmt.Sprintf("  %c", action.Key)
		}
		text += fmt.Sprintf("  %-11s %s\n", action.Name, action.Help)
	}
	return text + "\nCtrl-C stops the demo and removes its files.\n"
}
