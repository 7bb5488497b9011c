package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"andon/decide/tune"
	"andon/internal/pagekit"
)

// maxTextRows keeps the terminal's report short. The page and the JSON hold the rest.
const maxTextRows = 12

// Text writes the report for a terminal. It leaves the wrapping of lines to the terminal.
func Text(w io.Writer, r *tune.Report) error {
	t, out := teller{r}, &terminal{}
	out.lines("", "", Summary(r))

	costs := grid{}
	for _, o := range t.options() {
		costs.add(o.Name, o.Cost, o.Note)
	}
	costs.prose = 2
	out.grid("Cost per 1,000 parts", costs)
	if r.Policy != nil {
		title := "Thresholds"
		if !r.Gate {
			title = "The best thresholds, which are not advised"
		}
		if len(r.Policy.When) > 0 {
			title += " (the common ones; others follow)"
		}
		out.grid(fmt.Sprintf("%s: review_at %s, reject_at %s", title, pagekit.Threshold(r.Policy.ReviewAt), pagekit.Threshold(r.Policy.RejectAt)), t.outcomes())
		out.lines("", "  ", t.quality())
		out.grid("What would change", t.beforeAndAfter())
		out.grid("By kind of part", t.groups())
		out.lines("", "  ", sentences(t.segments()))
		out.lines("How sure this is", "- ", sentences(t.certainty(), t.standing(), t.swings(), t.slope(), t.crossover()))
	} else {
		out.lines("How sure this is", "- ", sentences(t.standing(), t.swings(), t.misses()))
	}
	out.lines("Limits", "- ", t.limits())

	var triage, calibration []string
	for _, b := range r.Triage {
		triage = append(triage, pagekit.Points(b.Budget)+" % finds "+percent(b.Found))
	}
	for _, b := range r.Calibration {
		calibration = append(calibration, pagekit.Digits(b.From, 3)+": "+percent(b.DefectRate.Value))
	}
	out.lines("The scores", "- ", []string{
		"Triage, looking at the highest first: " + strings.Join(triage, ", ") + ".",
		"Defects among the scores from " + strings.Join(calibration, ", ") + ".",
		fmt.Sprintf("Average precision is %s; chance gives %s.", pagekit.Digits(r.AveragePrecision, 3), pagekit.Digits(r.DefectRate, 3)),
	})
	if slices.ContainsFunc(tune.CostNames, func(name tune.CostName) bool {
		return slices.ContainsFunc(*r.Question.Costs.Named(name), func(term tune.Term) bool { return term.Name+term.Source != "" })
	}) {
		out.table("What this rests on", t.assumptions())
	}
	data := []string{t.basis()}
	for _, finding := range r.Findings {
		data = append(data, finding.Message)
	}
	out.lines("The data", "- ", data)
	_, err := io.WriteString(w, strings.TrimPrefix(out.String(), "\n"))
	return err
}

type terminal struct{ strings.Builder }

// printable keeps users' text from moving the cursor or breaking a table.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

func (t *terminal) lines(title, prefix string, lines []string) {
	if len(lines) == 0 {
		return
	}
	if t.WriteString("\n"); title != "" {
		t.WriteString(title + "\n")
	}
	for _, line := range lines {
		t.WriteString(prefix + printable(line) + "\n")
	}
}

// grid is table, cut short.
func (t *terminal) grid(title string, g grid) {
	more := len(g.Rows) - maxTextRows
	if more > 0 {
		g.Rows = g.Rows[:maxTextRows]
	}
	if t.table(title, g); more > 0 {
		fmt.Fprintf(t, "  and %d more, in --html and --json\n", more)
	}
}

func (t *terminal) table(title string, g grid) {
	if len(g.Rows) == 0 {
		return
	}
	rows := g.Rows
	if g.Head != nil {
		rows = slices.Concat([][]string{g.Head}, rows)
	}
	// tabwriter aligns all columns alike, so numbers are padded to the right beforehand.
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			if g.Numeric(i) {
				widths[i] = max(widths[i], len([]rune(cell)))
			}
		}
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			fmt.Fprintf(columns, "%*s\t", widths[i], printable(cell))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a strings.Builder does not fail
	var lines []string
	for line := range strings.Lines(aligned.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	t.lines(title, "  ", lines)
}
