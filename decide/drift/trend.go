package drift

import (
	"slices"
	"time"

	"andon/internal/core"
)

// Trend is a rule's history in two resolutions, the oldest first.
type Trend struct {
	Minutes []Point `json:"minutes,omitempty"`
	Hours   []Point `json:"hours,omitempty"`
}

func (t *Trend) at(moment time.Time, change func(*Point)) {
	const mostMinutes, mostHours = 180, 14 * 24
	change(pointAt(&t.Minutes, moment.UTC().Truncate(time.Minute), mostMinutes))
	change(pointAt(&t.Hours, moment.UTC().Truncate(time.Hour), mostHours))
}

func pointAt(points *[]Point, start time.Time, most int) *Point {
	i, found := slices.BinarySearchFunc(*points, start, func(p Point, t time.Time) int { return p.Time.Compare(t) })
	if !found {
		if len(*points) >= most { // from the far end if the clock was set back
			gone := 0
			if i == 0 {
				gone = len(*points) - 1
			}
			*points, i = slices.Delete(*points, gone, gone+1), max(i-1, 0)
		}
		*points = slices.Insert(*points, i, Point{Time: start})
	}
	return &(*points)[i]
}

func (t *Trend) note(o Observation) {
	t.at(o.Time, func(p *Point) {
		p.Inspections++
		switch o.Verdict {
		case core.Review:
			p.Reviews++
		case core.Reject:
			p.Rejects++
		case core.Error:
			p.Errors++
		}
		if Measured(o.Survey) {
			p.Brightness.add(o.Survey.Brightness)
			p.Sharpness.add(o.Survey.Sharpness)
			p.Noise.add(o.Survey.Noise)
		}
		if o.Score != nil {
			p.Score.add(float64(*o.Score))
		}
	})
}

// Overridden counts a label that contradicts its verdict.
func (t *Trend) Overridden(now time.Time) { t.at(now, func(p *Point) { p.Overrides++ }) }

// Reversed takes back the latest override.
func (t *Trend) Reversed() {
	for _, points := range [][]Point{t.Minutes, t.Hours} {
		for i := range slices.Backward(points) {
			if points[i].Overrides > 0 {
				points[i].Overrides--
				break
			}
		}
	}
}

// Tally counts overrides.
type Tally struct {
	Inspections int `json:"inspections"`
	Overrides   int `json:"overrides"`
}

// Plus adds two tallies.
func (t Tally) Plus(other Tally) Tally {
	return Tally{t.Inspections + other.Inspections, t.Overrides + other.Overrides}
}

func (t Tally) percent() float64 {
	return 100 * float64(t.Overrides) / float64(max(t.Inspections, t.Overrides, 1))
}

// between counts the hours that start from one moment and before another.
func (t *Trend) between(from, until time.Time) (sum Tally) {
	for _, p := range t.Hours {
		if !p.Time.Before(from) && p.Time.Before(until) {
			sum = sum.Plus(Tally{p.Inspections, p.Overrides})
		}
	}
	return sum
}
