package decide

import "andon/internal/core"

// RejectLimits say when rejects are so many that the camera or the process is in doubt.
// A zero value switches its check off.
type RejectLimits struct {
	Run  int     // this many in a row
	Rate float64 // more than this share ...
	Over int     // ... of the last so many inspections
}

// Guard watches a rule's rejects against its limits. It can be stored as JSON; that keeps which
// alerts are open, while the counts start again.
type Guard struct {
	RunOpen  bool `json:"run_open"`
	RateOpen bool `json:"rate_open"`

	run     int
	window  []bool // a ring of the last verdicts: true for a reject
	next    int
	rejects int
}

// Observe takes a verdict and reports which alerts to raise now. Each is raised once, and again
// only after it has ended: the run with a pass, the rate once it has fallen well below its limit.
func (g *Guard) Observe(limits RejectLimits, verdict core.Verdict) (run, rate bool) {
	if verdict == core.Error {
		return false, false
	}
	return g.observeRun(limits.Run, verdict), g.observeRate(limits, verdict == core.Reject)
}

func (g *Guard) observeRun(limit int, verdict core.Verdict) bool {
	if verdict != core.Reject || limit == 0 {
		g.run, g.RunOpen = 0, g.RunOpen && verdict == core.Review
		return false
	}
	g.run++
	raise := g.run >= limit && !g.RunOpen
	g.RunOpen = g.RunOpen || raise
	return raise
}

func (g *Guard) observeRate(limits RejectLimits, reject bool) bool {
	const clearBelow = 0.75 // of the limit: a rate that hovers there must not flap
	if cap(g.window) != limits.Over {
		g.window, g.next, g.rejects = make([]bool, 0, limits.Over), 0, 0
	}
	if limits.Over == 0 {
		g.RateOpen = false
		return false
	}
	if len(g.window) < limits.Over {
		g.window = append(g.window, false)
	}
	if g.window[g.next] {
		g.rejects--
	}
	if g.window[g.next] = reject; reject {
		g.rejects++
	}
	g.next = (g.next + 1) % limits.Over

	// Dividing by the whole window, even before it is full, means that one early reject is not 100 %.
	share := float64(g.rejects) / float64(limits.Over)
	if g.RateOpen {
		g.RateOpen = len(g.window) < limits.Over || share > clearBelow*limits.Rate
		return false
	}
	g.RateOpen = share > limits.Rate
	return g.RateOpen
}
