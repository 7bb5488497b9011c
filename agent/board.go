package agent

import (
	"encoding/json"
	"slices"
	"sync"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// Board is what an operator sees of the last while.
type Board struct {
	Latest  []Card `json:"latest"`  // of every verdict, the newest first
	Rejects []Card `json:"rejects"` // the newest first
	// Waiting are the parts that went to review and have no disposition yet, the oldest first.
	Waiting []Card `json:"waiting"`
	// Last is each rule's latest inspection since the start, in the config's order.
	Last   []Card       `json:"last"`
	Alerts []wire.Alert `json:"alerts"` // those that are open, the most severe first
}

// Card is an inspection on the board.
type Card struct {
	Past
	// FailedBy names another rule that rejected the same part, or could not inspect it.
	FailedBy string `json:"failed_by,omitempty"`
}

// MaxWaiting bounds Board.Waiting. Past it, the oldest part gives way.
const MaxWaiting = 200

const alertsSpace = "board/alerts"

// board is changed only inside a write to the outbox, so that it is stored with the records that it shows.
type board struct {
	mu                       sync.Mutex
	latest, rejects, waiting tray
	last                     map[string]Card       // by rule
	alerts                   map[string]wire.Alert // the latest, by alertKey
}

func alertKey(rule string, cause wire.AlertCause) string { return rule + "/" + string(cause) }

func openBoard(folder *buffer.Folder) (*board, error) {
	d := &board{
		latest: tray{limit: 12}, rejects: tray{limit: 4, space: "board/rejects"}, waiting: tray{limit: MaxWaiting, space: "board/waiting"},
		last: map[string]Card{}, alerts: map[string]wire.Alert{},
	}
	d.latest.recall(folder.Recent)
	for _, t := range []*tray{&d.rejects, &d.waiting} {
		if err := t.restore(folder.Outbox); err != nil {
			return nil, err
		}
	}
	marks, err := folder.Outbox.Marks(alertsSpace)
	for key, stored := range marks {
		var alert wire.Alert
		if json.Unmarshal([]byte(stored), &alert) == nil {
			d.alerts[key] = alert
		}
	}
	return d, err
}

// post puts up the inspections of one occasion.
func (d *board) post(b *buffer.Batch, o *occasion, inspections []wire.Inspection) {
	if o.repeat {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	part := o.context[core.Part]
	samePart := func(c *Card) bool { return part != "" && c.Context[core.Part] == part }
	for i, inspection := range inspections {
		card := Card{Inspection: inspection}
		d.last[card.Rule] = card
		d.latest.add(b, card)
		if card.Verdict == core.Reject {
			d.rejects.add(b, card)
		}
		if card.Verdict.WorseThan(core.Review) {
			d.waiting.edit(b, func(c *Card) bool { return samePart(c) && c.noteFailure(&inspection) })
		}
		if card.Verdict == core.Review && !o.ofScene(o.judgements[i].rule) {
			for _, earlier := range slices.Concat(d.rejects.cards, d.latest.cards) {
				if samePart(&earlier) {
					card.noteFailure(&earlier.Inspection)
				}
			}
			for _, beside := range inspections {
				card.noteFailure(&beside)
			}
			d.waiting.add(b, card)
		}
	}
}

// noteFailure takes an inspection of the same part, and reports whether that speaks against releasing it.
func (c *Card) noteFailure(other *wire.Inspection) bool {
	failed := other.Rule != c.Rule && other.Verdict.WorseThan(core.Review)
	if failed {
		c.FailedBy = other.Rule
	}
	return failed
}

func (d *board) postAlert(b *buffer.Batch, alert wire.Alert) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.alerts[alertKey(alert.Rule, alert.Cause)] = alert
	b.Mark(alertsSpace, alertKey(alert.Rule, alert.Cause), string(wire.Encode(alert)))
}

// label shows an opinion. Without a disposition the part goes on waiting: someone still has to move it.
func (d *board) label(b *buffer.Batch, id string, opinion wire.Opinion) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if opinion.Disposition != "" {
		d.waiting.remove(b, id)
	}
	for _, t := range []*tray{&d.latest, &d.rejects, &d.waiting} {
		t.edit(b, func(c *Card) bool {
			if c.ID == id {
				c.Label = &opinion
			}
			return c.ID == id
		})
	}
}

// record returns that of a card, or nil. A part can wait for longer than the recent inspections last.
func (d *board) record(id string) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, card := range slices.Concat(d.waiting.cards, d.rejects.cards) {
		if card.ID == id {
			return wire.Encode(card.Inspection)
		}
	}
	return nil
}

// Board returns the latest inspections, the parts that wait, and the open alerts.
func (s *Station) Board() Board {
	p := s.current()
	var open []string
	for _, r := range p.config.Rules {
		status := p.rules[r.ID].status()
		if s.memory.describe(r.ID, &status); status.Trial != nil && status.Trial.Stopped {
			status.OpenAlerts = append(status.OpenAlerts, wire.TrialStopped)
		}
		for _, cause := range status.OpenAlerts {
			open = append(open, alertKey(r.ID, cause))
		}
	}
	d := s.board
	d.mu.Lock()
	defer d.mu.Unlock()
	board := Board{Latest: d.latest.newestFirst(), Rejects: d.rejects.newestFirst(), Waiting: append([]Card{}, d.waiting.cards...), Last: []Card{}, Alerts: []wire.Alert{}}
	for _, r := range p.config.Rules {
		if card, inspected := d.last[r.ID]; inspected {
			board.Last = append(board.Last, card)
		}
	}
	for _, key := range open {
		if alert, raised := d.alerts[key]; raised {
			board.Alerts = append(board.Alerts, alert)
		}
	}
	slices.SortStableFunc(board.Alerts, func(a, b wire.Alert) int { return b.Severity.Rank() - a.Severity.Rank() })
	return board
}
