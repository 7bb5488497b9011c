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
	StageModel CommandType = "stage_model" // with the fields of ModelOffer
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
	Staging *Staging     `json:"staging,omitempty"` // stage_model
}

// ModelOffer announces a model's bundle, and asks how much of it the station has. Once that is all
// of it, the station checks the model. A staged model runs only when a policy names it.
type ModelOffer struct {
	Rule   string         `json:"rule"`
	Model  core.ModelHash `json:"model"`
	SHA256 string         `json:"sha256"` // of the bundle
	Bytes  int64          `json:"bytes"`
	// MaxMS is the most that one picture may take. 0 leaves that to the station.
	MaxMS float64 `json:"max_ms,omitempty"`
}

// MaxBundleBytes bounds a model's bundle, packed and unpacked.
const MaxBundleBytes = 1 << 30

// Staging is how far a model has come.
type Staging struct {
	Received int64   `json:"received"` // send pieces from this offset on
	Staged   bool    `json:"staged"`
	MS       float64 `json:"ms,omitempty"` // what one picture took in the check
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
