package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"andon/agent/wire"
)

// CommandState is what became of a command.
type CommandState string

// The states.
const (
	CommandWaiting CommandState = "waiting"
	CommandDone    CommandState = "done"
	CommandFailed  CommandState = "failed"
)

// Command is about one inspection. A newer one of its type takes its place.
type Command struct {
	Station    string           `json:"-"`
	Inspection string           `json:"-"`
	Type       wire.CommandType `json:"type"`
	ID         string           `json:"-"`
	Fields     string           `json:"-"`
	Made       Time             `json:"made"`
	Due        Time             `json:"-"`
	State      CommandState     `json:"state"`
	Error      string           `json:"error,omitempty"`
}

// Message is the command as its station takes it.
func (c Command) Message(expires time.Time) []byte {
	command, target := wire.Command{ID: c.ID, Type: c.Type, Expires: expires}, wire.Target{Inspection: c.Inspection}
	if c.Type == wire.PullFrame {
		return wire.Encode(struct {
			wire.Command
			wire.Target
		}{command, target})
	}
	request := wire.LabelRequest{Target: target}
	_ = json.Unmarshal([]byte(c.Fields), &request.Opinion) // written by batch.command
	return wire.Encode(struct {
		wire.Command
		wire.LabelRequest
	}{command, request})
}

func (b *batch) command(about Ref, kind wire.CommandType, delay time.Duration, opinion wire.Opinion) error {
	return b.run(`INSERT INTO commands VALUES (?, ?, ?, '', ?, ?, ?, 'waiting', '') ON CONFLICT (station, inspection, type)
		DO UPDATE SET id = '', fields = excluded.fields, made = excluded.made, due = excluded.due, state = 'waiting', error = ''`,
		about.Station, about.ID, kind, string(wire.Encode(opinion)), b.now, At(b.now.Add(delay)))
}

// Pull asks the stations for the frames of inspections, now or when they are next online.
func (s *Store) Pull(ctx context.Context, refs []Ref) error {
	return s.inBatch(ctx, each(refs, Ref.station), func(b *batch) error {
		for _, ref := range refs {
			if err := b.command(ref, wire.PullFrame, 0, wire.Opinion{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Commands lists those about an inspection.
func (s *Store) Commands(ctx context.Context, about Ref) ([]Command, error) {
	return all[Command](ctx, s.db, `SELECT * FROM commands WHERE station = ? AND inspection = ? ORDER BY type`, about.Station, about.ID)
}

// TakeCommands returns up to n that are due for stations that are online. Unless answered, they are
// due again at retry. Each attempt has a new id, since a station does not answer one twice, and
// neither type does harm by running again.
func (s *Store) TakeCommands(ctx context.Context, now, retry time.Time, n int) ([]Command, error) {
	due, err := all[Command](ctx, s.db, `SELECT * FROM commands WHERE state = 'waiting' AND due <= ?
		AND station IN (SELECT station FROM stations WHERE online) ORDER BY due LIMIT ?`, At(now), n)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	var taken []Command
	err = s.writeFor(ctx, each(due, func(c Command) string { return c.Station }), func(tx *sqlx.Tx) error {
		for _, c := range due {
			c.ID = rand.Text()
			unchanged, err := exec(ctx, tx, `UPDATE commands SET id = ?, due = ? WHERE station = ? AND inspection = ? AND type = ? AND due = ? AND fields = ?`,
				c.ID, At(retry), c.Station, c.Inspection, c.Type, c.Due, c.Fields)
			if err != nil {
				return err
			} else if unchanged > 0 {
				taken = append(taken, c)
			}
		}
		return nil
	})
	return taken, err
}

// Answer notes the stations' replies.
func (s *Store) Answer(ctx context.Context, replies map[string][]wire.Reply) error {
	if len(replies) == 0 {
		return nil
	}
	return s.writeFor(ctx, slices.Collect(maps.Keys(replies)), func(tx *sqlx.Tx) error {
		for station, replies := range replies {
			for _, reply := range replies {
				state := CommandFailed
				if reply.OK {
					state = CommandDone
				}
				if err := run(ctx, tx, `UPDATE commands SET state = ?, error = ? WHERE id <> '' AND id = ? AND station = ?`, state, reply.Error, reply.ID, station); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
