package mqtt

import (
	"context"
	"sync"
)

// Inbox takes messages from Client.Receive without ever blocking it. When more arrive than are
// handled, the oldest are dropped.
type Inbox struct {
	mu       sync.Mutex
	waiting  []Message
	bytes    int
	maxBytes int
	arrived  chan struct{}
}

// NewInbox makes an inbox that holds about maxBytes.
func NewInbox(maxBytes int) *Inbox {
	return &Inbox{maxBytes: maxBytes, arrived: make(chan struct{}, 1)}
}

func (m Message) size() int { return len(m.Topic) + len(m.Payload) + 64 }

// Put never blocks.
func (i *Inbox) Put(m Message) {
	i.mu.Lock()
	i.waiting, i.bytes = append(i.waiting, m), i.bytes+m.size()
	for i.bytes > i.maxBytes && len(i.waiting) > 1 {
		i.bytes -= i.waiting[0].size()
		i.waiting[0] = Message{}
		i.waiting = i.waiting[1:]
	}
	i.mu.Unlock()
	select {
	case i.arrived <- struct{}{}:
	default:
	}
}

// Serve calls handle with all that has arrived since its last call, until ctx ends.
func (i *Inbox) Serve(ctx context.Context, handle func([]Message)) {
	for {
		select {
		case <-i.arrived:
		case <-ctx.Done():
			return
		}
		i.mu.Lock()
		messages := i.waiting
		i.waiting, i.bytes = nil, 0
		i.mu.Unlock()
		handle(messages)
	}
}
