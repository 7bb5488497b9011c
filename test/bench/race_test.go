//go:build reference

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

// A run is what one command took, with all the processes that it started.
type run struct {
	wall, cpu float64 // seconds
	peak      float64 // megabytes resident, in the largest of the processes
	output    string
}

func (c command) run(b *testing.B) run {
	var stdout, stderr bytes.Buffer
	process := c()
	process.Stdout, process.Stderr = &stdout, &stderr
	start := time.Now()
	require.NoError(b, process.Run(), "%s: %s", process.Args, &stderr)
	state := process.ProcessState
	return run{time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peakOf(state), stdout.String()}
}

type runner struct {
	name string
	command
	run // the best of each figure
}

// race lets the runners take turns, once for each round of the benchmark.
func race(b *testing.B, runners ...*runner) {
	for b.Loop() {
		for _, r := range runners {
			latest := r.command.run(b)
			r.run = run{min(latest.wall, cmp.Or(r.wall, latest.wall)), min(latest.cpu, cmp.Or(r.cpu, latest.cpu)), latest.peak, latest.output}
		}
	}
	b.ReportMetric(0, "ns/op")
}

// table prints a line for each row, whose cells end in tabs.
func table(heading string, rows ...string) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\n%s\n", heading)
	for _, row := range rows {
		fmt.Fprintln(out, row)
	}
	out.Flush()
}

// An answer is a line of a station, of `andon score` or of a peer.
type answer struct {
	Source, File string
	Score        float64
	Verdict      string
}

func (r run) answers(b *testing.B) []answer { return rig.JSONLines[answer](b, r.output) }

// agree insists that the peer gave each of Andon's pictures the same score. Below floor, the peer reports none.
func agree(b *testing.B, ours, theirs *runner, floor float64) {
	scores := map[string]float64{}
	for _, answer := range theirs.answers(b) {
		scores[answer.Source] = answer.Score
	}
	require.NotEmpty(b, ours.answers(b))
	for _, answer := range ours.answers(b) {
		picture := cmp.Or(answer.Source, filepath.Base(answer.File))
		require.Contains(b, scores, picture, theirs.name)
		require.InDelta(b, max(scores[picture], floor), max(answer.Score, floor), 0.02, "%s on %s", theirs.name, picture)
	}
}

// ultralyticsFloor is the score below which Ultralytics reports no box.
const ultralyticsFloor = 0.25

// once ends a benchmark that is too long to repeat, and so makes no use of its rounds.
func once(b *testing.B) { race(b) }
