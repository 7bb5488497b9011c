package decide

import (
	"fmt"
	"time"

	"andon/internal/core"
)

// ValidateAuditRate refuses what is not a share.
func ValidateAuditRate(rate float64) error {
	if !(rate >= 0 && rate <= 1) {
		return fmt.Errorf("audit_rate %v must be a share from 0 to 1: 0.01 is one part in a hundred", rate)
	}
	return nil
}

// SampleLimits cap the frames that are sent although no estimate rests on them.
type SampleLimits struct {
	CollectPerDay  int // while a rule has no model or no thresholds
	RejectsPerHour int
}

// Sampler chooses the inspections whose frames go to the centre. It can be stored as JSON,
// so that a restart does not renew its allowances.
type Sampler struct {
	Day       string    `json:"day"`
	Collected int       `json:"collected"`
	RejectDue time.Time `json:"reject_due"` // when the allowance for rejects will be whole again
}

// Draw decides about one inspection. random is uniform in [0, 1).
func (s *Sampler) Draw(d Decision, limits SampleLimits, now time.Time, random float64) core.Sample {
	switch {
	case d.Verdict == core.Error:
		return core.Sample{Reason: core.NotSampled}
	case d.Collecting:
		if !s.collect(limits.CollectPerDay, now) {
			return core.Sample{Reason: core.NotSampled}
		}
		return core.Sample{Reason: core.ForCollection, Probability: 1}
	case d.Verdict == core.Review:
		return core.Sample{Reason: core.ForReview, Probability: 1}
	case random < d.AuditRate:
		return core.Sample{Reason: core.ForAudit, Probability: d.AuditRate}
	case d.Verdict == core.Reject && s.allowReject(limits.RejectsPerHour, now):
		return core.Sample{Reason: core.AsReject, Probability: d.AuditRate}
	default:
		return core.Sample{Reason: core.NotSampled, Probability: d.AuditRate}
	}
}

func (s *Sampler) collect(perDay int, now time.Time) bool {
	if day := now.UTC().Format(time.DateOnly); day != s.Day {
		s.Day, s.Collected = day, 0
	}
	if s.Collected >= perDay {
		return false
	}
	s.Collected++
	return true
}

// allowReject lets ten minutes' allowance go in a burst, so that the start of a bad run is seen
// and the rest of the hour is too.
func (s *Sampler) allowReject(perHour int, now time.Time) bool {
	const burst = 10 * time.Minute
	if perHour <= 0 {
		return false
	}
	step := time.Hour / time.Duration(perHour)
	if ahead := s.RejectDue.Sub(now); ahead < 0 || ahead > burst+step { // the latter: the clock was set back
		s.RejectDue = now
	}
	if s.RejectDue.Sub(now) >= burst {
		return false
	}
	s.RejectDue = s.RejectDue.Add(step)
	return true
}
