package link

import "time"

// pipe limits what is on its way to the broker. Too little would waste a link with a long round
// trip. Too much would queue minutes of frames on a slow one, ahead of labels and pings. So the
// window grows while the broker answers quickly, and shrinks when it does not.
type pipe struct {
	window   int // bytes
	bytes    int
	messages int
}

const (
	maxPipeMessages = 96 // AWS IoT allows 100
	maxPipeBytes    = 8 << 20
	quickAnswer     = 500 * time.Millisecond
)

// admits lets a message of the records lane overtake, by as much again as the window.
func (p *pipe) admits(records bool) bool {
	if records {
		return p.messages < maxPipeMessages && p.bytes <= 2*p.window
	}
	return p.messages < maxPipeMessages-8 && p.bytes < p.window
}

func (p *pipe) enter(size int) { p.bytes, p.messages = p.bytes+size, p.messages+1 }

func (p *pipe) leave(size int, took time.Duration) {
	busy := 2*p.bytes >= p.window
	p.bytes, p.messages = p.bytes-size, p.messages-1
	switch {
	case took > 2*quickAnswer:
		p.window = max(p.window/2, size)
	case took < quickAnswer && busy: // an idle link proves nothing about its speed
		p.window = min(p.window+size, maxPipeBytes)
	}
}
