package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"andon/internal/core"
)

// Kind tells records apart.
type Kind string

// The kinds.
const (
	InspectionKind Kind = "inspection"
	FrameKind      Kind = "frame"
	LabelKind      Kind = "label"
	AlertKind      Kind = "alert"
	ShadowKind     Kind = "shadow"
	DivertKind     Kind = "divert"
	LossKind       Kind = "loss"
)

// Header begins every record.
type Header struct {
	ID    string    `json:"id"`
	Kind  Kind      `json:"kind"`
	Time  time.Time `json:"time"`
	Epoch string    `json:"epoch"`
	Seq   uint64    `json:"seq"`
}

// Records is the message on RecordsChannel.
type Records struct {
	Records []json.RawMessage `json:"records"`
}

// Ack is the centre's word that records are stored, or never can be.
type Ack struct {
	IDs     []string  `json:"ids"`
	Refused []Refused `json:"refused,omitempty"`
}

// Refused is a record that the centre will never store.
type Refused struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Inspection is one decision.
type Inspection struct {
	Header
	Camera  string       `json:"camera"`
	Rule    string       `json:"rule"`
	Verdict core.Verdict `json:"verdict"`
	// Score is null where there is none, so that an error cannot be read as a score of 0.
	Score  *core.Score    `json:"score"`
	Class  string         `json:"class,omitempty"`
	Reason string         `json:"reason,omitempty"` // where the thresholds alone do not explain the verdict
	Source string         `json:"source,omitempty"`
	Model  core.ModelHash `json:"model,omitempty"`
	// PolicyVersion is 0 where the config's own thresholds decided.
	PolicyVersion int64       `json:"policy_version"`
	Line          string      `json:"line,omitempty"` // the conditions of the line that decided
	ReviewAt      *core.Score `json:"review_at,omitempty"`
	RejectAt      *core.Score `json:"reject_at,omitempty"`
	// Diverted marks a reject that went to review because an operator asked for that.
	Diverted bool `json:"diverted,omitempty"`
	// Trial is set while the rule has a trial that this part could have been in, and says whether it was.
	Trial   *TrialArm    `json:"trial,omitempty"`
	Context core.Context `json:"context"`
	Sample  core.Sample  `json:"sample"`
	// Crop is the part of the source that was scored, and that the frame shows.
	Crop       core.Box         `json:"crop,omitzero"`
	Detections []core.Detection `json:"detections,omitempty"` // in the source's pixels
	Stats      *core.ImageStats `json:"stats,omitempty"`
}

// TrialArm says which side of an A/B trial decided.
type TrialArm struct {
	Name      string `json:"name"`
	Candidate bool   `json:"candidate"`
}

// Shadow is what a trial's candidate would have said about an inspection. It decided nothing.
type Shadow struct {
	Header
	Inspection string         `json:"inspection"`
	Rule       string         `json:"rule"`
	Trial      string         `json:"trial"`
	Model      core.ModelHash `json:"model"`
	Verdict    core.Verdict   `json:"verdict"`
	Score      *core.Score    `json:"score"`
	Class      string         `json:"class,omitempty"`
	// Disagrees is true if the verdicts differ. The inspection's frame is then always sent, since
	// those parts alone make the difference in cost.
	Disagrees bool `json:"disagrees"`
}

// Frame describes a picture, whose bytes follow in chunks.
type Frame struct {
	Header
	Inspection string `json:"inspection"`
	SHA256     string `json:"sha256"`
	Bytes      int    `json:"bytes"`
	Type       string `json:"type"` // image/jpeg or image/png
}

// SHA256 is a checksum in hex, as a Frame and a ModelOffer give it.
func SHA256(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Label is a person's word on an inspection. It repeats what matters of the inspection, since a
// full outbox sheds that before it.
type Label struct {
	Header
	Inspection string `json:"inspection"`
	Opinion
	Override bool           `json:"override"` // the label contradicts the verdict
	Camera   string         `json:"camera"`
	Rule     string         `json:"rule"`
	Verdict  core.Verdict   `json:"verdict"`
	Score    *core.Score    `json:"score"`
	Model    core.ModelHash `json:"model,omitempty"`
	Context  core.Context   `json:"context"`
}

// Opinion is what a person enters for a label.
type Opinion struct {
	Label       core.Label `json:"label"`
	By          string     `json:"by"`
	Class       string     `json:"class,omitempty"`
	Note        string     `json:"note,omitempty"`
	Disposition string     `json:"disposition,omitempty"` // what became of the part, such as scrap or rework
	Seconds     float64    `json:"seconds,omitempty"`     // spent on looking
}

// Severity ranks an alert.
type Severity string

// The severities, the lowest first.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// AlertCause is what raised an alert.
type AlertCause string

// The causes.
const (
	RuleFired    AlertCause = "rule"
	RunOfRejects AlertCause = "run_of_rejects"
	RejectRate   AlertCause = "reject_rate"
	TrialStopped AlertCause = "trial_stopped"
)

// Alert asks for a person's attention. Its picture is the frame of its inspection.
type Alert struct {
	Header
	Inspection string       `json:"inspection"`
	Camera     string       `json:"camera"`
	CameraName string       `json:"camera_name"`
	Rule       string       `json:"rule"`
	Cause      AlertCause   `json:"cause"`
	Severity   Severity     `json:"severity"`
	Text       string       `json:"text"`
	Source     string       `json:"source,omitempty"`
	Context    core.Context `json:"context"`
}

// Divert records that someone sent a rule's rejects to review, until a time.
type Divert struct {
	Header
	Rule  string    `json:"rule"`
	Until time.Time `json:"until"`
	By    string    `json:"by"`
	Note  string    `json:"note,omitempty"`
}

// Loss tells which records will never arrive.
type Loss struct {
	Header
	Reason string      `json:"reason"`
	Detail string      `json:"detail,omitempty"`
	Ranges [][2]uint64 `json:"ranges"` // first and last seq
	Counts []LossCount `json:"counts"`
}

// LossCount is how many records of one sort were lost.
type LossCount struct {
	Kind    Kind         `json:"kind"`
	Rule    string       `json:"rule,omitempty"`
	Verdict core.Verdict `json:"verdict,omitempty"`
	Lot     string       `json:"lot,omitempty"`
	Count   uint64       `json:"count"`
}
