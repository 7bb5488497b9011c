package demo

import (
	"context"
	"sync/atomic"

	"andon/agent"
	"andon/agent/wire"
	"andon/hub/store"
	"andon/internal/core"
)

// crew stands in for the people of a plant, while a visitor wants that. Its labels are the simulator's truth.
type crew struct {
	working atomic.Bool
	escaped chan wire.LabelRequest
}

const crewName = "simulator"

func newCrew() crew { return crew{escaped: make(chan wire.LabelRequest, 100)} }

// review labels the next frames of the hub's queue.
func (s *Site) review(ctx context.Context) error {
	if !s.crew.working.Load() {
		return nil
	}
	const atOnce = 20
	claimed, err := s.hub.Store.Claim(ctx, crewName, store.RuleRef{Station: stationName, Rule: ruleID}, atOnce)
	if err != nil || len(claimed) == 0 {
		return err
	}
	labels := make([]store.Label, len(claimed))
	for i, inspection := range claimed {
		labels[i] = store.Label{Station: stationName, Inspection: inspection.ID, Source: store.FromQueue, Author: crewName, Label: store.Unsure}
		if truth, known := s.Truth(inspection.Part); known {
			labels[i].Label, labels[i].Class = truth.Label, string(truth.Defect)
		}
	}
	_, err = s.hub.Store.AddLabels(ctx, labels)
	return err
}

// Inspected takes each of the station's inspections. Further down the line, every second escape is noticed.
func (s *Site) Inspected(inspection wire.Inspection) {
	truth, _ := s.Truth(inspection.Context[core.Part])
	if !s.crew.working.Load() || inspection.Verdict != core.Pass || truth.Label != core.Defect || truth.ID%2 == 0 {
		return
	}
	opinion := wire.Opinion{Label: core.Defect, Class: string(truth.Defect), By: crewName, Note: "noticed at assembly"}
	select {
	case s.crew.escaped <- wire.LabelRequest{Inspection: inspection.ID, Opinion: opinion}:
	default: // the station must not wait for its operator
	}
}

// override enters the noticed escapes at the station.
func (s *Site) override(ctx context.Context, station *agent.Station) error {
	for {
		select {
		case request := <-s.crew.escaped:
			if _, err := station.Label(request); err != nil {
				s.Log.Warn("an override was not stored", "cause", err)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
