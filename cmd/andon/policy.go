package main

import (
	"context"
	"encoding/json"
	"fmt"

	"andon/agent/web"
	"andon/agent/wire"
	"andon/decide"
)

type policyCommand struct {
	Push    policyPushCommand    `cmd:"" help:"Send a policy to a station over MQTT, and wait for its answer."`
	Show    policyShowCommand    `cmd:"" help:"Print the pushed policy that is in force."`
	Confirm policyConfirmCommand `cmd:"" help:"Say that the config's thresholds suit a model that was replaced."`
	Reset   policyResetCommand   `cmd:"" help:"Forget the pushed policy, so that the config's thresholds decide."`
}

type policyShowCommand struct{ stationFlags }

func (c policyShowCommand) Run(ctx context.Context) error {
	return ask(ctx, c.stationFlags,
		func(client *web.Client) (decide.Policy, error) { return web.Get[decide.Policy](ctx, client, "/policy") },
		func(policy decide.Policy) {
			if indented, err := json.MarshalIndent(policy, "", "  "); err == nil && policy.Version > 0 {
				fmt.Printf("%s\n", indented)
			} else {
				fmt.Println("No policy was pushed; the config's thresholds decide.")
			}
		})
}

type policyConfirmCommand struct {
	stationFlags
	Rule string `arg:"" optional:"" help:"The rule's id (default: every rule)."`
}

func (c policyConfirmCommand) Run(ctx context.Context) error {
	return ask(ctx, c.stationFlags, func(client *web.Client) (wire.Status, error) {
		return web.Post[wire.Status](ctx, client, "/policy/confirm", web.Confirmation{Rule: c.Rule})
	}, printRules)
}

type policyResetCommand struct{ stationFlags }

func (c policyResetCommand) Run(ctx context.Context) error {
	return ask(ctx, c.stationFlags, func(client *web.Client) (wire.Status, error) {
		return web.Post[wire.Status](ctx, client, "/policy/reset", struct{}{})
	}, func(status wire.Status) {
		printRules(status)
		fmt.Println("A policy that is retained on the broker returns at the next connection, unless you replace or delete it there.")
	})
}

func printRules(status wire.Status) {
	s := newSheet()
	defer s.Flush()
	s.rules(status.Rules)
}
