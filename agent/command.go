package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// runCommand is called for one command at a time, so a trigger sees the context set just before it.
func (s *Station) runCommand(payload []byte, arrived time.Time, send func(wire.Reply)) {
	var command wire.Command
	err := json.Unmarshal(payload, &command)
	finish := func(reply wire.Reply, err error) {
		if reply.ID, reply.OK = command.ID[:min(len(command.ID), maxCommandID)], err == nil; err != nil {
			reply.Error = err.Error()
		}
		if err != nil && command.Type == wire.Trigger {
			reply.Verdict = core.Error
		}
		send(reply)
	}
	if err != nil {
		finish(wire.Reply{}, fmt.Errorf(`the command is malformed; it needs "id", "type", and "expires" as in 2027-01-31T12:00:00Z: %.200w`, err))
		return
	}
	if err := s.commands.admit(command, time.Now()); errors.Is(err, errRepeated) {
		return // QoS 1 may deliver twice, and a second reply could contradict the first
	} else if err != nil {
		finish(wire.Reply{}, err)
		return
	}

	switch command.Type {
	case wire.PullFrame:
		frames, err := withFields(payload, s.pullFrames)
		finish(wire.Reply{Frames: frames}, err)
	case wire.HandBack:
		_, err := withFields(payload, s.noteCentresLabel)
		finish(wire.Reply{}, err)
	case wire.StageModel:
		if _, err := withFields(payload, func(offer wire.ModelOffer) (struct{}, error) {
			s.stageModel(offer, func(staging wire.Staging, err error) { finish(wire.Reply{Staging: &staging}, err) })
			return struct{}{}, nil
		}); err != nil {
			finish(wire.Reply{}, err)
		}
	case wire.SetContext:
		context, err := withFields(payload, s.SetContext)
		finish(wire.Reply{Context: context}, err)
	case wire.Trigger:
		answer, err := withFields(payload, func(request wire.TriggerRequest) (func() wire.Outcome, error) {
			return s.startTrigger(request, nil, arrived)
		})
		if err != nil {
			finish(wire.Reply{}, err)
			return
		}
		s.background.Go(func() { finish(wire.Reply{Outcome: answer()}, nil) })
	default:
		finish(wire.Reply{}, fmt.Errorf("unknown type %.40q; the types are %v", command.Type, []wire.CommandType{wire.PullFrame, wire.SetContext, wire.Trigger, wire.HandBack, wire.StageModel}))
	}
}

func withFields[Request, Result any](payload []byte, run func(Request) (Result, error)) (Result, error) {
	var request Request
	if err := json.Unmarshal(payload, &request); err != nil {
		var none Result
		return none, fmt.Errorf("the command is malformed: %.200w", err)
	}
	return run(request)
}

// commandLog remembers each command until it expires, across restarts, so that it runs once.
type commandLog struct {
	outbox  *buffer.Outbox
	expires map[string]time.Time
	pruneAt int // the size at which the expired ones are next dropped
}

const (
	commandsSpace = "commands"
	maxCommandID  = 128
	maxRemembered = 200_000
)

var errRepeated = errors.New("the command has run already")

func openCommandLog(outbox *buffer.Outbox) (*commandLog, error) {
	log := &commandLog{outbox: outbox, expires: map[string]time.Time{}}
	marks, err := outbox.Marks(commandsSpace)
	for id, stored := range marks {
		expires, parseErr := time.Parse(time.RFC3339Nano, stored)
		log.expires[id], err = expires, cmp.Or(err, parseErr)
	}
	return log, err
}

// admit returns nil if the command may run, and by then has stored that it did.
func (l *commandLog) admit(command wire.Command, now time.Time) error {
	switch _, seen := l.expires[command.ID]; {
	case command.ID == "" || len(command.ID) > maxCommandID:
		return fmt.Errorf(`a command needs an "id" of up to %d bytes`, maxCommandID)
	case seen:
		return errRepeated
	case command.Expires.IsZero():
		return errors.New(`a command needs "expires", a time such as 2027-01-31T12:00:00Z`)
	case command.Expires.Before(now):
		return fmt.Errorf("the command expired at %s; the station's clock says %s", command.Expires.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	l.expires[command.ID] = command.Expires
	// A disk that cannot be written must not stop triggers: until a restart, the map still knows.
	_ = l.outbox.Write(func(b *buffer.Batch) {
		b.Mark(commandsSpace, command.ID, command.Expires.Format(time.RFC3339Nano))
		l.prune(b, now)
	}).Wait()
	return nil
}

// prune drops the expired. If senders set expiries so far off that too many remain, those nearest
// to expiring go too.
func (l *commandLog) prune(b *buffer.Batch, now time.Time) {
	if len(l.expires) < l.pruneAt {
		return
	}
	ids := slices.SortedFunc(maps.Keys(l.expires), func(x, y string) int { return l.expires[x].Compare(l.expires[y]) })
	for _, id := range ids {
		if l.expires[id].After(now) && len(l.expires) <= maxRemembered/2 {
			break
		}
		delete(l.expires, id)
		b.Unmark(commandsSpace, id)
	}
	l.pruneAt = max(2*len(l.expires), 1000)
}
