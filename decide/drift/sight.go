package drift

import (
	"bytes"
	"math"
	"slices"

	"andon/internal/core"
)

const (
	flat       = 4.0  // a relief that noise and a lens's own shading can make
	lostRelief = 0.2  // of the baseline's least
	pitchBlack = 24.0 // video's black is 16
)

// sight is how much a camera is used to seeing.
type sight struct {
	// Relief is that of the baseline's dullest pictures.
	Relief float64 `json:"relief"`
	// Hidden marks the cells in and beside what was always pure black: masks, and a polygon's outside.
	// OpenRelief leaves them out, since a mask's edge shows through any fog.
	Hidden     []byte  `json:"hidden,omitempty"`
	OpenRelief float64 `json:"open_relief"`
}

func (s *sight) hides(cell int) bool { return s.Hidden != nil && s.Hidden[cell] != 0 }

func sightOf(pictures []*core.Survey, mean grid) (s sight) {
	if slices.Contains(mean, 0) {
		s.Hidden = make([]byte, cells)
		for cell, level := range mean {
			for _, next := range neighbours(cell) {
				for _, near := range neighbours(next) {
					if level == 0 {
						s.Hidden[next], s.Hidden[near] = 1, 1
					}
				}
			}
		}
		if bytes.Count(s.Hidden, []byte{0}) < cells/8 { // a dark field rather than a mask
			s.Hidden = nil
		}
	}
	s.Relief = quantile(0.02, each(pictures, func(p *core.Survey) float64 { return (&sight{}).relief(p) }))
	s.OpenRelief = quantile(0.02, each(pictures, s.relief))
	return s
}

// relief is the step between blocks of four cells that only a twentieth of the steps exceed. Blocks
// average noise away, and a clock that the camera prints on the picture is less than that twentieth.
func (s *sight) relief(p *core.Survey) float64 {
	var histogram [256]int
	steps := 0
	s.eachStep(func(from, to int) {
		step := block(p.Levels, from) - block(p.Levels, to)
		histogram[int(math.Abs(step))]++
		steps++
	})
	for step, seen := 0, 0; ; step++ {
		if seen += histogram[step]; 20*seen >= 19*steps {
			return float64(step)
		}
	}
}

func block[T byte | float64](levels []T, corner int) float64 {
	return (float64(levels[corner]) + float64(levels[corner+1]) + float64(levels[corner+side]) + float64(levels[corner+side+1])) / 4
}

// eachStep visits the pairs of blocks that touch, by their top left cells.
func (s *sight) eachStep(visit func(from, to int)) {
	for y := 0; y < side; y += 2 {
		for x := 0; x < side; x += 2 {
			from := y*side + x
			if x+2 < side && !s.hides(from) && !s.hides(from+3) {
				visit(from, from+2)
			}
			if y+2 < side && !s.hides(from) && !s.hides(from+3*side) {
				visit(from, from+2*side)
			}
		}
	}
}

// blind is true of a picture that shows nothing, from a camera that always showed something. One
// in which the usual scene can still be made out, however faintly, is not blind, and nor is the
// usual background with nothing on it. scene says that the rule also looks when no part is due.
func (b *Baseline) blind(p *core.Survey, scene bool) bool {
	lost := func(s *sight, usual float64) bool {
		return usual > flat && s.relief(p) <= min(flat, lostRelief*usual)
	}
	if !lost(&sight{}, b.Sight.Relief) && (b.Sight.Hidden == nil || !lost(&b.Sight, b.Sight.OpenRelief)) {
		return false
	}
	if clipped := p.Brightness < black || p.Brightness > white; b.background(p) && (scene || !clipped) {
		return false
	}
	var l likeness
	b.Sight.eachStep(func(from, to int) {
		const magnified = 10 // so that a pattern of a level or two does not pass for flat
		l.add(block(b.Levels, from)-block(b.Levels, to), magnified*(block(p.Levels, from)-block(p.Levels, to)))
	})
	return l.misfit() > 0.5
}

// background is true of a blank picture with the grain and the colour of an eighth of the usual one.
func (b *Baseline) background(p *core.Survey) bool {
	for c := range colours {
		tone, near := float64(p.Tones[c*core.SurveyTones+core.SurveyTones/2]), 0
		for _, usual := range b.Tones[c*core.SurveyTones:][:core.SurveyTones] {
			if math.Abs(usual-tone) <= max(3, tone/8) {
				near++
			}
		}
		if near < core.SurveyTones/8 {
			return false
		}
	}
	return p.Noise+0.2 >= b.Stats.Noise/3
}

// pitchDark needs no baseline.
func pitchDark(p *core.Survey) bool {
	return p.Brightness < pitchBlack && p.Contrast < flat && (&sight{}).relief(p) <= 1
}

// blindSign blames what a picture that shows nothing looks like.
func blindSign(brightness float64) Sign {
	sign := Sign{Cause: Obstructed, Detail: "the picture is blank", Strength: 1 / leastCover, Blind: true}
	if brightness < pitchBlack {
		sign.Cause, sign.Detail = TooDark, "the picture is black"
	} else if brightness > 255-pitchBlack {
		sign.Cause, sign.Detail = TooBright, "the picture is white"
	}
	return sign
}
