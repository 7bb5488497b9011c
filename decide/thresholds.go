// Package decide turns scores into verdicts. It is pure: no cgo, no I/O, and no clock of its own.
package decide

import (
	"errors"
	"fmt"

	"andon/internal/core"
)

// Never is a threshold that no score reaches: as reject_at, it means "never reject".
const Never core.Score = 1e9

// Thresholds divide scores: pass < ReviewAt <= review < RejectAt <= reject.
type Thresholds struct {
	ReviewAt core.Score `json:"review_at"`
	RejectAt core.Score `json:"reject_at"`
}

// Verdict judges one score.
func (t Thresholds) Verdict(score core.Score) core.Verdict {
	switch {
	case !score.Finite():
		return core.Error
	case score >= t.RejectAt:
		return core.Reject
	case score < t.ReviewAt:
		return core.Pass
	default:
		return core.Review
	}
}

// Validate refuses thresholds that are inverted or not numbers.
func (t Thresholds) Validate() error {
	if !t.ReviewAt.Finite() || !t.RejectAt.Finite() {
		return errors.New("review_at and reject_at must be finite numbers")
	}
	if t.ReviewAt > t.RejectAt {
		return fmt.Errorf("review_at %v is above reject_at %v", t.ReviewAt, t.RejectAt)
	}
	return nil
}
