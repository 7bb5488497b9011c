package report

import (
	"html/template"
	"math"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// Reading is one value of a timeline.
type Reading struct {
	Time  time.Time
	Value float64
}

// Timeline draws at least one reading, the oldest first, as an SVG element with no inline style.
// usual, if given, is a dotted level, and each mark a dashed upright. The title must not be a user's text.
func Timeline(title string, readings []Reading, usual *float64, marks []time.Time) template.HTML {
	c := newCanvas("", title)
	at := func(t time.Time) float64 { return float64(t.Unix()) }
	var points plotter.XYs
	low, high := 0.0, 0.0
	for _, r := range readings {
		points, low, high = append(points, xy{X: at(r.Time), Y: r.Value}), min(low, r.Value), max(high, r.Value)
	}
	if usual != nil {
		high = max(high, *usual)
	}
	if high *= 1.15; high <= low {
		high = low + 1
	}
	left, right := points[0].X-30, points[len(points)-1].X+90
	if usual != nil {
		c.line(allPen, "", xy{X: left, Y: *usual}, xy{X: right, Y: *usual})
	}
	for _, mark := range marks {
		if x := at(mark); x >= left && x <= right {
			c.line(nonePen, "", xy{X: x, Y: low}, xy{X: x, Y: high})
		}
	}
	if c.line(modelPen, "", points...); len(points) < 30 {
		c.dots(modelPen, "", points...)
	}
	c.X.Min, c.X.Max, c.Y.Min, c.Y.Max, c.X.Tick.Marker = left, right, low, high, plot.TickerFunc(clockTicks)
	return c.finish(narrow, 130, "").SVG
}

// clockTicks are up to five round times, by this machine's clock.
func clockTicks(low, high float64) (marks []plot.Tick) {
	const minute, hour, day = 60, 3600, 86400
	step, layout := math.Ceil((high-low)/4/day)*day, "2 Jan"
	for _, round := range []float64{12 * hour, 6 * hour, 2 * hour, hour, 30 * minute, 10 * minute, 5 * minute, 2 * minute, minute} {
		if (high-low)/round < 5 {
			step, layout = round, "15:04"
		}
	}
	_, zone := time.Unix(int64(low), 0).Zone()
	for x := math.Ceil((low+float64(zone))/step)*step - float64(zone); x <= high; x += step {
		marks = append(marks, plot.Tick{Value: x, Label: time.Unix(int64(x), 0).Format(layout)})
	}
	return marks
}
