package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strings"
	"sync"

	"andon/decide"
	"andon/decide/tune"
	"andon/internal/pagekit"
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
	page, err := render("page", r, subject)
	if err == nil {
		_, err = io.WriteString(w, string(page))
	}
	return err
}

// Article is the report as an element, for a page that serves Style. It has no script and no inline style.
func Article(r *tune.Report, subject Subject) (template.HTML, error) {
	return render("article", r, subject)
}

func render(name string, r *tune.Report, subject Subject) (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, newPage(r, subject))
	// A number and its per cent sign stay on one line.
	return template.HTML(strings.ReplaceAll(out.String(), " %", "\u00a0%")), err
}

var flagHint = regexp.MustCompile(` \(--[a-z-]+\)`)

// withoutFlags is for the page's readers, who have no command line.
func withoutFlags(lines []string) []string {
	for i, line := range lines {
		lines[i] = flagHint.ReplaceAllString(line, "")
	}
	return lines
}

// page is all that the template shows.
type page struct {
	Subject
	Style           template.CSS
	Gate, HasPolicy bool

	Verdict  string
	Summary  []string
	Steps    []string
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
		Verdict: summary[0], Summary: withoutFlags(summary[1:]), Steps: t.steps(), Options: t.options(), Basis: t.basis(),
		Limits: t.limits(), Costs: sentences(t.crossover()), Segments: t.segments(),
		AveragePrecision: fmt.Sprintf("Over all thresholds, %s of the alarms are real (average precision); by chance, %s would be.", percent(r.AveragePrecision), percent(r.DefectRate)),
		Tolerance:        percent(tune.Tolerance), Slope: sentences(t.slope()),
		Change: t.beforeAndAfter(), Groups: t.groups(), Sensitivity: t.sensitivity(),
		Triage: t.triageGrid(), Calibration: t.calibration(), Assumptions: t.assumptions(),
		CostChart: t.costChart(), ScoresChart: t.scoresChart(), PrecisionChart: t.precisionChart(),
		TriageChart: t.triageChart(), CalibrationChart: t.calibrationChart(), SensitivityChart: t.sensitivityChart(),
		Quality: withoutFlags(sentences(t.misses())),
	}
	for _, finding := range r.Findings {
		if finding.Kind == tune.ReadAs {
			p.Notes = append(p.Notes, finding.Message)
		} else {
			p.Cautions = append(p.Cautions, finding.Message)
		}
	}
	if r.Policy != nil {
		p.Lanes, p.Outcomes, p.Quality, p.Certainty = t.lanes(), t.outcomes(), withoutFlags(t.quality()), sentences(t.certainty())
	}
	return p
}

func (t teller) lanes() []lane {
	p := t.Policy
	lanes := []lane{{"pass", "Pass", exactPercent(1 - p.AlarmRate.Value), "score below " + pagekit.Threshold(p.ReviewAt)}}
	if p.Reviewed > 0 {
		scores := "score " + pagekit.Threshold(p.ReviewAt) + " or more"
		if p.RejectAt < decide.Never {
			scores = "score from " + pagekit.Threshold(p.ReviewAt) + " to " + pagekit.Threshold(p.RejectAt)
		}
		lanes = append(lanes, lane{"review", "Review", exactPercent(p.ReviewRate), scores})
	}
	if p.Rejected > 0 {
		lanes = append(lanes, lane{"reject", "Reject", exactPercent(p.Rejected / t.Parts), "score " + pagekit.Threshold(p.RejectAt) + " or more"})
	}
	for i := range lanes {
		if len(p.When) > 0 {
			lanes[i].Scores = "thresholds by " + t.Question.By + ": see below"
		}
	}
	return lanes
}
