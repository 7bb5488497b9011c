package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"andon/internal/core"
)

// TrialMode says what a trial's candidate may decide.
type TrialMode string

// The modes.
const (
	InShadow  TrialMode = "shadow"  // nothing: its verdicts are only recorded
	ByLot     TrialMode = "lots"    // a share of the lots
	ByStation TrialMode = "station" // every part, to be compared with other stations
)

// Trial tries a candidate, a model with its thresholds, beside the rule's own.
type Trial struct {
	Name  string // a trial that its guard stopped stays stopped until the name changes
	Mode  TrialMode
	Share float64 // of the lots, for ByLot
	// MaxAlarmRate is the guard: the trial stops once more than this share of GuardWindow parts did not pass.
	MaxAlarmRate float64
	Candidate    RulePolicy
}

// GuardWindow is how many of a candidate's latest verdicts its guard looks at.
const GuardWindow = 200

type trialJSON struct {
	Name         string    `json:"name"`
	Mode         TrialMode `json:"mode"`
	Share        float64   `json:"share,omitzero"`
	MaxAlarmRate float64   `json:"max_alarm_rate,omitzero"`
	Candidate    ruleJSON  `json:"candidate"`
}

func (t trialJSON) parse() (*Trial, error) {
	switch {
	case t.Name == "" || len(t.Name) > 64:
		return nil, errors.New(`it needs a "name" of up to 64 bytes`)
	case t.Mode != InShadow && t.Mode != ByLot && t.Mode != ByStation:
		return nil, fmt.Errorf(`"mode" must be %s, %s or %s`, InShadow, ByLot, ByStation)
	case (t.Mode == ByLot) != (t.Share != 0) || t.Share < 0 || t.Share >= 1:
		return nil, fmt.Errorf(`mode %s, and no other, needs a "share" of the lots between 0 and 1`, ByLot)
	case t.MaxAlarmRate < 0 || t.MaxAlarmRate >= 1 || t.MaxAlarmRate == 0 && t.Mode != InShadow:
		return nil, errors.New(`a candidate that decides needs a guard: "max_alarm_rate", a share between 0 and 1`)
	case t.Candidate.Trial != nil || t.Candidate.AuditRate != nil:
		return nil, errors.New("a candidate has only a model and thresholds")
	}
	candidate, err := t.Candidate.parse()
	if err == nil && (candidate.Model == "" || candidate.Thresholds == nil) {
		err = errors.New("it needs model, review_at and reject_at")
	}
	if err != nil {
		return nil, fmt.Errorf("candidate: %w", err)
	}
	return &Trial{t.Name, t.Mode, t.Share, t.MaxAlarmRate, candidate}, nil
}

// Assign says whether a part is in an A/B trial, and if so whether the candidate decides it. A lot
// stays on one side, on every station, and a part without a lot is in no trial by lot.
func (t *Trial) Assign(context core.Context) (inTrial, candidate bool) {
	if t.Mode != ByLot || context[core.Lot] == "" {
		return t.Mode == ByStation, t.Mode == ByStation
	}
	draw := sha256.Sum256([]byte(t.Name + "\x00" + context[core.Lot]))
	return true, float64(binary.BigEndian.Uint64(draw[:])) < t.Share*math.MaxUint64
}

// Breaks feeds one of the candidate's verdicts to a guard, and reports whether the trial must stop.
// Whatever is not a pass counts, errors too.
func (t *Trial) Breaks(guard *Guard, verdict core.Verdict) bool {
	return t.MaxAlarmRate > 0 && guard.observeRate(RejectLimits{Rate: t.MaxAlarmRate, Over: GuardWindow}, verdict != core.Pass)
}

// candidateSetup is the rule as it would be with only the candidate's model.
func (s Setup) candidateSetup() Setup {
	s.Models, s.Lines = map[string]Model{"": s.Candidate}, nil
	return s
}

func (s Setup) admitsTrial(trial *Trial) error {
	if trial == nil {
		return nil
	}
	if s.Candidate.Hash != trial.Candidate.Model {
		return fmt.Errorf("trial: this station does not have model %s; send it with `andon model push`", trial.Candidate.Model.Short())
	}
	candidate := s.candidateSetup()
	if trial.Mode == InShadow { // it decides nothing
		candidate.Bounds = Bounds{}
	}
	_, err := candidate.bind(trial.Candidate, nil)
	if err = cmp.Or(candidate.Validate(), err); err != nil {
		return fmt.Errorf("trial: %w", err)
	}
	return nil
}

// Trial returns the policy's trial for this rule with a Rule that decides as its candidate would.
// Both are nil if there is none, or if it no longer fits the station.
func (r *Rule) Trial() (*Trial, *Rule) { return r.trial, r.candidate }

func (r *Rule) takeTrial(trial *Trial) {
	if err := r.setup.admitsTrial(trial); err != nil {
		r.notes = append(r.notes, fmt.Sprintf("policy %d is not applied to its %v", r.version, err))
	} else if trial != nil {
		setup := r.setup.candidateSetup()
		setup.AuditRate, setup.Bounds = r.auditRate, Bounds{}
		r.trial, r.candidate = trial, NewRule(setup, nil, Accepted{Version: r.version, Rules: map[string]RulePolicy{setup.ID: trial.Candidate}})
	}
}
