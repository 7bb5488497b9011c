package drift

import (
	"cmp"
	"slices"
	"time"
)

// Ledger keeps a rule's open findings.
type Ledger struct {
	Open     []*Open           `json:"open,omitempty"` // the likeliest cause first
	Relapses map[Cause]relapse `json:"relapses,omitempty"`
}

// Open is a finding that has not cleared.
type Open struct {
	Finding
	Slight bool `json:"slight,omitempty"` // it counts only because the scores rose with it
	Missed int  `json:"missed,omitempty"` // judgements in a row without it
	// Idle is set if glances opened it, and then Level is the brightness of the last.
	Idle  bool    `json:"idle,omitempty"`
	Level float64 `json:"level,omitempty"`
	Print uint64  `json:"print,omitempty"` // of the picture that is frozen
}

type relapse struct {
	Count   int       `json:"count"`
	Cleared time.Time `json:"cleared"`
}

// Change is a finding that has opened or cleared.
type Change struct {
	Finding
	Cleared bool
}

func (l *Ledger) open(cause Cause) *Open {
	if i := slices.IndexFunc(l.Open, func(o *Open) bool { return o.Cause == cause }); i >= 0 {
		return l.Open[i]
	}
	return nil
}

// Blind reports whether the camera is known to show nothing, or nothing new.
func (l *Ledger) Blind() bool {
	return slices.ContainsFunc(l.Open, func(o *Open) bool { return o.Blind })
}

func (l *Ledger) troubled(by func(Cause) bool) bool {
	return slices.ContainsFunc(l.Open, func(o *Open) bool { return by(o.Cause) })
}

// see opens a finding, or brings an open one up to date. That keeps its start and its evidence.
func (l *Ledger) see(f Finding, now time.Time) []Change {
	if o := l.open(f.Cause); o != nil {
		o.Sign, o.Effect, o.Missed = f.Sign, cmp.Or(f.Effect, o.Effect), 0
		return nil
	}
	const forgotten = 6 * time.Hour
	if r, has := l.Relapses[f.Cause]; has && now.Sub(r.Cleared) > forgotten {
		delete(l.Relapses, f.Cause)
	}
	l.Open = append(l.Open, &Open{Finding: f})
	slices.SortFunc(l.Open, func(a, b *Open) int { return a.Cause.Rank() - b.Cause.Rank() })
	return []Change{{Finding: f}}
}

// miss counts a judgement against some findings. One that has come back soon after it cleared
// takes twice as many each time, so that a fault that comes and goes is one finding.
func (l *Ledger) miss(absent func(Cause) bool, now time.Time) []Change {
	const enough, mostDoublings = 3, 5
	for _, o := range l.Open {
		if absent(o.Cause) {
			o.Missed++
		}
	}
	return l.clear(func(o *Open) bool { return o.Missed >= enough<<min(l.Relapses[o.Cause].Count, mostDoublings) }, now)
}

func (l *Ledger) clear(gone func(*Open) bool, now time.Time) (changes []Change) {
	l.Open = slices.DeleteFunc(l.Open, func(o *Open) bool {
		if !gone(o) {
			return false
		}
		if l.Relapses == nil {
			l.Relapses = map[Cause]relapse{}
		}
		l.Relapses[o.Cause] = relapse{l.Relapses[o.Cause].Count + 1, now}
		changes = append(changes, Change{o.Finding, true})
		return true
	})
	return changes
}
