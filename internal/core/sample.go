package core

// Sample says why an inspection's frame is sent to the centre, and how likely that was.
type Sample struct {
	Reason SampleReason `json:"reason"`
	// Probability is the chance that the inspection had of being drawn, whether or not it was.
	// Its inverse weights a drawn inspection in an estimate.
	Probability float64 `json:"probability"`
}

// SampleReason is why a frame is sent.
type SampleReason string

// The reasons.
const (
	NotSampled    SampleReason = "none"
	ForReview     SampleReason = "review"
	ForAudit      SampleReason = "audit"
	ForCollection SampleReason = "collect" // the rule has no model or no thresholds yet
	AsReject      SampleReason = "reject"  // one of a capped number of rejects
	WithAlert     SampleReason = "alert"
)

// Drawn reports whether the inspection was picked with the chance that Probability states.
// Frames sent for any other reason would bias an estimate.
func (s Sample) Drawn() bool {
	return s.Reason == ForReview || s.Reason == ForAudit || s.Reason == ForCollection
}
