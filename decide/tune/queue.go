package tune

import (
	"fmt"
)

const maxReviewers = 1000

// Queue is the station where flagged parts wait for a person: the reviews under two thresholds,
// and all alarms under one.
type Queue struct {
	Reviewers     int     `json:"reviewers"`
	Minutes       float64 `json:"minutes"`         // that a reviewer spends on a part
	WaitPerMinute float64 `json:"wait_per_minute"` // the cost of one part waiting
	Source        string  `json:"source,omitempty"`
}

// Load describes the queue under one policy.
type Load struct {
	Load        float64 `json:"load"`         // the share of their time that the reviewers work
	WaitMinutes float64 `json:"wait_minutes"` // on average; 0 if overloaded
	Overloaded  bool    `json:"overloaded"`   // at a load of 1 or more the queue grows without end
}

func (q Queue) validate() error {
	switch {
	case q.Reviewers < 1 || q.Reviewers > maxReviewers:
		return fmt.Errorf("the queue has %d reviewers; it needs from 1 to %d", q.Reviewers, maxReviewers)
	case !isAmount(q.Minutes):
		return badAmount("the queue's time for a part", q.Minutes)
	case !isAmount(q.WaitPerMinute):
		return badAmount("the queue's cost of waiting", q.WaitPerMinute)
	}
	return nil
}

// At gives the mean wait of an M/M/c queue (Erlang's C formula).
func (q Queue) At(partsPerHour float64) Load {
	busy, reviewers := partsPerHour*q.Minutes/60, float64(q.Reviewers)
	load := busy / reviewers
	if !exceeds(1, load) {
		return Load{Load: load, Overloaded: true}
	}
	blocked := 1.0
	for n := 1.0; n <= reviewers; n++ {
		blocked = busy * blocked / (n + busy*blocked)
	}
	waits := blocked / (1 - load*(1-blocked))
	return Load{Load: load, WaitMinutes: waits * q.Minutes / (reviewers - busy)}
}
