package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"andon/agent"
	"andon/config"
)

type checkCommand struct {
	stationFlags
	Pictures string `placeholder:"DIR" help:"Where to save a frame from each camera, with its zones and masks (default: the folder check, beside the config)."`
}

func (c checkCommand) Run(ctx context.Context) error {
	checkup, err := c.check(ctx)
	if err != nil {
		checkup.Problems = strings.Split(err.Error(), "\n")
	} else if !checkup.OK {
		err = errors.New("the check found problems")
	}
	if c.JSON {
		return errors.Join(err, printJSON(checkup))
	}
	if checkup.Station != "" {
		printCheckup(checkup)
	}
	return err
}

func (c checkCommand) check(ctx context.Context) (agent.Checkup, error) {
	cfg, err := config.Load(c.Config)
	if err != nil {
		return agent.Checkup{}, err
	}
	return agent.Check(ctx, cfg, cmp.Or(c.Pictures, filepath.Join(filepath.Dir(cfg.Path), "check")))
}

func printCheckup(checkup agent.Checkup) {
	s := newSheet()
	defer s.Flush()
	s.row("Station", "%s: the config and the models are valid", checkup.Station)
	for _, id := range slices.Sorted(maps.Keys(checkup.Cameras)) {
		if probe := checkup.Cameras[id]; probe.OK {
			s.row("Camera", "%s: %s", probe.Name, probe.Detail)
		}
		if picture := checkup.Cameras[id].Picture; picture != "" {
			s.row("", "zones and masks: %s", picture)
		}
	}
	s.rules(checkup.Rules)
	s.policy(checkup.PolicyVersion)
	if broker := checkup.Broker; broker != nil && broker.OK {
		s.row("Broker", "%s: %s", broker.Name, broker.Detail)
	}
	for _, problem := range checkup.Problems {
		s.row("PROBLEM", "%s", problem)
	}
}
