// Package report puts a tune.Report into words, for a terminal and as a page. It does no
// arithmetic beyond changing units, and its readers need not know what recall is.
package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"andon/decide"
	"andon/decide/tune"
	"andon/decide/tune/interval"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// Subject says what a report is about. Any field may be empty.
type Subject struct {
	Source string // a file's name, or a period
	Rule   string
	Model  core.ModelHash
}

// teller words one report. Both forms use the same sentences and tables.
type teller struct{ *tune.Report }

// grid is a table. Its first column is words, and so is any column whose index is in prose.
type grid struct {
	Head  []string
	Rows  [][]string
	prose int // from this column on; 0 for none
}

func (g *grid) add(cells ...string) { g.Rows = append(g.Rows, cells) }

// Numeric tells the page's template which columns to align right.
func (g grid) Numeric(column int) bool { return column > 0 && (g.prose == 0 || column < g.prose) }

func amount(x float64) string {
	if size := math.Abs(x); size >= 0.1 && size < 99.995 && math.Abs(x-math.Round(x)) >= 0.005 {
		return strconv.FormatFloat(x, 'f', 2, 64)
	}
	return pagekit.Figure(x)
}

func (t teller) money(x float64) string {
	return strings.TrimSpace(amount(x) + " " + t.Question.Costs.Currency)
}

func percent(share float64) string { return pagekit.Points(share) + " %" }

// exactPercent is for figures that the reader gave, or that should add up.
func exactPercent(share float64) string {
	if share > 0.999 {
		return percent(share)
	}
	return pagekit.Digits(100*share, 3) + " %"
}

func percentRange(e interval.Estimate) string {
	return pagekit.Points(e.Low) + " to " + percent(e.High)
}

func percentWithRange(e *interval.Estimate) string {
	if e == nil {
		return "none"
	}
	return fmt.Sprintf("%s (%s to %s)", percent(e.Value), pagekit.Points(e.Low), pagekit.Points(e.High))
}

func (t teller) moneyRange(e interval.Estimate) string {
	return amount(e.Low) + " to " + t.money(e.High)
}

func thresholds(t *decide.Thresholds) string {
	switch {
	case t == nil:
		return "several"
	case t.ReviewAt == t.RejectAt:
		return "reject from " + pagekit.Threshold(t.RejectAt)
	case t.RejectAt >= decide.Never:
		return "review from " + pagekit.Threshold(t.ReviewAt)
	default:
		return fmt.Sprintf("review from %s, reject from %s", pagekit.Threshold(t.ReviewAt), pagekit.Threshold(t.RejectAt))
	}
}

var (
	optionNames = map[tune.Option]string{tune.NoInspection: "no inspection", tune.InspectAll: "inspecting everything", tune.UsePolicy: "the model"}
	costNames   = map[tune.CostName]string{
		tune.EscapeCost: "an escape", tune.FalseAlarmCost: "a false alarm", tune.CatchCost: "a catch",
		tune.ReviewCost: "a review", tune.InspectionCost: "an inspection",
	}
	limitNames = map[tune.Limit]string{
		tune.MaxAlarmRate: "the limit on alarms", tune.MaxReviewRate: "the limit on reviews", tune.MaxEscapeRate: "the limit on escapes",
		tune.MinPrecision: "the minimum share of real alarms", tune.QueueLoad: "the reviewers' capacity",
	}
)

func limitList(limits []tune.Limit) string {
	names := make([]string, len(limits))
	for i, limit := range limits {
		names[i] = limitNames[limit]
	}
	return strings.Join(names, " and ")
}

// capital is for our own words, which start in ASCII.
func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// sentences drops those that are empty.
func sentences(all ...string) (kept []string) {
	for _, sentence := range all {
		if sentence != "" {
			kept = append(kept, sentence)
		}
	}
	return kept
}
