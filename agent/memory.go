package agent

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/decide"
	"andon/internal/core"
)

// memory is what the rules remember from one inspection to the next. It is stored with the records
// that change it, so a restart neither repeats an alert nor renews an allowance.
type memory struct {
	outbox *buffer.Outbox
	mu     sync.Mutex
	rules  map[string]*ruleMemory
}

const rulesSpace = "rules"

type ruleMemory struct {
	Sampler decide.Sampler `json:"sampler"`
	Latch   decide.Latch   `json:"latch"`
	Guard   decide.Guard   `json:"guard"`
	// StoppedTrial names the trial that broke its guard.
	StoppedTrial string `json:"stopped_trial,omitempty"`

	trial      string // the one that trialGuard is counting for
	trialGuard decide.Guard
	stored     string
	verdicts   map[core.Verdict]int
	failure    string // the last error that was logged
}

func openMemory(outbox *buffer.Outbox) (*memory, error) {
	m := &memory{outbox: outbox, rules: map[string]*ruleMemory{}}
	marks, err := outbox.Marks(rulesSpace)
	for id, stored := range marks {
		m.of(id).stored = stored
		err = cmp.Or(err, json.Unmarshal([]byte(stored), m.of(id)))
	}
	return m, err
}

func (m *memory) of(rule string) *ruleMemory {
	if m.rules[rule] == nil {
		m.rules[rule] = &ruleMemory{verdicts: map[core.Verdict]int{}}
	}
	return m.rules[rule]
}

// write is Outbox.Write for a fill that calls observe.
func (m *memory) write(fill func(*buffer.Batch)) buffer.Receipt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.outbox.Write(fill)
}

// observe finishes an inspection with what depends on earlier ones: it draws the sample,
// and returns the alerts that are due.
func (m *memory) observe(b *buffer.Batch, o occasion, j judgement, inspection *wire.Inspection) (alerts []wire.AlertCause) {
	r, verdict := m.of(j.rule.ID), ruleVerdict(inspection)
	if o.repeat {
		verdict = core.Error // which counts for no alert
	}
	if alert := j.rule.Alert; alert != nil {
		timing := decide.AlertTiming{Hold: time.Duration(alert.Hold), Clear: time.Duration(alert.Clear), Cooldown: time.Duration(alert.Cooldown)}
		if r.Latch.Observe(timing, verdict, o.look.Scene) {
			alerts = append(alerts, wire.RuleFired)
		}
	} else {
		r.Latch = decide.Latch{}
	}
	run, rate := r.Guard.Observe(decide.RejectLimits(j.rule.RejectLimits), verdict)
	if run {
		alerts = append(alerts, wire.RunOfRejects)
	}
	if rate {
		alerts = append(alerts, wire.RejectRate)
	}
	if trial, _ := j.rule.decider.Trial(); j.arm != nil && j.arm.Candidate && m.guardTrial(b, j.rule.ID, trial, j.Verdict) {
		alerts = append(alerts, wire.TrialStopped)
	}

	sampling := o.plan.config.Sampling
	inspection.Sample = r.Sampler.Draw(j.Decision, decide.SampleLimits{CollectPerDay: sampling.CollectPerDay, RejectsPerHour: sampling.RejectsPerHour}, time.Now(), rand.Float64())
	if len(alerts) > 0 && inspection.Sample.Reason == core.NotSampled {
		inspection.Sample.Reason = core.WithAlert
	}

	if !o.repeat {
		r.verdicts[inspection.Verdict]++
	}
	r.store(b, j.rule.ID)
	return alerts
}

func (r *ruleMemory) store(b *buffer.Batch, rule string) {
	if state := string(wire.Encode(r)); state != r.stored {
		b.Mark(rulesSpace, rule, state)
		r.stored = state
	}
}

// guardTrial counts a candidate's verdict, inside write, and reports whether that stopped the trial.
func (m *memory) guardTrial(b *buffer.Batch, rule string, trial *decide.Trial, verdict core.Verdict) bool {
	r := m.of(rule)
	if r.trial != trial.Name {
		r.trial, r.trialGuard = trial.Name, decide.Guard{}
	}
	if r.StoppedTrial == trial.Name || !trial.Breaks(&r.trialGuard, verdict) {
		return false
	}
	r.StoppedTrial = trial.Name
	r.store(b, rule)
	return true
}

func (m *memory) runOpen(rule string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.of(rule).Guard.RunOpen
}

func (m *memory) trialStopped(rule, trial string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.of(rule).StoppedTrial == trial
}

// describe fills in what a rule's status takes from here.
func (m *memory) describe(rule string, status *wire.RuleStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.of(rule)
	if status.Trial != nil {
		status.Trial.Stopped = r.StoppedTrial == status.Trial.Name
	}
	status.Verdicts = map[core.Verdict]int{}
	for _, verdict := range core.Verdicts {
		status.Verdicts[verdict] = r.verdicts[verdict]
	}
	for cause, open := range map[wire.AlertCause]bool{wire.RuleFired: r.Latch.Open, wire.RunOfRejects: r.Guard.RunOpen, wire.RejectRate: r.Guard.RateOpen} {
		if open {
			status.OpenAlerts = append(status.OpenAlerts, cause)
		}
	}
	slices.Sort(status.OpenAlerts)
}

// newFailure reports whether a rule's error is another than its last, and so worth a line in the log.
func (m *memory) newFailure(rule, failure string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.of(rule)
	isNew := r.failure != failure
	r.failure = failure
	return isNew
}

func (s *Station) noteVerdict(inspection wire.Inspection, captured time.Time) {
	s.metrics.latency.WithLabelValues(inspection.Camera, inspection.Rule).Observe(time.Since(captured).Seconds())
	if inspection.Verdict == core.Error && s.memory.newFailure(inspection.Rule, inspection.Reason) {
		s.Log.Warn("could not inspect", "rule", inspection.Rule, "source", inspection.Source, "cause", inspection.Reason)
	}
}
