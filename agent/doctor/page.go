package doctor

import (
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/http"
	"time"

	"andon/agent/wire"
	"andon/decide/drift"
	"andon/internal/pagekit"
	"andon/internal/report"
)

//go:embed page.html
var files embed.FS

// Chart is one statistic over time.
type Chart struct {
	Title string
	SVG   template.HTML
}

// Charts draws a rule's trend: by the minute while that reaches back to its findings, else by the
// hour. Each shows the baseline as a dotted level, and the marks as dashed uprights.
func Charts(t wire.Trend, marks []time.Time) (charts []Chart) {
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
		var readings []report.Reading
		for _, p := range points {
			if mean := value(p); mean.Of > 0 {
				readings = append(readings, report.Reading{Time: p.Time, Value: mean.Mean})
			}
		}
		if len(readings) > 0 {
			charts = append(charts, Chart{title, report.Timeline(title, readings, usual, marks)})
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

// WriteHTML writes one page that needs no other file and runs no script.
func (r *Report) WriteHTML(w io.Writer, withPictures bool) error {
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"when": pagekit.When, "figure": pagekit.Figure,
		"style":  func() template.CSS { return template.CSS(pagekit.NewAssets(files)["kit.css"]) },
		"trends": func() []wire.Trend { return r.trends },
		"charts": func(t wire.Trend) []Chart {
			var marks []time.Time
			for _, f := range r.Findings {
				if f.Rule == t.Rule {
					marks = append(marks, f.Since)
				}
			}
			return Charts(t, marks)
		},
		"withPictures": func() bool { return withPictures },
		"picture": func(id string) template.URL {
			picture := r.Pictures[id]
			if len(picture) == 0 {
				return ""
			}
			return template.URL("data:" + http.DetectContentType(picture) + ";base64," + base64.StdEncoding.EncodeToString(picture))
		},
	}).ParseFS(files, "page.html")
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
