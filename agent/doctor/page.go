package doctor

import (
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/http"
	"time"

	"andon/agent/wire"
	"andon/internal/pagekit"
	"andon/internal/report"
)

//go:embed page.html
var files embed.FS

// WriteHTML writes one page that needs no other file and runs no script.
func (r *Report) WriteHTML(w io.Writer, withPictures bool) error {
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"when": pagekit.When, "figure": pagekit.Figure,
		"style":  func() template.CSS { return template.CSS(pagekit.NewAssets(files)["kit.css"]) },
		"trends": func() []wire.Trend { return r.trends },
		"charts": func(t wire.Trend) []report.TrendChart {
			var marks []time.Time
			for _, f := range r.Findings {
				if f.Rule == t.Rule {
					marks = append(marks, f.Since)
				}
			}
			return report.TrendCharts(t, marks)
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
