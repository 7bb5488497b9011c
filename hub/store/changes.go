package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"andon/decide"
	"andon/hub/estimate"
)

// ChangeKind is what a change was to.
type ChangeKind string

// The kinds.
const (
	PushChange     ChangeKind = "push"
	RollbackChange ChangeKind = "rollback"
	OutsideChange  ChangeKind = "outside"
	CostsChange    ChangeKind = "costs"
	ModelChange    ChangeKind = "model"
	TrialChange    ChangeKind = "trial"
	GroupChange    ChangeKind = "group"
)

// Change is an entry in the log of who changed what, and why.
type Change struct {
	ID       string     `json:"id"`
	Time     Time       `json:"time"`
	Kind     ChangeKind `json:"kind"`
	Author   string     `json:"by,omitempty"`
	Rule     string     `json:"rule,omitempty"`
	Summary  string     `json:"summary"`
	Reason   string     `json:"reason,omitempty"`
	Policies []Policy   `json:"policies" db:"-"`
	// A change that goes to a few stations first has a Remainder. The one that pushes that Follows it.
	Remainder *Remainder `json:"rest,omitempty" db:"-"`
	Follows   string     `json:"follows,omitempty" db:"-"`
}

// insertChange gives the change its id and a time of its own, so that the log has one order.
func insertChange(ctx context.Context, tx *sqlx.Tx, c *Change) error {
	last, err := one[Time](ctx, tx, `SELECT MAX(time) FROM changes`)
	if err != nil {
		return err
	}
	if c.ID, c.Time = strings.ToLower(rand.Text()), At(time.Now()); !c.Time.After(last.Time) {
		c.Time = At(last.Add(time.Millisecond))
	}
	return run(ctx, tx, `INSERT INTO changes VALUES (`+marks(7)+`)`, c.ID, c.Time, c.Kind, c.Author, c.Rule, c.Summary, c.Reason)
}

// Draft makes a station's next policy, with that version, from the one that it runs or is about to.
// It fills in Body, RuleBefore and Was.
type Draft func(station Station, base *Policy, version int64) (Policy, error)

// Push logs a change with a new policy for each station, or does nothing. Two pushes never build
// on the same base.
func (s *Store) Push(ctx context.Context, change Change, stations []string, draft Draft) (Change, error) {
	err := s.write(ctx, func(tx *sqlx.Tx) error {
		if err := insertChange(ctx, tx, &change); err != nil {
			return err
		}
		if err := linkStages(ctx, tx, change); err != nil {
			return err
		}
		for _, name := range stations {
			policy, err := nextPolicy(ctx, tx, name, draft)
			if err != nil {
				return err
			}
			policy.Change = change.ID
			if err := insertPolicy(ctx, tx, policy); err != nil {
				return err
			}
			change.Policies = append(change.Policies, policy)
		}
		return nil
	})
	return change, err
}

func nextPolicy(ctx context.Context, tx *sqlx.Tx, name string, draft Draft) (Policy, error) {
	station, err := stationOf(ctx, tx, name)
	if err != nil {
		return Policy{}, err
	}
	base, err := wantedBy(ctx, tx, name)
	if err != nil {
		return Policy{}, err
	}
	last, err := one[int64](ctx, tx, `SELECT COALESCE(MAX(version), 0) FROM policies WHERE station = ? AND (own OR `+live+`)`, name)
	if err != nil {
		return Policy{}, err
	}
	version := max(last, station.Status.PolicyVersion) + 1
	p, err := draft(station, base, version)
	p.Station, p.SHA256, p.Version, p.Own, p.State = name, decide.PolicySHA256([]byte(p.Body)), version, true, PolicyWaiting
	return p, err
}

// Change finds one.
func (s *Store) Change(ctx context.Context, id string) (Change, error) {
	change, err := one[Change](ctx, s.db, `SELECT * FROM changes WHERE id = ?`, id)
	if err != nil {
		return change, fmt.Errorf("change %.80q: %w", id, err)
	}
	return change, s.addPolicies(ctx, &change)
}

func (s *Store) addPolicies(ctx context.Context, to *Change) (err error) {
	to.Policies, err = all[Policy](ctx, s.db, `SELECT * FROM policies WHERE change_id = ? ORDER BY station`, to.ID)
	if err != nil || to.Kind != PushChange {
		return err
	}
	return s.addStages(ctx, to)
}

// Changes returns the newest n from before a time.
func (s *Store) Changes(ctx context.Context, before time.Time, n int) ([]Change, error) {
	changes, err := all[Change](ctx, s.db, `SELECT * FROM changes WHERE time < ? ORDER BY time DESC LIMIT ?`, At(before), n)
	for i := 0; i < len(changes) && err == nil; i++ {
		err = s.addPolicies(ctx, &changes[i])
	}
	return changes, err
}

// SetCosts stores a rule's costs, and logs the change.
func (s *Store) SetCosts(ctx context.Context, rule RuleRef, costs estimate.Costs, change Change) error {
	body, err := json.Marshal(costs)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sqlx.Tx) error {
		if err := insertChange(ctx, tx, &change); err != nil {
			return err
		}
		return run(ctx, tx, `INSERT INTO costs VALUES (?, ?, ?) ON CONFLICT (station, rule) DO UPDATE SET body = excluded.body`, rule.Station, rule.Rule, string(body))
	})
}

// Costs returns those of every rule that has any.
func (s *Store) Costs(ctx context.Context) (map[RuleRef]*estimate.Costs, error) {
	rows, err := all[struct {
		RuleRef
		Body []byte
	}](ctx, s.db, `SELECT * FROM costs`)
	costs := map[RuleRef]*estimate.Costs{}
	for i := 0; i < len(rows) && err == nil; i++ {
		costs[rows[i].RuleRef] = new(estimate.Costs)
		err = json.Unmarshal(rows[i].Body, costs[rows[i].RuleRef])
	}
	return costs, err
}
