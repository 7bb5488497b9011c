package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/renameio/v2"

	"andon/agent/doctor"
	"andon/agent/web"
	"andon/agent/wire"
	"andon/config"
	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/pagekit"
)

type doctorCommand struct {
	stationFlags
	HTML   string `placeholder:"FILE" help:"Also write one self-contained page, with the pictures."`
	Bundle string `placeholder:"FILE" xor:"bundle" help:"Also write a support archive (ZIP). It holds no secret, and no picture."`
	Images bool   `help:"Put the findings' pictures in the archive."`

	Baseline string `placeholder:"DIR" and:"folders" xor:"bundle,act" group:"Two folders, with no station" help:"Images from when all was well."`
	Now      string `placeholder:"DIR" and:"folders" group:"Two folders, with no station" help:"Images from now."`
	Model    string `placeholder:"FILE" group:"Two folders, with no station" help:"Compare this model's scores too."`

	NewBaseline string `placeholder:"CAMERA" xor:"act" group:"A new baseline" help:"Learn afresh what is normal for this camera (or rule)."`
	Also        bool   `group:"A new baseline" help:"Keep the old baseline beside it, for a scene with two normal looks."`
	By          string `group:"A new baseline" placeholder:"NAME" help:"Who asks for it (default: your login)."`
	Note        string `group:"A new baseline" placeholder:"TEXT" help:"Why."`
}

var errUnsound = errors.New("the doctor found something that needs a person")

func (c doctorCommand) Run(ctx context.Context) error {
	switch {
	case c.Images && c.Bundle == "":
		return core.Invalidf("--images goes with --bundle")
	case c.Model != "" && c.Baseline == "":
		return core.Invalidf("--model goes with --baseline and --now")
	case c.NewBaseline == "" && (c.Also || c.By+c.Note != ""):
		return core.Invalidf("--also, --by and --note go with --new-baseline")
	case c.NewBaseline != "" && c.HTML+c.Bundle != "":
		return core.Invalidf("a new baseline clears the findings, so write --html or --bundle first, in a run of its own")
	case c.NewBaseline != "":
		return c.takeBaseline(ctx)
	}
	examine := c.examineStation
	if c.Baseline != "" {
		examine = c.compareFolders
	}
	report, err := examine(ctx)
	if err != nil {
		return err
	}
	if c.HTML != "" {
		if err := writeWhole(c.HTML, func(w io.Writer) error { return report.WriteHTML(w, true) }); err != nil {
			return err
		}
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		printDiagnosis(report)
	}
	if err == nil && !report.Sound() {
		err = errUnsound
	}
	return err
}

func (c doctorCommand) examineStation(ctx context.Context) (report *doctor.Report, err error) {
	cfg, err := config.LoadWithoutSecrets(c.Config)
	if err != nil {
		return nil, err
	}
	client, err := web.Connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if report, err = doctor.Examine(ctx, client, cfg, c.HTML != "" || c.Images); err == nil && c.Bundle != "" {
		err = writeWhole(c.Bundle, func(w io.Writer) error { return report.WriteBundle(ctx, w, client, cfg, c.Images) })
	}
	return report, errors.Join(err, client.Close())
}

// writeWhole leaves an older file of that name as it was, unless the new one is complete.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return core.Invalidf("%s is a folder; name a file", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o640))
	if err != nil {
		return core.Invalidf("%s cannot be written: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (c doctorCommand) takeBaseline(ctx context.Context) error {
	return ask(ctx, c.stationFlags,
		func(client *web.Client) (wire.Baseline, error) {
			status, err := web.Get[wire.Status](ctx, client, "/status")
			if err != nil {
				return wire.Baseline{}, err
			}
			request := wire.BaselineRequest{Rule: c.NewBaseline, Also: c.Also, By: signature(c.By), Note: c.Note}
			if _, isCamera := status.Cameras[c.NewBaseline]; isCamera {
				request.Camera, request.Rule = c.NewBaseline, ""
			}
			return web.Post[wire.Baseline](ctx, client, "/baseline", request)
		},
		func(taken wire.Baseline) {
			fmt.Printf("The next %d pictures start a new baseline for %s. Make sure that they are sound.\n", drift.LeastToJudge, strings.Join(taken.Rules, ", "))
		})
}

func printDiagnosis(report *doctor.Report) {
	s := newSheet()
	defer s.Flush()
	if len(report.Findings) == 0 {
		s.row("Findings", "none")
	}
	for _, f := range report.Findings {
		s.row(strings.ToUpper(string(f.Cause)), "%s", f.Text)
		if f.Rule != "" {
			s.row("", "Since %s, for rule %s.", pagekit.When(f.Since), f.Rule)
		} else {
			s.row("", "Compare %s with %s.", f.Then, f.Now)
		}
		if consequence := f.Consequence(); consequence != "" {
			s.row("", "%s", consequence)
		}
		for i, step := range f.Steps {
			s.row("", "%d. %s", i+1, step)
		}
		s.row("", "")
	}
	for _, check := range report.Health {
		grade := map[doctor.State]string{doctor.Warning: "warning: ", doctor.Problem: "PROBLEM: "}[check.State]
		s.row(strings.ToUpper(check.Subject[:1])+check.Subject[1:], "%s%s", grade, check.Text)
	}
	for i, folder := range []*doctor.Folder{report.Baseline, report.Now} {
		if folder != nil {
			s.row([]string{"Then", "Now"}[i], "%s in %s: brightness %.0f, sharpness %.1f, noise %.1f",
				pagekit.Plural(int64(folder.Pictures), "picture"), folder.Path, folder.Stats.Brightness, folder.Stats.Sharpness, folder.Stats.Noise)
		}
	}
	for _, note := range report.Notes {
		s.row("Note", "%s", note)
	}
}
