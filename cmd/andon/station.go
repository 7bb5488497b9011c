package main

import (
	"context"
	"errors"
	"os"
	"os/user"

	"andon/agent/web"
	"andon/config"
)

// stationFlags are those of every command that is about one station.
type stationFlags struct {
	Config string `short:"c" default:"andon.yaml" env:"ANDON_CONFIG" placeholder:"FILE" help:"The station's config (default: andon.yaml)."`
	JSON   bool   `help:"Print JSON."`
}

// ask runs one request against the station, running or not, and prints the result.
func ask[Result any](ctx context.Context, flags stationFlags, request func(*web.Client) (Result, error), print func(Result)) error {
	cfg, err := config.LoadWithoutSecrets(flags.Config)
	if err != nil {
		return err
	}
	client, err := web.Connect(ctx, cfg)
	if err != nil {
		return err
	}
	result, err := request(client)
	if err = errors.Join(err, client.Close()); err != nil {
		return err
	}
	if flags.JSON {
		return printJSON(result)
	}
	print(result)
	return nil
}

// signature names whoever is typing, unless they gave a name.
func signature(given string) string {
	if given != "" {
		return given
	}
	if sudoer := os.Getenv("SUDO_USER"); sudoer != "" {
		return sudoer
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}
