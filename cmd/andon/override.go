package main

import (
	"context"
	"fmt"

	"andon/agent/web"
	"andon/agent/wire"
	"andon/internal/core"
)

type overrideCommand struct {
	stationFlags
	Words       []string `arg:"" name:"[ID] good|defect" help:"The id of an inspection or an alert (leave it out with --part), and the label."`
	Part        string   `placeholder:"ID" help:"Label the latest inspection of this part."`
	Rule        string   `placeholder:"ID" help:"With --part: the rule, if several inspected the part."`
	Class       string   `placeholder:"NAME" help:"The kind of defect."`
	Note        string   `placeholder:"TEXT" help:"A remark."`
	Disposition string   `placeholder:"TEXT" help:"What became of the part, such as scrap or rework."`
	By          string   `placeholder:"NAME" help:"Who says so (default: your login)."`
}

func (c overrideCommand) Run(ctx context.Context) error {
	request := wire.LabelRequest{
		Part: c.Part, Rule: c.Rule,
		Label: core.Label(c.Words[len(c.Words)-1]), By: signature(c.By), Class: c.Class, Note: c.Note, Disposition: c.Disposition,
	}
	switch {
	case len(c.Words) == 2 && c.Part == "":
		request.Inspection = c.Words[0]
	case len(c.Words) != 1 || c.Part == "":
		return core.Invalidf("write `andon override ID good|defect`, or `andon override --part PART good|defect`")
	}
	return ask(ctx, c.stationFlags,
		func(client *web.Client) (wire.Label, error) {
			return web.Post[wire.Label](ctx, client, "/labels", request)
		},
		func(label wire.Label) {
			fmt.Printf("Labelled inspection %s %s; its verdict was %s.\n", label.Inspection, label.Label, label.Verdict)
		})
}
