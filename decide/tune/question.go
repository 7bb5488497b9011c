// Package tune chooses thresholds from what mistakes cost, and says when no threshold is worth
// having. It is pure: no cgo, no I/O, and no clock.
//
// Analyse is the way in. It sorts the rows once (sample.go), sums them into a ladder with a rung
// for each distinct score (ladder.go), searches the ladder (search.go), repeats the choice on
// rows held out (folds.go, heldout.go), and gives its advice (advice.go).
package tune

import (
	"errors"
	"fmt"
	"math"

	"andon/decide"
	"andon/internal/core"
)

// AsSampled is the DefectRate of rows that are production as it came.
const AsSampled = -1

// Errors that the caller's user can settle, in whatever way the caller offers.
var (
	ErrNoDefectRate = errors.New("the rows carry no sampling weights, so the line's defect rate is needed: a set collected for labelling holds far more defects than the line makes")
	ErrInverted     = errors.New("the scores look inverted: good parts score higher than defects, and Andon takes a higher score to be worse")
	ErrOneClass     = errors.New("thresholds need both good parts and defects")
)

// Question is all that Analyse needs besides the rows.
type Question struct {
	Costs  Costs  `json:"costs"`
	Limits Limits `json:"limits"`
	// DefectRate is the line's, or AsSampled. Only rows with weights may leave it 0.
	DefectRate   float64 `json:"-"`
	PartsPerHour float64 `json:"parts_per_hour,omitempty"`
	// By names a column whose values may get thresholds of their own.
	By string `json:"by,omitempty"`
	// Current holds the lines now in force for this model, if they are to be compared.
	Current []decide.Line `json:"-"`
	// TrustDirection accepts scores that look inverted.
	TrustDirection bool `json:"-"`
}

// Limits are shares from 0 to 1. A nil one does not apply.
type Limits struct {
	MaxAlarmRate *float64 `json:"max_alarm_rate,omitempty"`
	// MaxReviewRate also declares that nobody can look at every part. With one threshold it
	// limits the alarms, since those are the parts that someone looks at.
	MaxReviewRate *float64 `json:"max_review_rate,omitempty"`
	MinPrecision  *float64 `json:"min_precision,omitempty"`
	MaxEscapeRate *float64 `json:"max_escape_rate,omitempty"` // on its one-sided 95 % upper bound
}

// Limit names one of the Limits, or the load of the review queue, which must stay below 1.
type Limit string

// The limits.
const (
	MaxAlarmRate  Limit = "max_alarm_rate"
	MaxReviewRate Limit = "max_review_rate"
	MinPrecision  Limit = "min_precision"
	MaxEscapeRate Limit = "max_escape_rate"
	QueueLoad     Limit = "queue_load"
)

var shareLimits = []Limit{MaxAlarmRate, MaxReviewRate, MinPrecision, MaxEscapeRate}

func (l *Limits) field(limit Limit) **float64 {
	switch limit {
	case MaxAlarmRate:
		return &l.MaxAlarmRate
	case MaxReviewRate:
		return &l.MaxReviewRate
	case MinPrecision:
		return &l.MinPrecision
	default:
		return &l.MaxEscapeRate
	}
}

// Validate refuses a question that has no answer. Its errors are core.ErrInvalid.
func (q Question) Validate() error {
	if err := q.Costs.validate(); err != nil {
		return core.Invalid(err)
	}
	for _, limit := range shareLimits {
		if value := *q.Limits.field(limit); value != nil && !isShare(*value) {
			return core.Invalidf("%s is %v; it must be a share from 0 to 1, such as 0.15 or 15%%", limit, *value)
		}
	}
	switch {
	case q.DefectRate != AsSampled && (!isShare(q.DefectRate) || q.DefectRate == 1):
		return core.Invalidf("the defect rate is %v; it must be a share between 0 and 1, such as 0.01 or 1%%", q.DefectRate)
	case !isAmount(q.PartsPerHour):
		return core.Invalid(badAmount("the number of parts per hour", q.PartsPerHour))
	case q.Costs.Queue != nil && q.PartsPerHour == 0:
		return core.Invalidf("the load of the review queue depends on the parts per hour; give those too")
	}
	return nil
}

// maxAmount keeps every sum of weights and costs, and its square, finite.
const maxAmount = 1e15

func isShare(x float64) bool  { return x >= 0 && x <= 1 }
func isAmount(x float64) bool { return x >= 0 && x <= maxAmount }

func badAmount(what string, x float64) error {
	return fmt.Errorf("%s is %v; it must be a number from 0 to %g", what, x, maxAmount)
}

// exceeds ignores rounding, so that 26 of 104 meets a limit of 25 %.
func exceeds(x, limit float64) bool { return x > limit+1e-11*math.Abs(limit) }

// ratio is 0 where there is nothing to divide by, since JSON has no NaN.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
