package report

import (
	"fmt"
	"html/template"
	"time"

	"andon/agent/wire"
	"andon/decide/drift"
	"andon/internal/pagekit"
)

// FindingCard is what the page kit's template "finding" shows.
type FindingCard struct {
	wire.Finding
	// ThenPath and NowPath are the addresses of the evidence, or empty where that is not at hand.
	ThenPath string `json:"then_frame,omitempty"`
	NowPath  string `json:"now_frame,omitempty"`
}

// Consequence words the effect on scores and verdicts, or is empty.
func (c FindingCard) Consequence() string { return Consequence(c.Finding.Finding, true) }

// Consequence words the effect on scores and verdicts, or is empty. judged says that there were verdicts.
func Consequence(f drift.Finding, judged bool) string {
	switch e := f.Effect; {
	case f.Blind:
		return "No part is inspected, and none is passed, until the picture is back."
	case e == nil:
		return ""
	case !judged:
		return fmt.Sprintf("The median score went from %.3g to %.3g.", e.Then.MedianScore, e.Now.MedianScore)
	default:
		return fmt.Sprintf("The median score went from %.3g to %.3g, reviews from %s to %s, and rejects from %s to %s (over %s since it began).",
			e.Then.MedianScore, e.Now.MedianScore, pagekit.Percent(e.Then.ReviewRate), pagekit.Percent(e.Now.ReviewRate),
			pagekit.Percent(e.Then.RejectRate), pagekit.Percent(e.Now.RejectRate), pagekit.Plural(int64(e.Now.Inspections), "inspection"))
	}
}

// TrendChart is one statistic over time.
type TrendChart struct {
	Title string
	SVG   template.HTML
}

// TrendCharts draws a rule's trend: by the minute while that reaches back to its findings, else by the
// hour. Each shows the baseline as a dotted level, and the marks as dashed uprights.
func TrendCharts(t wire.Trend, marks []time.Time) (charts []TrendChart) {
	points := t.Minutes
	for _, mark := range marks {
		if len(t.Minutes) > 0 && mark.Before(t.Minutes[0].Time) && len(t.Hours) > 3 {
			points = t.Hours
		}
	}
	var brightness, sharpness *float64
	if len(t.Baselines) > 0 && !t.Baselines[0].Learning {
		brightness, sharpness = &t.Baselines[0].Stats.Brightness, &t.Baselines[0].Stats.Sharpness
	}
	draw := func(title string, usual *float64, value func(drift.Point) drift.Mean) {
		var readings []Reading
		for _, p := range points {
			if mean := value(p); mean.Of > 0 {
				readings = append(readings, Reading{Time: p.Time, Value: mean.Mean})
			}
		}
		if len(readings) > 0 {
			charts = append(charts, TrendChart{title, Timeline(title, readings, usual, marks)})
		}
	}
	draw("Brightness", brightness, func(p drift.Point) drift.Mean { return p.Brightness })
	draw("Sharpness", sharpness, func(p drift.Point) drift.Mean { return p.Sharpness })
	draw("Mean score", nil, func(p drift.Point) drift.Mean { return p.Score })
	draw("Flagged, %", nil, func(p drift.Point) drift.Mean {
		return drift.Mean{Mean: 100 * float64(p.Reviews+p.Rejects) / float64(max(p.Inspections, 1)), Of: p.Inspections}
	})
	return charts
}
