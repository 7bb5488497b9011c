package stream

import (
	"fmt"
	"image"
	"sync"
	"time"
)

const maxBacklogBytes = 64 << 20

// layout is what a decoder is set up for.
type layout struct {
	size          image.Point
	chroma, depth int
}

// unit is one frame, still compressed.
type unit struct {
	data     []byte
	key      bool // decodable on its own
	layout   layout
	captured time.Time

	number    int
	afterSkip bool // units before it were left out
	afterLoss bool // and may have been needed
}

// backlog holds a live stream's frames between the network, which never waits, and the decoder.
// Whenever it drops any, it resumes at a keyframe.
type backlog struct {
	host   string
	timing Timing

	mu      sync.Mutex
	changed *sync.Cond
	watch   *time.Timer
	units   []unit
	bytes   int
	err     error
	held    bool // nobody takes units for now, so each keyframe makes those before it needless

	next          int
	latest        time.Time
	lastKey       time.Time
	keyGap        time.Duration
	brokenSince   time.Time // set while units cannot be decoded for want of a keyframe
	skipped, lost bool      // since the last unit that was kept
}

func newBacklog(host string, config Config) *backlog {
	b := &backlog{host: host, timing: config.Timing, next: config.First, brokenSince: time.Now()}
	b.changed = sync.NewCond(&b.mu)
	b.watch = time.AfterFunc(b.timing.Silence, func() {
		b.fail(fmt.Errorf("%s has sent no frame for %v", host, b.timing.Silence))
	})
	return b
}

func (b *backlog) push(u unit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.changed.Broadcast()
	if b.err != nil {
		return
	}
	b.watch.Reset(b.timing.Silence)
	started := !b.lastKey.IsZero()
	if started || u.key {
		u.number, b.latest = b.next, u.captured
		b.next++
	}
	behind := len(b.units) > 0 && time.Since(b.units[0].captured) > b.timing.Lag
	if b.bytes > maxBacklogBytes || u.key && (b.held || behind) {
		b.drop(len(b.units), !b.held)
		b.breakOff()
	}
	if u.key {
		if started {
			b.keyGap = u.captured.Sub(b.lastKey)
		}
		b.lastKey, b.brokenSince = u.captured, time.Time{}
	}
	if b.brokenSince.IsZero() {
		u.afterSkip, u.afterLoss, b.skipped, b.lost = b.skipped, b.lost, false, false
		b.units, b.bytes = append(b.units, u), b.bytes+len(u.data)
		return
	}
	b.skipped = true
	if wait := time.Since(b.brokenSince); wait > b.timing.Keyframe || started && wait > b.timing.Silence {
		b.err = fmt.Errorf("%s has sent no keyframe for %v: shorten its I-frame interval, or turn its smart codec and intra refresh off", b.host, wait.Round(time.Second))
	}
}

func (b *backlog) drop(count int, needed bool) {
	for _, u := range b.units[:count] {
		b.bytes -= len(u.data)
		b.skipped, b.lost = true, b.lost || needed
	}
	clear(b.units[:count])
	b.units = b.units[count:]
}

func (b *backlog) breakOff() {
	if b.brokenSince.IsZero() {
		b.brokenSince = time.Now()
	}
}

// lose notes that the network lost part of a frame.
func (b *backlog) lose() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.skipped, b.lost = true, !b.lastKey.IsZero()
	b.breakOff()
}

// fail ends the stream once what it holds has been taken. The first cause stands.
func (b *backlog) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = err
	}
	b.changed.Broadcast()
}

// pop is called with the lock held.
func (b *backlog) pop() unit {
	u := b.units[0]
	b.units[0] = unit{}
	b.units, b.bytes = b.units[1:], b.bytes-len(u.data)
	return u
}

// await waits, with the lock held, until ready is true, the stream fails or a heartbeat has passed.
func (b *backlog) await(ready func() bool) {
	if ready() {
		return
	}
	late := false
	alarm := time.AfterFunc(b.timing.Heartbeat(), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		late = true
		b.changed.Broadcast()
	})
	defer alarm.Stop()
	for !ready() && !late && b.err == nil {
		b.changed.Wait()
	}
}
