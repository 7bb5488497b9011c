package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"andon/agent/web"
	"andon/agent/wire"
	"andon/internal/core"
)

type contextCommand struct {
	stationFlags
	Changes []string `arg:"" optional:"" name:"KEY=VALUE" help:"Such as sku=A-100 lot=L7. An empty value removes its key."`
	Camera  string   `placeholder:"ID" help:"Set it for this camera alone."`
}

func (c contextCommand) Run(ctx context.Context) error {
	change := wire.ContextChange{Camera: c.Camera, Context: core.Context{}}
	for _, pair := range c.Changes {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return core.Invalidf("%q is not KEY=VALUE; write sku=A-100, or sku= to remove it", pair)
		}
		change.Context[core.ContextKey(key)] = value
	}
	return ask(ctx, c.stationFlags,
		func(client *web.Client) (core.Context, error) {
			return web.Post[core.Context](ctx, client, "/context", change)
		},
		func(running core.Context) { fmt.Println(cmp.Or(contextText(running), "No context is set.")) })
}
