package report

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"andon/decide"
	"andon/decide/tune"
)

func both(t require.TestingT, rows tune.Rows, q tune.Question, subject Subject) (text, page string) {
	r, err := tune.Analyse(rows, q)
	require.NoError(t, err)
	var textOut, pageOut strings.Builder
	require.NoError(t, Text(&textOut, r))
	require.NoError(t, HTML(&pageOut, r, subject))
	return textOut.String(), pageOut.String()
}

func TestUsersTextStaysTextAndThePageNeedsNothingElse(t *testing.T) {
	const hostile = "</style></title><script>alert(1)</script><img src=x>\x1b[2J"
	rows, skus := tune.Rows{}, &tune.Column{Name: "sku"}
	for i := range 400 {
		rows.Score, rows.Defect, rows.ID = append(rows.Score, float64(i%100)), append(rows.Defect, i%100 > 80), append(rows.ID, hostile)
		skus.Add(hostile)
	}
	rows.Columns = []*tune.Column{skus}
	q := tune.Question{By: "sku", DefectRate: 0.05, Costs: tune.Costs{
		Currency: hostile, Escape: tune.Cost{{Name: hostile, Source: hostile, Amount: 50, Share: 1}}, FalseAlarm: tune.Flat(1),
	}}
	text, page := both(t, rows, q, Subject{Source: hostile, Rule: hostile, Model: hostile})
	assert.True(t, strings.HasPrefix(text, "Use this model as a gate.\n"), text)
	assert.NotContains(t, text, "\x1b")
	assert.NotContains(t, page, " (--", "the page speaks of flags")

	document, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	elements := map[string]int{}
	for node := range document.Descendants() {
		if node.Type == html.ElementNode {
			elements[node.Data]++
		}
		for _, attribute := range node.Attr {
			assert.NotContains(t, []string{"src", "href", "style"}, attribute.Key)
		}
	}
	assert.Equal(t, []int{0, 0, 1, 6}, []int{elements["script"], elements["img"], elements["style"], elements["figure"]})
	assert.NotRegexp(t, `url\(|@import`, page)
}

var garbled = regexp.MustCompile(`NaN|Inf\b|%!|<nil>|\bF1\b|\d[eE][-+]\d|[ (]-0\b[^.]`)

func TestEveryReportCanBeWorded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, scale := rapid.IntRange(2, 120).Draw(t, "rows"), rapid.SampledFrom([]float64{0, 1e-7, 0.05, 1, 1e6, -1}).Draw(t, "scale")
		rows := tune.Rows{Defect: rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "defect")}
		rows.Defect[0], rows.Defect[1] = true, false
		lead := rapid.IntRange(0, 12).Draw(t, "lead")
		for row, noise := range rapid.SliceOfN(rapid.IntRange(0, 9), n, n).Draw(t, "noise") {
			rows.Score = append(rows.Score, scale*float64(noise+map[bool]int{true: lead}[rows.Defect[row]]))
		}
		cost := func(name string) tune.Cost {
			return tune.Flat(rapid.SampledFrom([]float64{5, 0, 0.002, 60, 5e6}).Draw(t, name))
		}
		limit := func(name string) *float64 {
			return rapid.SampledFrom([]*float64{nil, nil, nil, new(0.3), new(0.0), new(1.0)}).Draw(t, name)
		}
		q := tune.Question{
			Costs:      tune.Costs{Escape: cost("escape"), FalseAlarm: cost("false alarm")},
			Limits:     tune.Limits{MaxAlarmRate: limit("alarms"), MaxReviewRate: limit("reviews"), MinPrecision: limit("precision"), MaxEscapeRate: limit("escapes")},
			DefectRate: rapid.SampledFrom([]float64{tune.AsSampled, 1e-5}).Draw(t, "rate"), TrustDirection: true, PartsPerHour: 600,
		}
		if rapid.Bool().Draw(t, "two") {
			q.Costs.Review = cost("review")
		}
		if rapid.Bool().Draw(t, "queue") {
			q.Costs.Queue = &tune.Queue{Reviewers: 2, Minutes: 1, WaitPerMinute: 1}
		}
		if rapid.Bool().Draw(t, "current") {
			q.Current = []decide.Line{{ReviewAt: 0.2, RejectAt: 5}}
		}
		text, page := both(t, rows, q, Subject{})
		require.Empty(t, garbled.FindString(text), text)
		require.False(t, strings.Contains(page, "NaN") || strings.Contains(page, "Inf") || strings.Contains(page, "%!"))
	})
}

func TestFiguresThatWouldMislead(t *testing.T) {
	var rows tune.Rows
	for i := range 400 {
		rows.Score, rows.Defect = append(rows.Score, float64(i%100)), append(rows.Defect, i%100 > 80)
	}
	q := tune.Question{
		DefectRate: tune.AsSampled, Costs: tune.Costs{Escape: tune.Flat(500), FalseAlarm: tune.Flat(10)},
		Current: []decide.Line{{ReviewAt: 50, RejectAt: 50}},
	}
	text, _ := both(t, rows, q, Subject{})
	assert.Regexp(t, `Caught: defects stopped +76 +190 `, text)
	assert.NotContains(t, text, "0 defects in a million")
	assert.Contains(t, text, "not tuned on, changing to the new thresholds is worth")

	q.DefectRate = 0.01
	text, page := both(t, rows, q, Subject{})
	assert.Regexp(t, `Caught: defects stopped +10 +0\n`, text)
	assert.NotContains(t, page, "In the data", "reweighted rows are no counts")

	q.Costs.Escape, q.Limits.MaxEscapeRate = tune.Flat(0), new(0.001)
	text, _ = both(t, rows, q, Subject{})
	assert.Regexp(t, `No inspection +0 +lowest on paper; breaks your limit on escapes\n`, text)
	assert.Regexp(t, `(?i)no inspection.* No inspection would break your limit on escapes`, text, "in one paragraph")
}

func TestRounding(t *testing.T) {
	assert.Equal(t, []string{"99.55 %", "100 %", "6.6 %", "0.0012 %", "99.998 %"}, []string{percent(0.9955), percent(1), percent(0.0664), percent(0.000012), percent(0.99998)})
	assert.Equal(t, []string{"38,341", "8.80", "40", "0.004", "0"}, []string{amount(38340.78), amount(8.8), amount(40), amount(0.004), amount(-1e-13)})
}
