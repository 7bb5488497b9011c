package wire

import (
	"time"

	"andon/internal/core"
)

// CommandType is what a command asks for.
type CommandType string

// The commands.
const (
	PullFrame  CommandType = "pull_frame"  // with the fields of Target
	Trigger    CommandType = "trigger"     // with the fields of TriggerRequest
	SetContext CommandType = "set_context" // with the fields of ContextChange
	HandBack   CommandType = "label"       // with the fields of LabelRequest: the centre's label, for the station to show
)

// Command is what every message on CommandChannel has, beside the fields of its type.
// A command runs once, and not after it expires.
type Command struct {
	ID      string      `json:"id"`
	Type    CommandType `json:"type"`
	Expires time.Time   `json:"expires"`
}

// Reply answers a command.
type Reply struct {
	ID    string `json:"id"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	// A trigger's reply always has a verdict: `error` if it did not run.
	Outcome
	Frames  []string     `json:"frames,omitempty"`  // pull_frame: the ids of the frame records
	Context core.Context `json:"context,omitempty"` // set_context: the context now running
}

// Target names recent inspections: one by its id (or an alert's), or those of a part.
type Target struct {
	Inspection string `json:"inspection,omitempty"`
	Part       string `json:"part,omitempty"`
	Rule       string `json:"rule,omitempty"` // narrows Part
}

// LabelRequest asks a station to label one inspection.
type LabelRequest struct {
	Target
	Opinion
}

// TriggerRequest asks for a part to be inspected now: by one rule, by the external rules of one
// camera, or, with neither named, by every external rule.
type TriggerRequest struct {
	Rule       string       `json:"rule,omitempty"`
	Camera     string       `json:"camera,omitempty"`
	Part       string       `json:"part,omitempty"`
	Context    core.Context `json:"context,omitempty"`
	DeadlineMS int64        `json:"deadline_ms,omitempty"` // 0: the rule's
}

// Outcome is the answer to a trigger: the worst verdict, and each rule's inspection.
type Outcome struct {
	Verdict     core.Verdict `json:"verdict,omitempty"`
	Inspections []Inspection `json:"inspections,omitempty"`
}

// ContextChange is laid over the running context of the station, or of one camera.
// An empty value removes its key.
type ContextChange struct {
	Camera  string       `json:"camera,omitempty"`
	Context core.Context `json:"context"`
}

// DivertRequest sends a rule's rejects to review for a time. 0 seconds ends that.
type DivertRequest struct {
	Rule    string `json:"rule"`
	Seconds int64  `json:"seconds"`
	By      string `json:"by"`
	Note    string `json:"note,omitempty"`
}
