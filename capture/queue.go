package capture

import (
	"context"
	"errors"
	"slices"
	"time"
)

// ErrMissed is the error of a Look for a part that passed without being inspected.
var ErrMissed = errors.New("the part was not inspected: the station could not keep up")

var errStopped = errors.New("the part was not inspected: its camera was stopped first, with the station or by a reload")

const (
	maxWaitingBytes = 32 << 20 // of pictures; the two newest looks may exceed it
	maxWaitingLooks = 1000     // beyond it, missed parts are only counted, and given out as copies
)

// waiting is a look that nobody has taken yet.
type waiting struct {
	look   *Look
	parts  []string // those of its rules that must get an answer; the others give way to a fresher look
	since  time.Time
	copies int // further missed parts that it stands for
}

func (w *waiting) bytes() (total int) {
	for _, frame := range w.look.frames {
		total += 3 * frame.img.Total()
	}
	return total
}

// queue stands between a feed and the consumer. A patient one makes the feed wait.
// Any other always takes a look at once, and sheds what has gone stale.
type queue struct {
	camera  *Camera
	patient bool
	in      chan *waiting
	out     chan *Look
	closed  chan struct{}
	line    []*waiting
}

func newQueue(c *Camera, patient bool) *queue {
	return &queue{camera: c, patient: patient, in: make(chan *waiting), out: make(chan *Look), closed: make(chan struct{})}
}

func (q *queue) add(look *Look, parts []string) {
	select {
	case q.in <- &waiting{look: look, parts: parts, since: time.Now()}:
	case <-q.closed:
		look.Release()
	}
}

// notice tells the rules, if there are any, why they get no picture.
func (q *queue) notice(rules []string, cause error) {
	if now := time.Now(); len(rules) > 0 {
		q.add(&Look{Rules: rules, Time: now, Scene: now, err: cause}, nil)
	}
}

func (q *queue) run(ctx context.Context) {
	q.serve(ctx)
	q.abandon()
	close(q.closed)
	for len(q.line) > 0 {
		q.out <- q.line[0].look
		q.advance()
	}
	close(q.out)
}

func (q *queue) serve(ctx context.Context) {
	var ended chan struct{}
	if q.camera.spec.Once {
		ended = q.camera.ended
	}
	for {
		in, out, end := q.in, q.out, ended
		var head *Look
		var stale <-chan time.Time
		if len(q.line) == 0 {
			out = nil
		} else if head, end = q.line[0].look, nil; q.patient {
			in = nil
		} else {
			stale = time.After(q.camera.timing.partWait / 10)
		}
		select {
		case w := <-in:
			q.supersede(w)
			q.line = append(q.line, w)
			q.shed()
		case out <- head:
			q.advance()
		case <-stale:
			q.shed()
		case <-end:
			return
		case <-ctx.Done():
			return
		}
	}
}

// abandon takes the feed's last looks, and leaves in the line only an error for each part.
func (q *queue) abandon() {
	patience := time.After(q.camera.timing.frozen)
	for feeding := true; feeding; {
		select {
		case w := <-q.in:
			q.line = append(q.line, w)
		case <-q.camera.ended:
			feeding = false
		case <-patience:
			q.camera.log.Warn("camera does not stop, and is left behind")
			feeding = false
		}
	}
	q.line = slices.DeleteFunc(q.line, func(w *waiting) bool {
		if w.look.Release(); w.look.err == nil {
			q.count(0, len(w.parts))
			w.look = failed(w.look, w.parts, errStopped)
		}
		return len(w.parts) == 0
	})
}

func (q *queue) advance() {
	if w := q.line[0]; w.copies > 0 {
		w.copies--
		w.look = failed(w.look, w.parts, ErrMissed)
	} else {
		q.line = slices.Delete(q.line, 0, 1)
	}
}

// supersede takes from the waiting looks the rules that a fresher look serves. A picture never
// replaces an error, nor an error a picture.
func (q *queue) supersede(fresh *waiting) {
	q.line = slices.DeleteFunc(q.line, func(old *waiting) bool {
		if (old.look.err == nil) != (fresh.look.err == nil) {
			return false
		}
		before := len(old.look.Rules)
		old.look.Rules = slices.DeleteFunc(old.look.Rules, func(rule string) bool {
			return slices.Contains(fresh.look.Rules, rule) && !slices.Contains(old.parts, rule)
		})
		if old.look.err == nil {
			q.count(before-len(old.look.Rules), 0)
		}
		if len(old.look.Rules) == 0 {
			old.look.Release()
		}
		return len(old.look.Rules) == 0
	})
}

// shed turns into errors the parts that have waited too long, or whose pictures take too much room.
func (q *queue) shed() {
	if q.patient {
		return
	}
	bytes, pictures := 0, 0
	for i, w := range slices.Backward(q.line) {
		if w.look.err != nil || len(w.parts) == 0 {
			continue
		}
		bytes, pictures = bytes+w.bytes(), pictures+1
		if (bytes <= maxWaitingBytes || pictures <= 2) && time.Since(w.since) < q.camera.timing.partWait {
			continue
		}
		q.count(len(w.look.Rules)-len(w.parts), len(w.parts))
		w.look.Release()
		w.look = failed(w.look, w.parts, ErrMissed)
		if i >= maxWaitingLooks {
			q.fold(i)
		}
	}
}

// fold lets the latest earlier miss of the same rules stand for the one at i.
func (q *queue) fold(i int) {
	for _, earlier := range slices.Backward(q.line[:i]) {
		if errors.Is(earlier.look.err, ErrMissed) && slices.Equal(earlier.parts, q.line[i].parts) {
			earlier.copies++
			q.line = slices.Delete(q.line, i, i+1)
			return
		}
	}
}

func (q *queue) count(skipped, missed int) {
	q.camera.update(func(s *Status) { s.Skipped, s.Missed = s.Skipped+uint64(skipped), s.Missed+uint64(missed) })
}

func failed(look *Look, rules []string, cause error) *Look {
	return &Look{Rules: slices.Clone(rules), Time: look.Time, Scene: look.Scene, Source: look.Source, err: cause}
}
