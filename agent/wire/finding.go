package wire

import (
	"slices"
	"time"

	"andon/decide/drift"
	"andon/internal/core"
)

// The kinds of record that the diagnosis makes.
const (
	FindingKind  Kind = "finding"
	BaselineKind Kind = "baseline"
)

// Finding is a change, named by its cause. It is recorded when it opens and again when it clears,
// and stands in the status in between, under the header of its first record.
type Finding struct {
	Header
	Camera     string `json:"camera"`
	CameraName string `json:"camera_name"`
	Rule       string `json:"rule"`
	drift.Finding
	Severity Severity `json:"severity"`
	Text     string   `json:"text"`
	Steps    []string `json:"steps,omitempty"` // left out of the status; drift.Cause.Steps has them
	// Clears is set in the second record only, to the id of the first.
	Clears string `json:"clears,omitempty"`
}

// NewFinding words a finding about what people call by a name.
func NewFinding(name string, f drift.Finding) Finding {
	severity := Warning
	if f.Blind {
		severity = Critical
	} else if f.Cause == drift.PolicyStale {
		severity = Info
	}
	return Finding{CameraName: name, Finding: f, Severity: severity, Text: name + " " + f.Cause.State() + ": " + f.Detail, Steps: f.Cause.Steps()}
}

// Rank rises with the severity.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) }

// BaselineRequest says that what a camera shows from now on is normal. It names a rule, or a
// camera for all its rules.
type BaselineRequest struct {
	Camera string `json:"camera,omitempty"`
	Rule   string `json:"rule,omitempty"`
	// Also keeps the baselines there are, for a scene with more than one normal look.
	Also bool   `json:"also,omitempty"`
	By   string `json:"by"`
	Note string `json:"note,omitempty"`
}

// Baseline records that a person asked for a new baseline.
type Baseline struct {
	Header
	BaselineRequest
	Rules []string `json:"rules"`
}

// BaselineStatus describes the baseline for one SKU and shift.
type BaselineStatus struct {
	SKU      string    `json:"sku,omitempty"`
	Shift    string    `json:"shift,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	Example  string    `json:"example,omitempty"` // the id of a typical inspection
	By       string    `json:"by,omitempty"`      // empty: the station took it
	Pictures int       `json:"pictures"`
	// Learning is true while there are too few pictures to judge by.
	Learning bool            `json:"learning"`
	Stats    core.ImageStats `json:"stats"` // medians
}

// Trend is how a rule's statistics have gone, the oldest first. Stretches with nothing in them are left out.
type Trend struct {
	Camera     string           `json:"camera"`
	CameraName string           `json:"camera_name"`
	Rule       string           `json:"rule"`
	Minutes    []drift.Point    `json:"minutes"`   // the last 180
	Hours      []drift.Point    `json:"hours"`     // the last 336
	Baselines  []BaselineStatus `json:"baselines"` // the one last used comes first
}
