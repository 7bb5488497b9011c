package drift

import (
	"fmt"
	"time"

	"andon/internal/core"
)

// Feed is what a source lets one conclude from two pictures that are the same to the bit.
type Feed int

// The feeds.
const (
	// Files are pictures that someone took one by one: a folder, or posts to the API.
	Files Feed = iota
	// Frames come from a live camera that encodes each on its own, so its noise shows in each.
	Frames
	// Video is live and encodes only what changes, so a still scene repeats until the next keyframe.
	Video
	// Recording is a video file, which has no camera that could freeze.
	Recording
)

// Live reports whether a camera sends the pictures as it takes them.
func (f Feed) Live() bool { return f == Frames || f == Video }

// repeats is how a sound camera's pictures follow one another.
type repeats struct {
	// Longest is the most pictures in a row that were the same as the one before.
	Longest int `json:"longest"`
	// Still is the share of pictures in which nothing had moved since the one before.
	Still float64 `json:"still"`
}

func repeatsOf(pictures []*core.Survey) (r repeats) {
	run := 0
	for i := 1; i < len(pictures); i++ {
		if run++; pictures[i].Print != pictures[i-1].Print {
			run = 0
		}
		r.Longest = max(r.Longest, run)
	}
	r.Still = stillShare(pictures)
	return r
}

func stillShare(pictures []*core.Survey) (share float64) {
	for i := 1; i < len(pictures); i++ {
		if sameMoment(pictures[i], pictures[i-1]) {
			share += 1 / float64(len(pictures)-1)
		}
	}
	return share
}

// sameMoment is true if nothing has moved between two pictures.
func sameMoment(a, b *core.Survey) bool {
	for cell, level := range a.Levels {
		if max(level, b.Levels[cell])-min(level, b.Levels[cell]) >= leastLevel {
			return false
		}
	}
	return true
}

// A standstill counts the pictures that have been the same as the last.
type standstill struct {
	print   uint64
	part    string
	since   time.Time
	repeats int
	parts   int // other parts that were said to be in them
}

func (s *standstill) note(p *core.Survey, part string, at time.Time) {
	if p.Print != s.print {
		*s = standstill{print: p.Print, part: part, since: at}
		return
	}
	if s.repeats++; part != "" && part != s.part {
		s.part, s.parts = part, s.parts+1
	}
}

// frozen holds a standstill against what the camera did while it was sound.
func (b *Baseline) frozen(s standstill, feed Feed, at time.Time) (Sign, bool) {
	const (
		leastRepeats = 9
		leastParts   = 3
	)
	usual := b.Repeats.Longest
	if usual > b.Pictures/4 || s.repeats < 10*usual {
		return Sign{}, false
	}
	patience := map[Feed]time.Duration{Frames: 10 * time.Second, Video: 5 * time.Minute}[feed]
	if feed == Video && b.Repeats.Still > 0.25 { // it was seen standing still, and its pictures differed even so
		patience = 30 * time.Second
	}
	// A video that repeats while it is sound may do so for as long as the scene stands still.
	telling := feed != Recording && (feed != Video || usual == 0)
	if (s.parts < leastParts || !feed.Live()) && (!telling || s.repeats < leastRepeats || at.Sub(s.since) < patience && feed.Live()) {
		return Sign{}, false
	}
	return Sign{Cause: Frozen, Detail: fmt.Sprintf("%d pictures in a row are the same to the bit", s.repeats+1), Strength: float64(s.repeats) / leastParts, Blind: true}, true
}

// frozenByAll is nil unless there are references, and none of them explains the standstill.
func frozenByAll(references []*Reference, s standstill, feed Feed, at time.Time) (frozen *Sign) {
	for _, r := range references {
		sign, is := r.frozen(s, feed, at)
		if !is {
			return nil
		}
		frozen = &sign
	}
	return frozen
}
