package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"

	"andon/capture/internal/stream"
	"andon/capture/internal/worker"
)

var (
	errFramesLost = errors.New("frames were lost, so parts may have passed without inspection: check the network and the load on this machine")
	errLostSight  = errors.New("a part was lost from view, or the zone stayed covered: check the camera's aim, the zone and the gaps between parts")
)

// ServeIfWorker is the first call in main, and in the TestMain of a package that opens cameras.
// If this process was started as a camera's worker, it does that job and exits.
func ServeIfWorker() { worker.ServeIfWorker() }

// streamFeed keeps one worker running for a camera or a video file.
type streamFeed struct {
	*Camera
	kind    Kind
	grabs   grabs
	changed wakeup // the watches or the grabs

	next   int       // the number of the next frame
	opened time.Time // when the first frame came
	coming []string  // a rule for each part that is on its way to the centre
}

func newStreamFeed(c *Camera, kind Kind) *streamFeed {
	return &streamFeed{Camera: c, kind: kind, changed: newWakeup()}
}

func (s *streamFeed) watchesChanged() { s.changed.raise() }

func (s *streamFeed) grab(ctx context.Context) (*Look, error) {
	return s.grabs.await(ctx, s.ended, s.changed)
}

func (s *streamFeed) run(ctx context.Context) {
	retry := &backoff.ExponentialBackOff{InitialInterval: s.timing.firstRetry, MaxInterval: s.timing.lastRetry, Multiplier: 2, RandomizationFactor: 0.2}
	login := &backoff.ExponentialBackOff{InitialInterval: s.timing.loginRetry, MaxInterval: 8 * s.timing.loginRetry, Multiplier: 2}
	for {
		start, first := time.Now(), s.next
		err := s.attempt(ctx)
		if errors.Is(err, io.EOF) {
			return
		}
		if ctx.Err() != nil {
			s.abandonComing()
			return
		}
		s.coming = nil // the error of the outage stands for them
		s.grabs.answerAll(&Look{Time: time.Now(), err: downError(err.Error())})
		// Playing a damaged file again would only inspect its parts twice.
		if s.spec.Once || errors.Is(err, stream.ErrCutShort) {
			s.giveUp(err)
			return
		}
		if s.next > first && time.Since(start) > s.timing.healthy {
			retry.Reset()
			login.Reset()
		}
		pause := retry.NextBackOff()
		if errors.Is(err, stream.ErrLogin) {
			pause = login.NextBackOff()
			err = fmt.Errorf("%w; the next try is in %v, since cameras lock out those who keep failing", err, pause)
		}
		if s.fall(err); !sleep(ctx, pause) {
			return
		}
		s.update(func(status *Status) { status.Restarts++ })
	}
}

func (s *streamFeed) abandonComing() {
	for _, rule := range s.coming {
		now := time.Now()
		s.miss(&Look{Rules: []string{rule}, Time: now, Scene: now, Source: strconv.Itoa(s.next - 1), err: errStopped})
	}
}

// miss queues an error that no later one may replace.
func (s *streamFeed) miss(look *Look) {
	s.queue.count(0, len(look.Rules))
	s.queue.add(look, slices.Clone(look.Rules))
}

// attempt runs one worker to its end, which is io.EOF for a video file that was played out.
func (s *streamFeed) attempt(ctx context.Context) error {
	child, err := worker.Start(ctx, s.spec.ID, s.job(), s.orders(), s.timing.frozen)
	if err != nil {
		return err
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		for {
			select {
			case <-s.changed:
				child.Order(s.orders())
			case <-child.Gone():
				return
			}
		}
	}()
	defer func() { child.Stop(); <-finished }()
	for {
		report, err := child.Next()
		if err != nil {
			return err
		}
		s.note(report.Progress)
		s.coming = report.Coming
		if err := s.deliver(child, report); err != nil {
			return err
		}
	}
}

func (s *streamFeed) job() worker.Job {
	return worker.Job{Masks: s.spec.Masks, Source: stream.Config{
		Kind: stream.Kind(s.kind), Source: s.spec.Source, Username: s.spec.Username, Password: s.spec.Password,
		First: s.next, Unpaced: s.spec.Once, Timing: s.timing.stream,
	}}
}

func (s *streamFeed) orders() worker.Orders {
	orders := worker.Orders{Grabs: s.grabs.times()}
	for _, watch := range s.currentWatches() {
		watch.WorstOf = min(max(watch.WorstOf, 1), MaxWorstOf)
		orders.Watches = append(orders.Watches, worker.Watch(watch))
	}
	return orders
}

func (s *streamFeed) note(progress worker.Progress) {
	if progress.Size.X == 0 || progress.Next <= s.next {
		return
	}
	if s.opened.IsZero() {
		s.opened = progress.Captured.Add(-progress.At)
	}
	s.next = progress.Next
	s.update(func(status *Status) {
		status.Frames, status.LastFrame = uint64(progress.Next), progress.Captured
		status.Width, status.Height = progress.Size.X, progress.Size.Y
	})
	s.rise()
}

func (s *streamFeed) deliver(child *worker.Process, report worker.Report) error {
	for _, sighting := range report.Sightings {
		first := sighting.Shots[0]
		look := &Look{Rules: slices.Concat(sighting.Parts, sighting.Others), Time: first.Captured, Scene: first.Captured, Source: strconv.Itoa(first.Number)}
		if s.kind == Video {
			look.Scene = s.opened.Add(first.At)
		}
		if sighting.Lost != 0 {
			look.err = map[worker.Loss]error{worker.LostFrames: errFramesLost, worker.LostSight: errLostSight}[sighting.Lost]
			s.miss(look)
			continue
		}
		for _, shot := range sighting.Shots {
			img, err := child.Picture(shot)
			if err != nil {
				look.Release()
				return err
			}
			look.frames = append(look.frames, &Frame{img: img})
		}
		if sighting.Grabbed {
			s.grabs.answerAll(look)
		}
		if len(look.Rules) == 0 {
			look.Release()
		} else {
			s.queue.add(look, sighting.Parts)
		}
	}
	return nil
}
