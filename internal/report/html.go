package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"andon/decide"
	"andon/decide/tune"
)

// Style is the style sheet that Article needs. All its rules are confined to the article.
//
//go:embed report.css
var Style string

//go:embed report.html
var pageSource string

// The templates are parsed on first use, so that other commands start no slower for them.
var templates = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageSource)) })

// HTML writes one printable page that needs no other file and runs no script.
func HTML(w io.Writer, r *tune.Report, subject Subject) error {
	return templates().ExecuteTemplate(w, "page", newPage(r, subject))
}

// Article is the report as an element, for a page that serves Style. It has no script and no inline style.
func Article(r *tune.Report, subject Subject) (template.HTML, error) {
	var article strings.Builder
	err := templates().ExecuteTemplate(&article, "article", newPage(r, subject))
	return template.HTML(article.String()), err
}

// page is all that the template shows.
type page struct {
	Subject
	Style           template.CSS
	Gate, HasPolicy bool

	Verdict  string
	Summary  []string
	Lanes    []lane
	Options  []option
	Basis    string
	Cautions []string // findings that bear on the advice
	Notes    []string // how the rows were read

	Quality, Certainty, Limits, Costs, Slope []string
	Segments, AveragePrecision, Tolerance    string

	Outcomes, Change, Groups, Sensitivity, Triage, Calibration, Assumptions grid

	CostChart, ScoresChart, PrecisionChart, TriageChart, CalibrationChart, SensitivityChart figure
}

// lane is what happens to the parts with one verdict.
type lane struct{ Class, Title, Share, Scores string }

func newPage(r *tune.Report, subject Subject) page {
	t, summary := teller{r}, Summary(r)
	p := page{
		Subject: subject, Style: template.CSS(Style), Gate: r.Gate, HasPolicy: r.Policy != nil,
		Verdict: summary[0], Summary: summary[1:], Options: t.options(), Basis: t.basis(),
		Limits: t.limits(), Costs: sentences(t.swings(), t.crossover()), Segments: t.segments(),
		AveragePrecision: fmt.Sprintf("Over all thresholds, %s of the alarms are real (average precision); by chance, %s would be.", percent(r.AveragePrecision), percent(r.DefectRate)),
		Tolerance:        percent(tune.Tolerance), Slope: sentences(t.slope()),
		Change: t.beforeAndAfter(), Groups: t.groups(), Sensitivity: t.sensitivity(),
		Triage: t.triageGrid(), Calibration: t.calibration(), Assumptions: t.assumptions(),
		CostChart: t.costChart(), ScoresChart: t.scoresChart(), PrecisionChart: t.precisionChart(),
		TriageChart: t.triageChart(), CalibrationChart: t.calibrationChart(), SensitivityChart: t.sensitivityChart(),
		Quality: sentences(t.misses()),
	}
	for _, finding := range r.Findings {
		if finding.Kind == tune.ReadAs {
			p.Notes = append(p.Notes, finding.Message)
		} else {
			p.Cautions = append(p.Cautions, finding.Message)
		}
	}
	if r.Policy != nil {
		p.Lanes, p.Outcomes, p.Quality, p.Certainty = t.lanes(), t.outcomes(), t.quality(), sentences(t.certainty())
	}
	return p
}

func (t teller) lanes() []lane {
	p := t.Policy
	lanes := []lane{{"pass", "Pass", percent(1 - p.AlarmRate.Value), "score below " + score(p.ReviewAt)}}
	if p.Reviewed > 0 {
		scores := "score " + score(p.ReviewAt) + " or more"
		if p.RejectAt < decide.Never {
			scores = "score from " + score(p.ReviewAt) + " to " + score(p.RejectAt)
		}
		lanes = append(lanes, lane{"review", "Review", percent(p.ReviewRate), scores})
	}
	if p.Rejected > 0 {
		lanes = append(lanes, lane{"reject", "Reject", percent(p.Rejected / t.Parts), "score " + score(p.RejectAt) + " or more"})
	}
	for i := range lanes {
		if len(p.When) > 0 {
			lanes[i].Scores = "thresholds by " + t.Question.By + ": see below"
		}
	}
	return lanes
}
