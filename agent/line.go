package agent

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// line is what people and other systems have told the station about the production line.
// It survives a restart.
type line struct {
	folder *buffer.Folder
	saveMu sync.Mutex
	mu     sync.Mutex
	// history holds the last states, the oldest first. A part that waited in a queue through a
	// changeover is judged by the SKU that ran when it was seen.
	history []lineState
}

// lineState is never changed once it is in the history.
type lineState struct {
	// Contexts holds the station's under "", and what is set for one camera alone under its id.
	Contexts map[string]core.Context `json:"contexts"`
	Diverts  map[string]time.Time    `json:"diverts"` // by rule: until when
	since    time.Time
}

func (l lineState) contextOf(cameraID string) core.Context {
	return l.Contexts[""].With(l.Contexts[cameraID])
}

const (
	lineDocument = "line"
	maxHistory   = 256
	maxDivert    = 24 * time.Hour
)

func openLine(folder *buffer.Folder, path string, log *slog.Logger) (*line, error) {
	state, err := buffer.Load[lineState](path, lineDocument)
	if errors.Is(err, buffer.ErrDamaged) {
		log.Error("the running context is lost; set it again", "cause", err)
		err = nil
	}
	return &line{folder: folder, history: []lineState{state}}, err
}

func (l *line) state(at time.Time) lineState {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, state := range slices.Backward(l.history) {
		if !state.since.After(at) {
			return state
		}
	}
	return l.history[0]
}

// at is the context that ran on a camera at a moment.
func (l *line) at(cameraID string, moment time.Time) core.Context {
	return l.state(moment).contextOf(cameraID)
}

// divertedUntil is zero unless the rule's rejects go to review now.
func (l *line) divertedUntil(rule string) time.Time {
	until := l.state(time.Now()).Diverts[rule]
	if left := time.Until(until); left <= 0 || left > maxDivert { // the latter: the clock was set back
		return time.Time{}
	}
	return until
}

// change stores a changed copy of the state, and only then lets it take effect.
func (l *line) change(edit func(*lineState) error) error {
	l.saveMu.Lock()
	defer l.saveMu.Unlock()
	before := l.state(time.Now())
	state := lineState{Contexts: maps.Collect(maps.All(before.Contexts)), Diverts: maps.Collect(maps.All(before.Diverts)), since: time.Now()}
	if err := edit(&state); err != nil {
		return err
	}
	if err := buffer.Save(l.folder, lineDocument, state); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history[max(0, len(l.history)-maxHistory):], state)
	return nil
}

// SetContext changes the running context, and returns it.
func (s *Station) SetContext(change wire.ContextChange) (core.Context, error) {
	if change.Camera != "" && s.Config().Camera(change.Camera) == nil {
		return nil, noSuchCamera(change.Camera)
	}
	if len(change.Context) == 0 {
		return s.line.at(change.Camera, time.Now()), nil
	}
	if err := change.Context.Validate(); err != nil {
		return nil, core.Invalid(err)
	}
	err := s.line.change(func(state *lineState) error {
		state.Contexts[change.Camera] = state.Contexts[change.Camera].With(change.Context)
		return core.Invalid(state.Contexts[change.Camera].Validate())
	})
	if err != nil {
		return nil, err
	}
	if _, changeover := change.Context[core.SKU]; changeover {
		s.aimCameras()
	}
	s.announce()
	return s.line.at(change.Camera, time.Now()), nil
}

// Divert sends a rule's rejects to review for a time. It takes effect only once it is on record.
func (s *Station) Divert(request wire.DivertRequest) (wire.Divert, error) {
	switch {
	case s.current().rules[request.Rule] == nil:
		return wire.Divert{}, noSuchRule(request.Rule)
	case request.Seconds < 0 || request.Seconds > int64(maxDivert.Seconds()):
		return wire.Divert{}, core.Invalidf("rejects can be sent to review for up to %v hours at a time", maxDivert.Hours())
	}
	if err := shortText(request.By, request.Note); err != nil {
		return wire.Divert{}, err
	}
	now := time.Now().UTC()
	record := wire.Divert{Rule: request.Rule, Until: now.Add(time.Duration(request.Seconds) * time.Second), By: request.By, Note: request.Note}
	err := s.line.change(func(state *lineState) error {
		state.Diverts[request.Rule] = record.Until
		return s.folder.Outbox.Write(func(b *buffer.Batch) {
			add(b, buffer.Labels, buffer.Tag{Kind: string(wire.DivertKind), Rule: request.Rule}, now, &record.Header, &record)
		}).Wait()
	})
	s.announce()
	return record, err
}

func noSuchCamera(id string) error {
	return core.Invalidf("there is no camera %.80q; `andon status` lists the cameras", id)
}
