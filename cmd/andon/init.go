package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"andon/agent"
	"andon/config"
	"andon/infer"
	"andon/internal/core"
)

type initCommand struct {
	stationFlags
	Source  string `arg:"" help:"An rtsp:// or http:// address, a device, a video file, a folder, or api. With -, it is read from standard input, which keeps a password out of the shell's history."`
	Station string `placeholder:"NAME" help:"The station's name (default: this machine's)."`
	Name    string `placeholder:"TEXT" help:"What people call the camera, such as \"Press 3, exit belt\"."`
	Listen  string `default:"127.0.0.1:8470" placeholder:"HOST:PORT" help:"For the station's page and API (default: ${default})."`
	Offline bool   `help:"Do not try the camera."`

	Rule     string        `group:"The rule" default:"defects" placeholder:"ID" help:"Its id (default: ${default})."`
	Model    string        `group:"The rule" placeholder:"FILE" help:"An ONNX model. Without one, the station collects frames to teach one from."`
	Trigger  core.Trigger  `group:"The rule" placeholder:"WHEN" help:"part, external, interval or each (default: part; for a folder, each)."`
	Every    time.Duration `group:"The rule" placeholder:"TIME" help:"Inspect at this interval, such as 2s."`
	Zone     string        `group:"The rule" placeholder:"X1,Y1,X2,Y2" help:"Where to look, in fractions of the picture (default: all of it)."`
	ReviewAt *float64      `group:"The rule" and:"thresholds" placeholder:"SCORE" help:"From this score on, a part goes to review. There is no default: andon tune finds it."`
	RejectAt *float64      `group:"The rule" and:"thresholds" placeholder:"SCORE" help:"From this score on, it is rejected."`
}

// initResult is what init wrote and saw.
type initResult struct {
	Station string       `json:"station"`
	Files   []string     `json:"files"`
	Camera  *agent.Probe `json:"camera,omitempty"`
}

// Run leaves a config that works, or nothing.
func (c initCommand) Run(ctx context.Context) (err error) {
	if c.Source == "-" {
		c.Source, _ = bufio.NewReader(os.Stdin).ReadString('\n')
	}
	first, err := c.firstConfig()
	if err != nil {
		return err
	}
	if err := prepareFolder(filepath.Dir(c.Config)); err != nil {
		return err
	}
	result, files := initResult{Station: first.Station}, first.files(c.Config)
	for _, file := range files {
		if err = createNew(file.path, file.text); err != nil {
			break
		}
		result.Files = append(result.Files, file.path)
	}
	if err == nil {
		if result.Camera, err = c.try(ctx); err != nil {
			err = files[0].citeFlags(err)
		}
	}
	if err != nil {
		for _, path := range result.Files {
			err = errors.Join(err, os.Remove(path))
		}
		return fmt.Errorf("%w\nNo config was written", err)
	}
	if c.JSON {
		return printJSON(result)
	}
	c.print(result)
	return nil
}

// prepareFolder keeps root from leaving files that the station's own user cannot read.
func prepareFolder(folder string) error {
	var stat syscall.Stat_t
	if os.Geteuid() == 0 && syscall.Stat(folder, &stat) == nil && stat.Uid != 0 {
		return core.Invalidf("%s belongs to another user; run this as that one, with sudo -u '#%d'", folder, stat.Uid)
	}
	return core.Invalid(os.MkdirAll(folder, 0o750))
}

// createNew makes a file that only its owner can read, since any address may hold a password.
func createNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return core.Invalidf("%s is there already; move it away, or name another config with -c", path)
	} else if err != nil {
		return core.Invalidf("%w; name another place with -c, or run this as the folder's owner", err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (c initCommand) try(ctx context.Context) (*agent.Probe, error) {
	if c.Offline {
		cfg, err := config.Load(c.Config)
		if err != nil || c.Model == "" {
			return nil, err
		}
		model, err := infer.Load(cfg.Rules[0].Model, infer.Options{})
		if err != nil {
			return nil, err
		}
		return nil, model.Close()
	}
	checkup, err := checkCommand{stationFlags: c.stationFlags}.check(ctx)
	if err != nil {
		return nil, err
	}
	camera := checkup.Cameras[firstCamera]
	if !camera.OK {
		return nil, fmt.Errorf("the camera gives no picture: %s; correct its address, or add --offline if it is not connected yet", camera.Detail)
	}
	if !checkup.OK { // an earlier station's data folder is there
		return nil, errors.New(strings.Join(checkup.Problems, "\n"))
	}
	return &camera, nil
}

func (c initCommand) print(result initResult) {
	s := newSheet()
	defer s.Flush()
	s.row("Station", "%s", result.Station)
	s.row("Written", "%s", strings.Join(result.Files, ", "))
	camera := cmp.Or(result.Camera, &agent.Probe{Detail: "not tried"})
	if s.row("Camera", "%s", camera.Detail); camera.Picture != "" {
		s.row("", "see that the zone fits one part: %s", camera.Picture)
	}
	switch {
	case c.Model == "":
		s.row("Rule", "%s has no model, so every part goes to review and its frame is kept to teach from", c.Rule)
	case c.ReviewAt == nil:
		s.row("Rule", "%s has no thresholds, so every part is scored and goes to review; andon tune finds them", c.Rule)
	}
	s.row("Next", "andon run -c %s", c.Config)
}
