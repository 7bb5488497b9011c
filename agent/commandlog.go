package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/buffer"
)

// commandLog remembers each command until it expires, across restarts, so that it runs once.
type commandLog struct {
	outbox  *buffer.Outbox
	expires map[string]time.Time
	pruneAt int // the size at which the expired ones are next dropped
}

const (
	commandsSpace = "commands"
	maxRemembered = 200_000
)

func openCommandLog(outbox *buffer.Outbox) (*commandLog, error) {
	log := &commandLog{outbox: outbox, expires: map[string]time.Time{}}
	marks, err := outbox.Marks(commandsSpace)
	for id, stored := range marks {
		expires, parseErr := time.Parse(time.RFC3339Nano, stored)
		log.expires[id], err = expires, cmp.Or(err, parseErr)
	}
	return log, err
}

func (l *commandLog) ran(id string) bool {
	_, remembered := l.expires[id]
	return remembered
}

// admit returns nil if the command may run, and by then has stored that it did.
func (l *commandLog) admit(command wire.Command, now time.Time) error {
	switch {
	case command.Expires.IsZero():
		return errors.New(`a command needs "expires", a time such as 2027-01-31T12:00:00Z`)
	case command.Expires.Before(now):
		return fmt.Errorf("the command expired at %s; the station's clock says %s", command.Expires.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	l.expires[command.ID] = command.Expires
	// A disk that cannot be written must not stop triggers: until a restart, the map still knows.
	_ = l.outbox.Write(func(b *buffer.Batch) {
		b.Mark(commandsSpace, command.ID, command.Expires.Format(time.RFC3339Nano))
		l.prune(b, now)
	}).Wait()
	return nil
}

// prune drops the expired. If senders set expiries so far off that too many remain, those nearest
// to expiring go too.
func (l *commandLog) prune(b *buffer.Batch, now time.Time) {
	if len(l.expires) < l.pruneAt {
		return
	}
	ids := slices.SortedFunc(maps.Keys(l.expires), func(x, y string) int { return l.expires[x].Compare(l.expires[y]) })
	for _, id := range ids {
		if l.expires[id].After(now) && len(l.expires) <= maxRemembered/2 {
			break
		}
		delete(l.expires, id)
		b.Unmark(commandsSpace, id)
	}
	l.pruneAt = max(2*len(l.expires), 1000)
}
