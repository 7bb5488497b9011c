package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"andon/agent"
	"andon/agent/plc"
	"andon/agent/web"
	"andon/config"
	"andon/internal/watchdog"
)

type runCommand struct {
	stationFlags
	Once bool `help:"Read the files and folders at full speed, deliver for as long as the backlog shrinks, and exit."`
}

func (c runCommand) Run(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP) // before the models load, since its default effect is to end us
	cfg, err := config.Load(c.Config)
	if err != nil {
		return err
	}
	options := agent.Options{Log: slog.Default()}
	if c.Once {
		options.Mode = agent.Once
	}
	if c.JSON {
		options.Confirmed = printRecord
	}
	return serveStation(ctx, cfg, options, hangups, func(_ *agent.Station, url string) {
		slog.Info("the station is running", "station", cfg.Station, "api", url)
		go watchdog.Feed(ctx, slog.Default())
	})
}

func printRecord(record []byte) { fmt.Printf("%s\n", record) }

// serveStation runs a station with its API until ctx ends. It calls started with the API's address.
func serveStation(ctx context.Context, cfg *config.Config, options agent.Options, reloads <-chan os.Signal, started func(station *agent.Station, url string)) (err error) {
	station, err := web.Open(ctx, cfg, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, station.Close()) }()
	server, err := web.Serve(station)
	if err != nil {
		return err
	}
	defer server.Close()
	if cfg.PLC != nil && options.Mode == agent.Continuous {
		modbus, err := plc.Serve(station)
		if err != nil {
			return err
		}
		defer modbus.Close()
	}
	started(station, server.URL)
	return station.Run(ctx, reloads)
}
