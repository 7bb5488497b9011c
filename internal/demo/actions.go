package demo

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"andon/agent"
	"andon/agent/wire"
	"andon/internal/spoil"
)

// Action is something that a visitor can do to the line.
type Action struct {
	Key  byte
	Name string // its path under Site.Controls
	Help string
	do   func(*Site) string
}

// Actions lists them all.
var Actions = []Action{
	{'s', "smear", "smear the lens", spoiling(spoil.Blur.Strong(), "The lens is smeared.")},
	{'d', "dim", "dim the light", spoiling(spoil.Fault{Kind: spoil.Dim, Amount: 0.35}, "The light is dimmed.")},
	{'k', "knock", "knock the camera", spoiling(spoil.Move.Strong(), "The camera is knocked.")},
	{'l', "lens-cap", "cover the lens", spoiling(spoil.Fault{Kind: spoil.Dim, Amount: 1}, "The lens is covered.")},
	{'m', "mend", "put the camera and the light right", (*Site).mend},
	{'n', "new-defect", "start a kind of defect that the model misses; then retrain it in the hub", (*Site).newDefect},
	{'c', "crew", "let a simulated crew review and override, or stop it", (*Site).toggleCrew},
}

// Do carries an action out, and tells and returns what came of it.
func (s *Site) Do(action Action) string {
	outcome := action.do(s)
	s.Tell(outcome)
	return outcome
}

// spoiling holds a fault back until the station has its baseline, which would else take it for normal.
func spoiling(fault spoil.Fault, done string) func(*Site) string {
	return func(s *Site) string {
		if !s.baselined.Load() {
			s.heldBack.Store(&fault)
			return "That will happen in a moment, once the station has learned what a sound picture looks like."
		}
		s.heldBack.Store(nil)
		s.line.Spoil(fault)
		return done + " The station is not told: watch for its finding."
	}
}

func (s *Site) mend() string {
	s.heldBack.Store(nil)
	s.line.Spoil(spoil.Fault{})
	return "The camera and the light are as they were."
}

func (s *Site) newDefect() string {
	if !s.line.startChatter() {
		return "The tool is chattering already."
	}
	s.crew.working.Store(true)
	return "A tool has begun to chatter, and leaves ripples on some parts. The crew is at work: watch the hub's escape rate, and retrain in two minutes."
}

func (s *Site) toggleCrew() string {
	if s.crew.working.CompareAndSwap(false, true) {
		return "The crew is at work."
	}
	s.crew.working.Store(false)
	return "The crew has stopped: the queue is yours."
}

const streamPath = "/belt"

func (s *Site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+streamPath, s.line)
	for _, action := range Actions {
		mux.HandleFunc("POST /"+action.Name, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, s.Do(action)) })
	}
	return http.NewCrossOriginProtection().Handler(mux)
}

// followDiagnosis tells of the station's findings as they open and clear.
func (s *Site) followDiagnosis(ctx context.Context, station *agent.Station) error {
	var before []wire.Finding
	tellOnly := func(format string, these, notIn []wire.Finding) {
		for _, f := range these {
			if !slices.ContainsFunc(notIn, func(other wire.Finding) bool { return other.Cause == f.Cause }) {
				s.Tell(fmt.Sprintf(format, f.Cause, f.Text))
			}
		}
	}
	return every(ctx, time.Second/4, func() error {
		now := station.Findings()
		tellOnly("Cleared: %[1]s.", before, now)
		tellOnly("Finding: %s. %s", now, before)
		before = now
		if s.baselined.Load() {
			if fault := s.heldBack.Swap(nil); fault != nil {
				s.line.Spoil(*fault)
				s.Tell("The fault has begun.")
			}
			return nil
		}
		trends, err := station.Trends(ruleID)
		for _, trend := range trends {
			s.baselined.Store(slices.ContainsFunc(trend.Baselines, func(b wire.BaselineStatus) bool { return !b.Learning }))
		}
		return err
	})
}
