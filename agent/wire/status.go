package wire

import (
	"time"

	"andon/decide"
	"andon/internal/core"
)

// Presence is the part of a status that a last will also has.
type Presence struct {
	Online  bool   `json:"online"`
	Station string `json:"station"`
	// Instance is new at each start. Two at once mean that two stations share a name.
	Instance string `json:"instance,omitempty"`
}

// Status is what a station says about itself: retained on StatusChannel, and in `andon status`.
type Status struct {
	Presence
	Time  time.Time `json:"time"`
	Epoch string    `json:"epoch"`

	PolicyVersion int64          `json:"policy_version"` // 0: none was pushed
	PolicySHA256  string         `json:"policy_sha256"`
	PolicySince   time.Time      `json:"policy_since,omitzero"`
	Refused       *PolicyRefusal `json:"refused,omitempty"` // until a policy is next accepted

	// Staged lists the models that were pushed and checked, which a policy can name.
	Staged []core.ModelHash `json:"staged_models,omitempty"`

	Rules   map[string]RuleStatus   `json:"rules"`
	Cameras map[string]CameraStatus `json:"cameras"`
	Context core.Context            `json:"context"`
	Outbox  OutboxStatus            `json:"outbox"`
	Recent  RecentStatus            `json:"recent"`
	Link    *LinkStatus             `json:"link,omitempty"` // absent without a broker
	// Findings are those that are open, the likeliest cause first.
	Findings []Finding `json:"findings,omitempty"`
	// Problems are sentences about whatever needs a person.
	Problems []string `json:"problems"`
}

// PolicyRefusal is why the last pushed policy was not taken.
type PolicyRefusal struct {
	Version int64  `json:"version"` // 0 if it could not be read
	SHA256  string `json:"sha256"`
	Reason  string `json:"reason"`
}

// RuleStatus is what a rule runs on. The thresholds are those of its default line.
type RuleStatus struct {
	Camera        string               `json:"camera"`
	Trigger       core.Trigger         `json:"trigger"`
	Model         core.ModelHash       `json:"model,omitempty"`
	SKUModels     []SKUModel           `json:"sku_models,omitempty"`
	Displaced     []core.ModelHash     `json:"displaced_models,omitempty"` // the config's, in whose place pushed ones run
	ReviewAt      *core.Score          `json:"review_at,omitempty"`
	RejectAt      *core.Score          `json:"reject_at,omitempty"`
	PolicyVersion int64                `json:"policy_version"`
	FurtherLines  int                  `json:"further_lines,omitempty"` // in force for single classes or contexts
	Focus         decide.Focus         `json:"focus,omitzero"`
	AuditRate     float64              `json:"audit_rate"`
	Trial         *TrialStatus         `json:"trial,omitempty"`
	DivertedUntil time.Time            `json:"diverted_until,omitzero"`
	OpenAlerts    []AlertCause         `json:"open_alerts,omitempty"`
	Verdicts      map[core.Verdict]int `json:"verdicts"` // since the start
	Notes         []string             `json:"notes,omitempty"`
}

// TrialStatus is the state of a rule's trial.
type TrialStatus struct {
	Name    string           `json:"name"`
	Mode    decide.TrialMode `json:"mode"`
	Model   core.ModelHash   `json:"model"`
	Stopped bool             `json:"stopped"` // by its guard
}

// SKUModel is a model that serves some SKUs in place of their rule's own.
type SKUModel struct {
	Model core.ModelHash `json:"model"`
	SKUs  []string       `json:"skus"` // the first ten
}

// CameraStatus is a camera's health. Its counts run from when it was opened.
type CameraStatus struct {
	Name      string       `json:"name"`
	State     string       `json:"state"` // connecting, running, down, ended or stopped
	LastError string       `json:"last_error,omitempty"`
	LastFrame time.Time    `json:"last_frame,omitzero"`
	Width     int          `json:"width,omitempty"`
	Height    int          `json:"height,omitempty"`
	Frames    uint64       `json:"frames"`
	Skipped   uint64       `json:"skipped"` // looks left out for fresher ones
	Missed    uint64       `json:"missed"`  // parts that could not be inspected in time
	Restarts  uint64       `json:"restarts"`
	Context   core.Context `json:"context,omitempty"` // set for this camera alone
}

// OutboxStatus is the backlog.
type OutboxStatus struct {
	Records  int    `json:"records"` // waiting, frames included
	Frames   int    `json:"frames"`
	Labels   int    `json:"labels"`
	Bytes    int64  `json:"bytes"`
	Quota    int64  `json:"quota"`
	LastSeq  uint64 `json:"last_seq"`
	Lost     uint64 `json:"lost"`
	SetAside int    `json:"set_aside"`
}

// RecentStatus says how far back the station still has pictures.
type RecentStatus struct {
	Bytes int64     `json:"bytes"`
	Quota int64     `json:"quota"`
	Since time.Time `json:"since,omitzero"`
	Days  float64   `json:"days"`
	// DaysWhenFull is how many the quota holds at the rate so far. It is 0 until that is known.
	DaysWhenFull float64 `json:"days_when_full"`
}

// LinkStatus is the state of the connection to the broker.
type LinkStatus struct {
	Broker    string    `json:"broker"`
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since,omitzero"`
	LastAck   time.Time `json:"last_ack,omitzero"`
	// MissingAcks is true while the broker takes records and no centre answers.
	MissingAcks bool     `json:"missing_acks"`
	Problems    []string `json:"problems,omitempty"`
}
