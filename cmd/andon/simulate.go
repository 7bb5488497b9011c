package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"image/color"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"andon/internal/core"
	"andon/internal/rtspcam"
	"andon/internal/simline"
)

type simulateCommand struct {
	RTSP   string `name:"rtsp" xor:"output" placeholder:"ADDRESS" help:"Serve the belt, in a loop, on this loopback address. With no other output: 127.0.0.1:8554."`
	Video  string `xor:"output,play,once" type:"path" placeholder:"FILE.mp4" help:"Write the belt as a video, and its truth as FILE.csv."`
	Stills string `xor:"output,play,once" type:"path" placeholder:"DIR" help:"Write a still of each part into DIR/good or DIR/defect, and DIR/truth.csv."`
	Play   string `xor:"play" type:"path" placeholder:"FILE.mp4" help:"Serve this H.264 or H.265 file in place of a simulated belt."`
	Once   bool   `xor:"once" help:"Wait for a reader, play once, and exit."`
	JSON   bool   `name:"json" help:"Print the result as JSON."`

	Belt beltFlags `embed:"" group:"The belt"`
}

// beltFlags has the defaults of simline.Default, which a test holds them to.
type beltFlags struct {
	Seed        uint64           `default:"1" help:"The same seed and flags give the same belt."`
	Parts       int              `default:"40" help:"How many parts."`
	DefectRate  float64          `default:"0.15" help:"The chance that a part has a defect."`
	Defects     []simline.Defect `default:"scratch,dent,crack,stain,chip" help:"The kinds of defect that occur."`
	Width       int              `default:"640" help:"In pixels."`
	Height      int              `default:"360" help:"In pixels."`
	FPS         float64          `name:"fps" default:"25" help:"Frames a second."`
	Speed       float64          `default:"2" help:"In part diameters a second."`
	Direction   float64          `default:"0" help:"In degrees clockwise: 0 moves to the right, 90 down."`
	MinGap      float64          `default:"0.6" help:"The smallest gap between parts, in diameters."`
	MaxGap      float64          `default:"1.6" help:"The largest gap."`
	BeltColour  hexColour        `default:"2c3432" help:"As RRGGBB."`
	PartColour  hexColour        `default:"b0b3b8" help:"As RRGGBB."`
	PartInView  bool             `help:"Start with a part in the zone."`
	StopAt      int              `and:"stop" placeholder:"FRAME" help:"Stop the belt at this frame."`
	StopFor     int              `and:"stop" placeholder:"FRAMES" help:"How long the stop lasts."`
	LightAt     int              `and:"light" placeholder:"FRAME" help:"Change the light at this frame."`
	LightChange float64          `and:"light" placeholder:"SHARE" help:"By how much: --light-change=-0.3 dims it by 30 %."`
}

type hexColour color.RGBA

func (c *hexColour) UnmarshalText(text []byte) error {
	rgb, err := hex.DecodeString(strings.TrimPrefix(string(text), "#"))
	if err != nil || len(rgb) != 3 {
		return fmt.Errorf("%q is no colour: give six hex digits, such as d0d0c8", text)
	}
	*c = hexColour{R: rgb[0], G: rgb[1], B: rgb[2]}
	return nil
}

func (f beltFlags) build() (*simline.Belt, error) {
	if f.Parts < 1 {
		return nil, core.Invalidf("--parts must be at least 1")
	}
	return simline.New(simline.Options{
		Seed: f.Seed, Parts: f.Parts, DefectRate: f.DefectRate, Defects: f.Defects,
		Width: f.Width, Height: f.Height, FPS: f.FPS,
		Speed: f.Speed, Direction: f.Direction, MinGap: f.MinGap, MaxGap: f.MaxGap,
		BeltColour: color.RGBA(f.BeltColour), PartColour: color.RGBA(f.PartColour), PartInView: f.PartInView,
		Stop:  simline.Stop{At: f.StopAt, Frames: f.StopFor},
		Light: simline.Light{At: f.LightAt, Change: f.LightChange},
	})
}

// simulation is what the command made.
type simulation struct {
	Source string    `json:"source"` // a URL, a video or a folder
	Truth  string    `json:"truth,omitempty"`
	Zone   []float64 `json:"zone,omitempty"` // x1, y1, x2, y2, as a rule takes it
}

func (c *simulateCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if c.Play != "" {
		for _, given := range parsed.Path {
			if given.Flag != nil && given.Flag.Group != nil {
				return core.Invalidf("--%s describes a simulated belt, and cannot change the file that --play serves", given.Flag.Name)
			}
		}
		return c.serve(ctx, c.Play, nil)
	}
	belt, err := c.Belt.build()
	if err != nil {
		return err
	}
	corners := belt.Zone()
	zone := []float64{corners[0][0], corners[0][1], corners[2][0], corners[2][1]}
	switch extension := filepath.Ext(c.Video); {
	case c.Stills != "":
		return c.write(ctx, belt, belt.WriteStills, simulation{Source: c.Stills, Truth: filepath.Join(c.Stills, "truth.csv")})
	case strings.EqualFold(extension, ".mp4"):
		return c.write(ctx, belt, belt.WriteVideo, simulation{c.Video, strings.TrimSuffix(c.Video, extension) + ".csv", zone})
	case c.Video != "":
		return core.Invalidf("the name given to --video must end in .mp4")
	}
	folder, err := os.MkdirTemp("", "andon-simulate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	video := filepath.Join(folder, "belt.mp4")
	slog.Info("rendering the belt", "frames", belt.Frames())
	if err := belt.WriteVideo(ctx, video); err != nil {
		return err
	}
	return c.serve(ctx, video, zone)
}

// write never replaces a file, nor mixes simulated parts into a folder of real ones.
func (c *simulateCommand) write(ctx context.Context, belt *simline.Belt, render func(context.Context, string) error, made simulation) error {
	for _, path := range []string{made.Source, made.Truth} {
		if entries, err := os.ReadDir(path); path == c.Stills && err == nil && len(entries) == 0 {
			continue
		}
		if _, err := os.Lstat(path); err == nil {
			return core.Invalidf("%s exists already: remove it, or choose another name", path)
		}
	}
	var truth bytes.Buffer
	if err := errors.Join(belt.WriteTruth(&truth), render(ctx, made.Source)); err != nil {
		return err
	}
	if err := os.WriteFile(made.Truth, truth.Bytes(), 0o666); err != nil {
		return err
	}
	return c.report(made)
}

func (c *simulateCommand) serve(ctx context.Context, video string, zone []float64) error {
	camera, err := rtspcam.Start(rtspcam.Options{File: video, Listen: cmp.Or(c.RTSP, "127.0.0.1:8554"), Loop: !c.Once, WaitForReader: c.Once})
	if err != nil {
		return err
	}
	if err := c.report(simulation{Source: camera.URL(), Zone: zone}); err != nil {
		return errors.Join(err, camera.Close())
	}
	camera.Wait(ctx)
	return camera.Close()
}

func (c *simulateCommand) report(made simulation) error {
	if c.JSON {
		return printJSON(made)
	}
	text := "source: " + made.Source + "\n"
	if made.Truth != "" {
		text += "truth: " + made.Truth + "\n"
	}
	if z := made.Zone; z != nil {
		text += fmt.Sprintf("zone: [%.4f, %.4f, %.4f, %.4f]\n", z[0], z[1], z[2], z[3])
	}
	_, err := fmt.Print(text)
	return err
}
