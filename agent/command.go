package agent

import (
	"fmt"
	"time"

	"andon/agent/wire"
	"andon/internal/core"
)

// runCommand is called for one command at a time, so a trigger sees the context set just before it.
func (s *Station) runCommand(payload []byte, arrived time.Time, send func(wire.Reply)) {
	command, err := readCommand(payload)
	if s.commands.ran(command.ID) {
		return // QoS 1 may deliver twice, and a second reply could contradict the first
	}
	finish := func(reply wire.Reply, err error) {
		if reply.ID, reply.OK = command.ID, err == nil; err != nil {
			reply.Error = err.Error()
		}
		if err != nil && command.Type == wire.Trigger {
			reply.Verdict = core.Error
		}
		send(reply)
	}
	if err == nil {
		err = s.commands.admit(command, time.Now())
	}
	if err != nil {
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
		offer, err := fieldsOf[wire.ModelOffer](payload)
		if err != nil {
			finish(wire.Reply{}, err)
			return
		}
		s.stageModel(offer, func(staging wire.Staging, err error) { finish(wire.Reply{Staging: &staging}, err) })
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
		s.answering.Go(func() { finish(wire.Reply{Outcome: answer()}, nil) })
	default:
		finish(wire.Reply{}, fmt.Errorf("unknown type %.40q; the types are %v", command.Type, []wire.CommandType{wire.PullFrame, wire.SetContext, wire.Trigger, wire.HandBack, wire.StageModel}))
	}
}

const maxCommandID = 128

// readCommand returns the id and the type even with an error, if they can be read: the refusal
// must reach its sender, and a trigger's must have a verdict.
func readCommand(payload []byte) (wire.Command, error) {
	var command wire.Command
	err := wire.Decode(payload, &command)
	if err != nil { // decoding stopped at the first fault, which may stand before either
		id, _ := fieldsOf[struct {
			ID string `json:"id"`
		}](payload)
		kind, _ := fieldsOf[struct {
			Type wire.CommandType `json:"type"`
		}](payload)
		command.ID, command.Type = id.ID, kind.Type
		err = fmt.Errorf(`the command is malformed; it needs "id", "type", and "expires" as in 2027-01-31T12:00:00Z: %.200w`, err)
	} else if command.ID == "" || len(command.ID) > maxCommandID {
		err = fmt.Errorf(`a command needs an "id" of up to %d bytes`, maxCommandID)
	}
	command.ID = command.ID[:min(len(command.ID), maxCommandID)]
	return command, err
}

func fieldsOf[Request any](payload []byte) (request Request, err error) {
	if err = wire.Decode(payload, &request); err != nil {
		err = fmt.Errorf("the command is malformed: %.200w", err)
	}
	return request, err
}

func withFields[Request, Result any](payload []byte, run func(Request) (Result, error)) (none Result, err error) {
	request, err := fieldsOf[Request](payload)
	if err != nil {
		return none, err
	}
	return run(request)
}
