package agent

import (
	"slices"
	"sync"
	"time"

	"andon/capture"
	"andon/config"
	"andon/internal/core"
)

// PartResult is the one verdict on a part that the PLC's rules make together. It is known before
// any picture is encoded or anything stored.
type PartResult struct {
	Verdict core.Verdict
	Score   core.Score // of the rule that decided; 0 if it has none
	Part    string
	Due     time.Time // the end of the part's deadline
}

// gateDeadline is the shortest deadline of the PLC's rules.
func (p *plan) gateDeadline() time.Duration {
	deadline := config.MaxDeadline
	for _, id := range p.config.PLC.Rules {
		deadline = min(deadline, time.Duration(p.rules[id].Deadline))
	}
	return deadline
}

// combine takes the worst of the PLC's rules. Unless all of them spoke, the part has not passed.
func (p *plan) combine(judgements []judgement) (result PartResult) {
	judgements = slices.DeleteFunc(slices.Clone(judgements), func(j judgement) bool { return !slices.Contains(p.config.PLC.Rules, j.rule.ID) })
	if len(judgements) == 0 {
		return PartResult{}
	}
	worst := judgements[0].Decision
	for _, j := range judgements {
		if j.Worse(worst) {
			worst = j.Decision
		}
	}
	if result.Verdict = worst.Verdict; len(judgements) < len(p.config.PLC.Rules) {
		result.Verdict = core.Error
	} else if worst.Worst != nil {
		result.Score = worst.Worst.Score
	}
	return result
}

// OnPart sets who hears of each part that the PLC's rules notice by themselves, in order. It must
// be called before Run, and listener must not block.
func (s *Station) OnPart(listener func(PartResult)) { s.onPart = listener }

func (s *Station) signalPart(o occasion) {
	if s.onPart == nil || o.blind || o.repeat || o.look.Leftover {
		return
	}
	if result := o.plan.combine(o.judgements); result.Verdict != "" {
		result.Part, result.Due = o.context[core.Part], o.look.Time.Add(o.plan.gateDeadline())
		s.onPart(result)
	}
}

// TriggerPart inspects a part with the PLC's rules. It does not wait, and calls decided exactly
// once. If refusal is not nil, nothing is looked at, and that is the part's error.
func (s *Station) TriggerPart(context core.Context, refusal error, decided func(PartResult)) {
	start, p := time.Now(), s.current()
	byCamera, deadline := map[string][]string{}, p.gateDeadline()
	for _, id := range p.config.PLC.Rules {
		byCamera[p.rules[id].Camera] = append(byCamera[p.rules[id].Camera], id)
	}
	var (
		mu         sync.Mutex
		judgements []judgement
		waiting    = len(byCamera)
	)
	finish := func(result PartResult) {
		result.Part, result.Due = context[core.Part], start.Add(deadline)
		decided(result)
	}
	_, err := s.launch(ask{plan: p, context: context, start: start, refusal: refusal, decided: func(o occasion) {
		mu.Lock()
		defer mu.Unlock()
		if judgements, waiting = append(judgements, o.judgements...), waiting-1; waiting == 0 {
			finish(p.combine(judgements))
		}
	}}, byCamera, deadline)
	if err != nil {
		finish(PartResult{Verdict: core.Error})
	}
}

// GateState is how the PLC's rules are doing.
type GateState struct {
	Ready        bool // their cameras deliver, and those that must notice parts are neither covered nor frozen
	RunOfRejects bool
}

// GateState is cheap enough for every poll of a PLC.
func (s *Station) GateState() GateState {
	p, cameras := s.current(), s.runningCameras()
	state := GateState{Ready: !s.triggers.isShut()}
	for _, id := range p.config.PLC.Rules {
		c := cameras[p.rules[id].Camera]
		state.Ready = state.Ready && c != nil && c.Status().State == capture.Running
		if !p.config.PLC.Triggered { // a triggered camera needs its triggers to show that it sees again
			s.withCasebook(p.rules[id], func(c *casebook) { state.Ready = state.Ready && !c.Watch.Blind() })
		}
		state.RunOfRejects = state.RunOfRejects || s.memory.runOpen(id)
	}
	return state
}
