package main

import (
	"context"
	"fmt"
	"strings"

	"andon/config"
	"andon/hub/access/enrol"
)

type joinCommand struct {
	stationFlags
	Token string `arg:"" help:"A one-time token from the hub."`
	Hub   string `placeholder:"URL" help:"The hub's address from here, if it is none of those in the token."`
}

func (c joinCommand) Run(ctx context.Context) error {
	token, err := enrol.ParseToken(c.Token)
	if err != nil {
		return err
	}
	if c.Hub != "" {
		token.URLs = []string{c.Hub}
	}
	cfg, err := config.LoadWithoutSecrets(c.Config)
	if err != nil {
		return err
	}
	joined, err := enrol.Join(ctx, token, cfg.Path, cfg.Station)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(joined)
	}
	fmt.Printf("Station %s has joined the hub, whose broker is %s. Written:\n  %s\nStart or reload the station. `andon check` tries the connection.\n",
		joined.Station, joined.Broker, strings.Join(joined.Files, "\n  "))
	return nil
}
