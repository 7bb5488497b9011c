package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"andon/capture"
	"andon/config"
	"andon/internal/core"
)

// lookFor gets the picture for a trigger, and refuses one that may show another part. A look that
// comes with an error is released already.
func (c *camera) lookFor(ctx context.Context, a ask) (*capture.Look, error) {
	if a.image != nil {
		return c.Post(a.image), nil
	}
	c.triggered.note(a)
	look, err := c.Grab(ctx)
	if err != nil {
		return look, err
	}
	if written := a.plan.config.Camera(a.camera); written.Kind == capture.Folder {
		err = checkFile(written, look, a.context[core.Part])
	} else if c.triggered.overtook(a, look.Time) {
		err = errors.New("the camera stalled, and its next frame came only after the next part's trigger")
	}
	if err != nil {
		look.Release()
	}
	return look, err
}

// checkFile knows that a camera which writes files can be late. Its next image is then an earlier part's.
func checkFile(written *config.Camera, look *capture.Look, asked string) error {
	var named core.Context
	if written.Pattern != nil {
		named, _ = written.Pattern.Match(look.Source)
	}
	switch shown := named[core.Part]; {
	case shown != "" && asked != "" && shown != asked:
		return fmt.Errorf("the next image was that of part %q", shown)
	case (shown == "" || asked == "") && look.MaybeLate:
		return errors.New("the next image may be that of an earlier trigger, which got none in time; pause the triggers for 10 s, or have the part's id in the files' names")
	}
	return nil
}

// lastTriggers holds the latest trigger of each of a camera's rules.
type lastTriggers struct {
	mu     sync.Mutex
	byRule map[string]lastTrigger
}

type lastTrigger struct {
	start time.Time
	part  string
}

func (l *lastTriggers) note(a ask) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byRule == nil {
		l.byRule = map[string]lastTrigger{}
	}
	for _, rule := range a.rules {
		l.byRule[rule] = lastTrigger{a.start, a.context[core.Part]}
	}
}

// overtook reports whether another part had come by the time of a frame.
func (l *lastTriggers) overtook(a ask, captured time.Time) bool {
	const together = 100 * time.Millisecond // as are parts that lie side by side
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(a.rules, func(rule string) bool {
		last := l.byRule[rule]
		return last.start.Sub(a.start) > together && !last.start.After(captured) && (last.part == "" || last.part != a.context[core.Part])
	})
}
