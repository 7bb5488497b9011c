// Command andon inspects parts and scenes, and answers pass, review or reject.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"andon/capture"
	"andon/internal/core"
	_ "andon/internal/heap"
)

// Each command lives in a file of its name.
type commands struct {
	Demo     demoCommand     `cmd:"" help:"Run a simulated line, a station and a hub, with nothing to set up."`
	Init     initCommand     `cmd:"" help:"Write a station's first config, from a camera's address."`
	Run      runCommand      `cmd:"" help:"Run a station."`
	Check    checkCommand    `cmd:"" help:"Check a station's config, models and policy, and try its cameras and broker."`
	Status   statusCommand   `cmd:"" help:"Show a station's cameras, policy, backlog and link."`
	Doctor   doctorCommand   `cmd:"" help:"Say why pictures or scores have changed, and check a station's health."`
	Override overrideCommand `cmd:"" help:"Label an inspection good or defect."`
	Context  contextCommand  `cmd:"" help:"Show or set the running SKU, lot and other context."`
	Divert   divertCommand   `cmd:"" help:"Send a rule's rejects to review for a time."`
	Model    modelCommand    `cmd:"" help:"Push a model to a station, check one, or roll one back."`
	Policy   policyCommand   `cmd:"" help:"Push, show, confirm or reset thresholds."`
	Hub      hubCommand      `cmd:"" help:"Run the centre: review, escape rates and thresholds for all stations."`
	Join     joinCommand     `cmd:"" help:"Enrol a station with a hub."`
	Export   exportCommand   `cmd:"" help:"Write a hub's labelled frames as a data set, split for training."`
	Import   importCommand   `cmd:"" help:"Take corrected labels from an export back into the hub."`
	Score    scoreCommand    `cmd:"" help:"Score images with a model."`
	Simulate simulateCommand `cmd:"" help:"Simulate a belt of parts: as an RTSP camera, a video or labelled stills."`
	Teach    teachCommand    `cmd:"" help:"Teach a model from images of good parts, and of any defects."`
	Tune     tuneCommand     `cmd:"" help:"Choose thresholds from labelled scores and what mistakes cost."`

	Completion completionCommand `cmd:"" help:"Print the script by which a shell completes commands and flags."`
	Version    versionCommand    `cmd:"" help:"Print the version, and those of the libraries."`
}

// The exit statuses besides 0.
const (
	exitFailed  = 1
	exitInvalid = 2
)

func main() {
	capture.ServeIfWorker()
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop. A second one then has its default effect.
	context.AfterFunc(ctx, stop)

	parser := newParser(ctx)
	if answerShell(parser, args) {
		return 0
	}
	command, err := parser.Parse(spellOut(args))
	if err != nil {
		fmt.Fprintf(os.Stderr, "andon: %v\nRun it with --help to see what it takes.\n", err)
		return exitInvalid
	}
	if err = command.Run(); err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "andon: %v\n", err)
	if errors.Is(err, core.ErrInvalid) {
		return exitInvalid
	}
	return exitFailed
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("andon"),
		kong.Description("Inspects parts and scenes, and answers pass, review or reject."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}
