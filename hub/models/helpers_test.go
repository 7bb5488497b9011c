package models

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide/tune"
	"andon/hub/estimate"
	"andon/hub/ingest"
	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/mats"
	"andon/internal/rig/stock"
	"andon/internal/rig/tinymodel"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

func hash(digit string) core.ModelHash { return core.ModelHash("sha256:" + strings.Repeat(digit, 64)) }

var (
	running = hash("a")
	crack   = Source{Station: "press", Rule: "crack"}
	start   = time.Date(2027, 1, 4, 6, 20, 0, 0, time.UTC)
	costs   = estimate.Costs{Costs: tune.Costs{Escape: tune.Flat(60), FalseAlarm: tune.Flat(8), Currency: "EUR"}}
)

// plant is a workshop, and a station that says what the test tells it to.
type plant struct {
	*Workshop
	t *testing.T
}

func openWorkshop(t *testing.T, dir string) plant {
	w, err := Open(Options{Store: stock.Open(t, dir), Backbone: Builtin, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	require.NoError(t, err)
	t.Cleanup(w.Close)
	return plant{w, t}
}

func newPlant(t *testing.T) plant {
	p := openWorkshop(t, t.TempDir())
	p.runs(running)
	require.NoError(t, thresholds.Subject{RuleRef: crack.RuleRef}.SetCosts(t.Context(), p.Store, costs, "", "ada"))
	return p
}

func (p plant) runs(model core.ModelHash, staged ...core.ModelHash) {
	status := wire.Status{Online: true, Time: time.Now(), Epoch: "e", Staged: staged, Rules: map[string]wire.RuleStatus{"crack": {Model: model}}}
	require.NoError(p.t, p.Store.NoteStatuses(p.t.Context(), []store.Report{{Station: crack.Station, Status: status}}))
}

// part is one a minute, in lots of 20.
type part struct {
	number, pattern int
	defect, drawn   bool
}

func (p part) time() time.Time { return start.Add(time.Duration(p.number) * time.Minute) }

// blindLine has a bright defect in every fifth part, which the running model cannot see. A third is audited.
func blindLine(from, to int) (parts []part) {
	for n := from; n < to; n++ {
		parts = append(parts, part{number: n, pattern: n, defect: n%5 == 0, drawn: n%3 == 0})
	}
	return parts
}

func (p plant) pass(parts []part) {
	var (
		deliveries []ingest.Delivery
		labels     []store.Label
	)
	for _, one := range parts {
		record := wire.Inspection{
			ID: fmt.Sprint("i", one.number), Kind: wire.InspectionKind, Time: one.time(),
			Camera: "cam", Rule: crack.Rule, Model: running, Verdict: core.Pass, Score: new(core.Score(one.number%7) / 100),
			Context: core.Context{core.Lot: fmt.Sprint("L", one.number/20)}, Sample: core.Sample{Reason: core.NotSampled, Probability: 1.0 / 3},
		}
		if one.drawn {
			label, level := core.Good, 0.2+float64(one.pattern%11)/100
			if one.defect {
				label, level = core.Defect, level+0.5
			}
			picture := tinymodel.Picture(level, one.pattern)
			frame := wire.Frame{ID: record.ID + "-frame", Kind: wire.FrameKind, Time: record.Time, Inspection: record.ID, SHA256: wire.SHA256(picture), Bytes: len(picture), Type: "image/png"}
			record.Sample.Reason = core.ForAudit
			deliveries = append(deliveries, ingest.Delivery{Station: crack.Station, Header: frame.Header, JSON: wire.Encode(frame), Picture: picture})
			labels = append(labels, store.Label{Station: crack.Station, Inspection: record.ID, Source: store.FromQueue, Author: "reviewer", Label: label})
		}
		deliveries = append(deliveries, ingest.Delivery{Station: crack.Station, Header: record.Header, JSON: wire.Encode(record)})
	}
	require.NoError(p.t, p.Store.Keep(p.t.Context(), deliveries))
	_, err := p.Store.AddLabels(p.t.Context(), labels)
	require.NoError(p.t, err)
}

// offer is Upload without its child process, of a model that scores by brightness.
func (p plant) offer(gain float64, learnedUntil time.Time) Candidate {
	path := filepath.Join(p.t.TempDir(), "model.onnx")
	tinymodel.Brightness(p.t, path, gain)
	file, err := os.Open(path)
	require.NoError(p.t, err)
	defer file.Close()
	model, err := p.shelve(p.t.Context(), Files{ONNX: file}, false)
	require.NoError(p.t, err)
	return p.await(p.begin(p.t.Context(), Candidate{Job: newJob("ada"), Source: crack, Model: model, LearnedUntil: learnedUntil}, p.compareOnLater))
}

func (p plant) await(c Candidate, err error) Candidate {
	p.t.Helper()
	require.NoError(p.t, err)
	rig.Wait(p.t, "the candidate", func() bool {
		c, err = p.Candidate(p.t.Context(), c.ID)
		return err != nil || c.State != Working
	})
	require.NoError(p.t, err)
	return c
}
