package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"andon/decide"
)

// PolicyState is what became of a policy.
type PolicyState string

// The states. A waiting policy and the one in force are live.
const (
	PolicyWaiting  PolicyState = "waiting"
	PolicyInForce  PolicyState = "in_force"
	PolicyRefused  PolicyState = "refused"
	PolicyReplaced PolicyState = "replaced"
)

// Policy is one that was sent to a station.
type Policy struct {
	Station string `json:"station"`
	SHA256  string `json:"sha256"`
	Version int64  `json:"version"`
	Change  string `json:"-" db:"change_id"`
	// Own is false for one that the hub only saw on the broker.
	Own  bool   `json:"-"`
	Body string `json:"policy"`
	// RuleBefore is the changed rule's share of the policy before, as JSON, or empty if it had none.
	RuleBefore string      `json:"-" db:"rule_before"`
	Was        string      `json:"was,omitempty"`
	State      PolicyState `json:"state"`
	Refusal    string      `json:"refusal,omitempty"`
}

const live = `state IN ('waiting', 'in_force')`

// wantedBy returns the newest live policy of a station, or nil.
func wantedBy(ctx context.Context, db sqlx.ExtContext, station string) (*Policy, error) {
	policy, err := one[Policy](ctx, db, `SELECT * FROM policies WHERE station = ? AND `+live+` ORDER BY version DESC LIMIT 1`, station)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &policy, err
}

// Wanted returns the policy that a station runs or is about to, or nil.
func (s *Store) Wanted(ctx context.Context, station string) (*Policy, error) {
	return wantedBy(ctx, s.db, station)
}

// AllWanted is Wanted for every station that has one.
func (s *Store) AllWanted(ctx context.Context) ([]Policy, error) {
	return all[Policy](ctx, s.db, `SELECT * FROM policies AS p WHERE `+live+`
		AND NOT EXISTS (SELECT 1 FROM policies WHERE station = p.station AND version > p.version AND `+live+`)`)
}

func insertPolicy(ctx context.Context, tx *sqlx.Tx, p Policy) error {
	return run(ctx, tx, `INSERT INTO policies VALUES (`+marks(10)+`)`, p.Station, p.SHA256, p.Version, p.Change, p.Own, p.Body, p.RuleBefore, p.Was, p.State, p.Refusal)
}

// NotePolicy logs a policy that was seen on the broker, unless the hub knows it. The hub's next
// change then builds on it, and does not undo it.
func (s *Store) NotePolicy(ctx context.Context, station string, body []byte, parsed decide.Policy) error {
	const isKnown = `SELECT COUNT(*) > 0 FROM policies WHERE station = ? AND sha256 = ?`
	hash := decide.PolicySHA256(body)
	if known, err := one[bool](ctx, s.db, isKnown, station, hash); err != nil || known {
		return err // nearly all are the hub's own, and need hold up no writer
	}
	return s.write(ctx, func(tx *sqlx.Tx) error {
		if known, err := one[bool](ctx, tx, isKnown, station, hash); err != nil || known {
			return err
		}
		change := Change{Kind: OutsideChange, Summary: "A policy was pushed from outside the hub", Reason: parsed.Note}
		if err := insertChange(ctx, tx, &change); err != nil {
			return err
		}
		if err := insertPolicy(ctx, tx, Policy{Station: station, SHA256: hash, Version: parsed.Version, Change: change.ID, Body: string(body), State: PolicyWaiting}); err != nil {
			return err
		}
		reported, err := stationOf(ctx, tx, station)
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		return settlePolicies(ctx, tx, reported, false)
	})
}

// settlePolicies holds a station's policies against its status. Only the hash confirms one.
//
// A station that gave up its policy was reset on purpose, and is left alone. One with a new data
// folder has merely lost it, and is sent it again.
func settlePolicies(ctx context.Context, tx *sqlx.Tx, station Station, newFolder bool) error {
	status, gone := station.Status, PolicyReplaced
	if newFolder {
		gone = PolicyWaiting
	} else if err := logWithdrawal(ctx, tx, station); err != nil {
		return err
	}
	const set = `UPDATE policies SET state = ?, refusal = ? WHERE station = ? AND `
	err := errors.Join(
		run(ctx, tx, set+`state = 'in_force' AND sha256 <> ?`, gone, "", station.Name, status.PolicySHA256),
		run(ctx, tx, set+`state <> 'in_force' AND sha256 = ?`, PolicyInForce, "", station.Name, status.PolicySHA256))
	if refused := status.Refused; refused != nil {
		err = errors.Join(err, run(ctx, tx, set+`state = 'waiting' AND sha256 = ?`, PolicyRefused, refused.Reason, station.Name, refused.SHA256))
	}
	return errors.Join(err, run(ctx, tx, set+`state = 'waiting' AND version <= ?`, PolicyReplaced, "", station.Name, status.PolicyVersion))
}

// logWithdrawal notes that someone at the station has reset its policy, or rolled its model back.
func logWithdrawal(ctx context.Context, tx *sqlx.Tx, station Station) error {
	version, err := one[int64](ctx, tx, `SELECT version FROM policies WHERE station = ? AND state = 'in_force' AND version > ?`, station.Name, station.Status.PolicyVersion)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return insertChange(ctx, tx, &Change{Kind: OutsideChange, Summary: fmt.Sprintf("Station %s took back policy %d on site", station.Name, version)})
}
