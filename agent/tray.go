package agent

import (
	"cmp"
	"encoding/json"
	"slices"

	"andon/agent/wire"
	"andon/buffer"
)

// tray holds the newest cards of one sort, the oldest first.
type tray struct {
	limit int
	space string // where its cards stand among the outbox's marks; "" if they do not
	cards []Card
}

func (t *tray) restore(outbox *buffer.Outbox) error {
	marks, err := outbox.Marks(t.space)
	for _, stored := range marks {
		var card Card
		if json.Unmarshal([]byte(stored), &card) == nil {
			t.cards = append(t.cards, card)
		}
	}
	slices.SortFunc(t.cards, func(a, b Card) int { return cmp.Compare(a.Seq, b.Seq) })
	return err
}

// recall fills the tray from the recent inspections, which spares the line a mark for every pass.
func (t *tray) recall(recent *buffer.Recent) {
	const mostEntries = 500 // labels and alerts stand among them
	labels, entries := map[string]*wire.Opinion{}, 0
	for kept := range recent.Newest() {
		var card Card
		if json.Unmarshal(kept.Record, &card.Inspection) == nil && card.Kind == wire.InspectionKind {
			card.Label = labels[labelKey(card.ID)]
			t.cards = slices.Insert(t.cards, 0, card)
		} else if labels[kept.ID] == nil && json.Unmarshal(kept.Record, &card.Label) == nil {
			labels[kept.ID] = card.Label
		}
		if entries++; len(t.cards) == t.limit || entries == mostEntries {
			return
		}
	}
}

func (t *tray) add(b *buffer.Batch, card Card) {
	t.cards = append(t.cards, card)
	t.store(b, &card)
	for len(t.cards) > t.limit {
		t.remove(b, t.cards[0].ID)
	}
}

func (t *tray) remove(b *buffer.Batch, id string) {
	if i := slices.IndexFunc(t.cards, func(c Card) bool { return c.ID == id }); i >= 0 {
		if t.cards = slices.Delete(t.cards, i, i+1); t.space != "" {
			b.Unmark(t.space, id)
		}
	}
}

// edit stores the cards that change says it has changed.
func (t *tray) edit(b *buffer.Batch, change func(*Card) bool) {
	for i := range t.cards {
		if change(&t.cards[i]) {
			t.store(b, &t.cards[i])
		}
	}
}

func (t *tray) store(b *buffer.Batch, card *Card) {
	if t.space != "" {
		b.Mark(t.space, card.ID, string(wire.Encode(card)))
	}
}

func (t *tray) newestFirst() []Card {
	cards := append([]Card{}, t.cards...)
	slices.Reverse(cards)
	return cards
}
