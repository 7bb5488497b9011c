package drift

import (
	"fmt"
	"slices"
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
	last    time.Time
	repeats int
	parts   int // other parts that were said to be in them
}

func (s *standstill) note(p *core.Survey, part string, at time.Time) {
	if p.Print != s.print {
		*s = standstill{print: p.Print, part: part, since: at, last: at}
		return
	}
	s.last = at
	if s.repeats++; part != "" && part != s.part {
		s.part, s.parts = part, s.parts+1
	}
}

// leastParts is how many more parts one picture must be said to show, where the camera's past does not tell.
const leastParts = 3

// judge is nil if any of the references explains the standstill.
func (s standstill) judge(references []*Reference, feed Feed, ofScene bool, at time.Time) *Sign {
	if len(references) == 0 && (!feed.Live() || s.parts < leastParts) ||
		slices.ContainsFunc(references, func(r *Reference) bool { return !r.frozen(s, feed, ofScene, at) }) {
		return nil
	}
	return &Sign{Cause: Frozen, Detail: fmt.Sprintf("%d pictures in a row are the same to the bit", s.repeats+1), Strength: max(1, float64(s.repeats)/leastParts), Blind: true}
}

// frozen holds a standstill against what the camera did while it was sound.
func (r *Reference) frozen(s standstill, feed Feed, ofScene bool, at time.Time) bool {
	const leastRepeats = 9
	usual := r.Repeats.Longest
	mostlyRepeated := usual > r.Pictures/4
	// A new part changes the picture. Only a person can say that it does not, as on a test bench.
	if feed.Live() && (s.parts >= leastParts && (!mostlyRepeated || r.By == "") || s.parts > 0 && usual == 0 && !ofScene) {
		return true
	}
	// A video that repeats while it is sound may do so for as long as the scene stands still.
	if mostlyRepeated || s.repeats < max(leastRepeats, 10*usual) || feed == Recording || feed == Video && usual > 0 {
		return false
	}
	patience := map[Feed]time.Duration{Frames: 10 * time.Second, Video: 5 * time.Minute}[feed]
	if feed == Video && r.Repeats.Still > 0.25 { // it was seen standing still, and its pictures differed even so
		patience = 30 * time.Second
	}
	return !feed.Live() || at.Sub(s.since) >= patience
}
