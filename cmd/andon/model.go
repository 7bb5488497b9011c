package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"andon/agent/web"
	"andon/agent/wire"
	"andon/decide"
	"andon/hub/push"
	"andon/infer"
	"andon/infer/probe"
	"andon/internal/core"
	"andon/internal/pagekit"
)

type modelCommand struct {
	Push     modelPushCommand     `cmd:"" help:"Send a model to a station over MQTT, and switch to it together with its thresholds."`
	Check    modelCheckCommand    `cmd:"" help:"Load a model, check its reference images, and time it."`
	Rollback modelRollbackCommand `cmd:"" help:"Go back to the model that ran before, with its thresholds. It needs no network."`
}

type modelPushCommand struct {
	Model  string  `arg:"" help:"The ONNX file. Its card and other files go with it."`
	Policy string  `placeholder:"FILE" help:"A policy that names the model, as andon tune --policy writes it. Without one, the model is only staged."`
	Rule   string  `placeholder:"ID" help:"The rule that the model is for (default: the one that the policy names it in)."`
	MaxMS  float64 `name:"max-ms" placeholder:"N" help:"The most milliseconds that a picture may take (default: the rule's deadline, or ten times what the running model takes)."`
	pushFlags
}

func (c modelPushCommand) Run(ctx context.Context) error {
	broker, station, err := c.destination()
	if err != nil {
		return err
	}
	transfer := push.Transfer{Broker: broker, Station: station, Rule: c.Rule, MaxMS: c.MaxMS, Patience: c.Timeout}
	if transfer.Bundle, transfer.Model, err = infer.Bundle(c.Model); err != nil {
		return err
	}
	var policy []byte
	if c.Policy != "" {
		if policy, err = os.ReadFile(c.Policy); err != nil {
			return core.Invalid(err)
		}
		rule, err := ruleFor(policy, transfer.Model)
		if err != nil {
			return core.Invalidf("%s: %w", c.Policy, err)
		}
		transfer.Rule = cmp.Or(c.Rule, rule)
	}
	if transfer.Rule == "" {
		return core.Invalidf("give --policy with the model's thresholds, or --rule to only stage it")
	}
	transfer.Progress = func(received int64) {
		fmt.Fprintf(os.Stderr, "Sending: %s of %s\n", pagekit.Bytes(received), pagekit.Bytes(int64(len(transfer.Bundle))))
	}
	staging, err := transfer.Stage(ctx)
	switch {
	case err != nil:
		return err
	case policy != nil:
		return c.pushPolicy(ctx, broker, station, c.Policy, policy)
	case c.JSON:
		return printJSON(staging)
	}
	fmt.Printf("Model %s is staged on station %s. It runs once a policy names it.\n", transfer.Model, station)
	return nil
}

// ruleFor finds the rule in which a policy names a model.
func ruleFor(file []byte, model core.ModelHash) (string, error) {
	policy, err := decide.ParsePolicy(file)
	if err != nil {
		return "", err
	}
	for _, id := range slices.Sorted(maps.Keys(policy.Rules)) {
		if slices.Contains(policy.Rules[id].Models(), model) {
			return id, nil
		}
	}
	return "", fmt.Errorf("it has no thresholds for model %s; tune them on that model's scores", model)
}

type modelCheckCommand struct {
	Model   string        `arg:"" help:"The ONNX file."`
	Runtime infer.Runtime `default:"onnxruntime" enum:"onnxruntime,opencv,openvino" help:"onnxruntime, opencv or openvino."`
	Threads int           `default:"1" help:"Threads for one picture."`
	JSON    bool          `help:"Print JSON."`
}

func (c modelCheckCommand) Run() error {
	timing, err := probe.Try(c.Model, infer.Options{Runtime: c.Runtime, Threads: c.Threads})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(timing)
	}
	fmt.Printf("Model %s works, and takes %.1f ms a picture.\n", timing.Model, timing.MS)
	return nil
}

type modelRollbackCommand struct{ stationFlags }

func (c modelRollbackCommand) Run(ctx context.Context) error {
	return ask(ctx, c.stationFlags, func(client *web.Client) (wire.Status, error) {
		return web.Post[wire.Status](ctx, client, "/model/rollback", struct{}{})
	}, printRules)
}
