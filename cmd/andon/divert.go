package main

import (
	"context"
	"fmt"
	"time"

	"andon/agent/web"
	"andon/agent/wire"
)

type divertCommand struct {
	stationFlags
	Rule string        `arg:"" help:"The rule's id."`
	For  time.Duration `required:"" help:"How long, such as 30m; at most 24h. 0 ends it."`
	Note string        `placeholder:"TEXT" help:"Why."`
	By   string        `placeholder:"NAME" help:"Who asks for it (default: your login)."`
}

func (c divertCommand) Run(ctx context.Context) error {
	request := wire.DivertRequest{Rule: c.Rule, Seconds: int64(c.For.Seconds()), By: signature(c.By), Note: c.Note}
	return ask(ctx, c.stationFlags,
		func(client *web.Client) (wire.Divert, error) {
			return web.Post[wire.Divert](ctx, client, "/divert", request)
		},
		func(divert wire.Divert) {
			if request.Seconds == 0 {
				fmt.Printf("Rule %s rejects again.\n", divert.Rule)
			} else {
				fmt.Printf("Rejects of rule %s go to review until %s.\n", divert.Rule, divert.Until.Local().Format(time.DateTime))
			}
		})
}
