package scores

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide/tune"
	"andon/decide/tune/audit"
	"andon/internal/core"
)

var modelA, modelB = core.ModelHash("sha256:" + strings.Repeat("a", 64)), core.ModelHash("sha256:" + strings.Repeat("b", 64))

func TestTablesOfManyKindsGiveTheSameRows(t *testing.T) {
	for content, options := range map[string]Options{
		"file,score,class,label,model\na,0.25,dent,good,\nb,0.75,dent,defect,\n":               {},
		"Line 3\nResult;Anomaly Score\nOK;0,25\nNG;0,75\n":                                     {},
		"Score (%)\tLabel\n25\tok\n75\tn.o.k.\n":                                               {},
		"Score (%),Label\n25%,Pass\n75 %,FAIL\n":                                               {},
		"score,label,Weight (g)\n0.25,ok,heavy\n0.75,ng,light\n":                               {},
		"y_true,y_score\n0.0,0.25\n1.0,0.75\n":                                                 {},
		`{"score":0.25,"is_defect":false}{"score":0.75,"is_defect":true}`:                      {},
		"score,label\n0.25,-1\n0.75,1\n":                                                       {DefectLabels: []string{"1"}},
		"score,label\n0.25,1\n0.75,0\n":                                                        {DefectLabels: []string{"0"}},
		"score,label\n0.25,none\n0.75,crack\n":                                                 {GoodLabels: []string{"none"}},
		"score,label\n-0.25,good\n-0.75,bad\n":                                                 {HigherIsGood: true},
		"Wert,Befund,weight\n0.25,iO,kg\n0.75,niO,kg\n":                                        {Columns: Columns{Score: "wert", Label: "Befund", Weight: NoColumn}},
		"score,label,cam\n0.25,ok,1\n0.75,ng,1\n0.1,ng,2\n":                                    {Only: map[string]string{"cam": "1"}},
		fmt.Sprintf("score,label,model\n0.1,ng,%s\n0.25,ok,%s\n0.75,ng,%[2]s", modelB, modelA): {Model: modelA},
	} {
		s, err := Read(strings.NewReader(content), options)
		require.NoError(t, err, content)
		assert.Equal(t, []float64{0.25, 0.75}, s.Score, content)
		assert.Equal(t, []bool{false, true}, s.Defect, content)
	}
}

func TestWhatIsAmbiguousNamesItsFlag(t *testing.T) {
	for content, want := range map[string]string{
		"score,label\n0.2,-1\n0.7,1\n":                                         "--defect-label",
		"score,label\n0.2,true\n0.7,false\n":                                   "--defect-label",
		"score,label\n0.2,good\n0.7,defcet\n":                                  `"defcet"`,
		"value,label\n0.2,good\n":                                              `--score-column. The columns are "value", "label"`,
		"score,verdict\n0.2,pass\n":                                            "--label-column",
		"score,result,status\n0.2,ok,ng\n":                                     "--label-column",
		"score\tlabel\n1,234\tgood\n":                                          "--decimal",
		"score,label,date\n0.2,good,01/02/2026\n":                              "--date-order",
		"score,label,time\n0.2,good,soon\n":                                    "--time-column none",
		"score,label,weight\n0.2,good,\n":                                      "--weight-column none",
		"score,label,rule\n0.2,good,a\n0.7,defect,b\n":                         "--rule",
		"score,label\n0.2,good\nhigh,defect\n":                                 `line 3: column "score": "high" is not a number`,
		"score,label\n0.2,\n":                                                  "they have no label",
		fmt.Sprintf("score,label,model\n0.2,ok,%s\n0.7,ng,%s", modelA, modelB): "--model",
	} {
		_, err := Read(strings.NewReader(content), Options{})
		assert.ErrorContains(t, err, want, content)
		assert.ErrorIs(t, err, core.ErrInvalid)
	}
}

func TestNoRowIsDroppedInSilence(t *testing.T) {
	s, err := Read(strings.NewReader("score,label,weight,shift\n0.2,good,2,day\n,good,1,day\nNaN,bad,1,day\nscore,label,weight,shift\n0.7,?,1,night\n0.3,good,0,day\n"), Options{})
	require.NoError(t, err)
	assert.Equal(t, []float64{2}, s.Weight)
	for i, want := range []string{"2 of the rows, from line 3 on, because they have no score", "repeat the header", "line 6 on, because they have no label", "weight is 0"} {
		assert.Contains(t, s.Findings[i].Message, want)
	}
	assert.Equal(t, []string{"day", "night"}, s.Columns[0].Values, "the checks must see the shift without labels")
}

func TestDateAndTimeInTwoColumns(t *testing.T) {
	s, err := Read(strings.NewReader("Date;Time;Score;Label\n04.03.2026;18:30;0,2;OK\n"), Options{})
	require.NoError(t, err)
	assert.Equal(t, []int64{time.Date(2026, 3, 4, 18, 30, 0, 0, time.UTC).UnixMilli()}, s.Time)
}

func TestAStationsRecords(t *testing.T) {
	inspection := func(id string, score core.Score, verdict core.Verdict, reason core.SampleReason, probability float64) string {
		record := wire.Inspection{
			ID: id, Kind: wire.InspectionKind, Time: time.Unix(1e9, 0), Camera: "cam", Rule: "crack", Model: modelA,
			Verdict: verdict, Context: core.Context{core.Lot: "L1", "tool": "T"}, Sample: core.Sample{Reason: reason, Probability: probability},
		}
		if verdict != core.Error {
			record.Score = &score
		}
		return string(wire.Encode(record))
	}
	label := func(of string, second int64, label core.Label) string {
		return string(wire.Encode(wire.Label{
			ID: fmt.Sprint(of, second), Kind: wire.LabelKind, Time: time.Unix(1e9+second, 0), Inspection: of, Label: label,
		}))
	}
	doubted := inspection("doubted", 0.6, core.Review, core.ForReview, 1)
	lines := []string{
		label("doubted", 9, core.Defect), doubted, label("doubted", 2, core.Good),
		`{"records":[` + doubted + "," + inspection("audited", 0.1, core.Pass, core.ForAudit, 0.1) + "]}",
		inspection("waiting", 0.2, core.Pass, core.ForAudit, 0.1),
		inspection("returned", 0.3, core.Pass, core.NotSampled, 0.1), label("returned", 3, core.Defect),
		inspection("dark", 0, core.Error, core.NotSampled, 0), label("gone", 4, core.Good), `{"id":"x","kind":"inspektion"}`,
	}
	_, err := Read(strings.NewReader(strings.Join(lines, "\n")), Options{})
	require.ErrorIs(t, err, audit.ErrUnknown)

	s, err := Read(strings.NewReader(strings.Join(append(lines, label("audited", 5, core.Good)), "\n")), Options{Keys: []string{"tool"}})
	require.NoError(t, err)
	assert.Equal(t, []float64{0.6, 0.1}, s.Score)
	assert.Equal(t, []bool{true, false}, s.Defect, "the latest label counts")
	assert.InDeltaSlice(t, []float64{1, 20}, s.Weight, 1e-9)
	assert.Equal(t, []any{"crack", modelA, "lot", "tool"}, []any{s.Rule, s.Model, s.Columns[1].Name, s.Columns[2].Name})
	for _, want := range []string{"repeats: 1", "1 of the labels, because they were volunteered", "inspections are not in the file", "1 have no label yet", "could not be inspected", "kind of record is not known"} {
		assert.Contains(t, fmt.Sprint(s.Findings), want)
	}
}

func TestRecordsOfATrial(t *testing.T) {
	var lines []string
	for i, model := range []core.ModelHash{modelA, modelB, modelA, modelB} {
		id, score := fmt.Sprint(i), new(core.Score(i))
		lines = append(lines, string(wire.Encode(wire.Inspection{
			ID: id, Kind: wire.InspectionKind, Rule: "crack", Model: model, Verdict: core.Review, Score: score,
			Trial: &wire.TrialArm{Name: "lamp", Candidate: model == modelB}, Sample: core.Sample{Reason: core.ForReview, Probability: 1},
		})), fmt.Sprintf(`{"id":"l%s","kind":"label","inspection":%[1]q,"label":%q}`, id, []string{"good", "defect"}[i/2]))
		for _, kind := range []string{"shadow", "divert", "alert", "finding", "frame"} {
			lines = append(lines, fmt.Sprintf(`{"id":"%s%s","kind":%[1]q,"inspection":%q,"rule":"dent","trial":"lamp","model":%q,"verdict":"reject","score":9}`, kind, id, modelB))
		}
	}
	read := func(options Options) (*Scores, error) {
		return Read(strings.NewReader(strings.Join(lines, "\n")), options)
	}
	_, err := read(Options{})
	require.ErrorContains(t, err, "--model")
	for _, options := range []Options{{Model: modelB}, {Only: map[string]string{"trial.candidate": "true"}}} {
		s, err := read(options)
		require.NoError(t, err)
		assert.Equal(t, []any{[]float64{1, 3}, []bool{false, true}, "crack", modelB}, []any{s.Score, s.Defect, s.Rule, s.Model})
		assert.NotContains(t, fmt.Sprint(s.Findings), "not known")
	}
}

const exampleCosts = `
currency: EUR
escape: {cost: 5 000, source: Warranty claims}
false_alarm:
  - {name: scrap, cost: 5.00}
  - {name: inspection, minutes: 2, per_minute: 0.40}
  - {name: rework, minutes: 5, per_minute: 0.40, cost: 0.50}
  - {name: lost margin, minutes: 0.5, per_minute: 1.00}
catch:
  - {name: scrap, cost: 5, share: 30%}
review: 0,80
parts_per_hour: 600
queue: {reviewers: 2, minutes: 1.5, wait_per_minute: 0.1}
`

func TestCosts(t *testing.T) {
	q, err := ReadCosts(strings.NewReader("\ufeff" + strings.ReplaceAll(exampleCosts, "\n", "\r\n")))
	require.NoError(t, err)
	require.NoError(t, q.Validate())
	c := q.Costs
	assert.InDeltaSlice(t, []float64{5000, 8.80, 1.5, 0.8}, []float64{c.Escape.Total(), c.FalseAlarm.Total(), c.Catch.Total(), c.Review.Total()}, 1e-9)
	assert.Equal(t, "Warranty claims", c.Escape[0].Source)
	assert.Equal(t, &tune.Queue{Reviewers: 2, Minutes: 1.5, WaitPerMinute: 0.1}, c.Queue)
	assert.Nil(t, c.Inspection)

	for content, want := range map[string]string{
		"escpae: 5": `line 1: unknown key "escpae"; did you mean "escape"?`,
		"escape: 1\n" + strings.Repeat("#\u00a0\n", 20_000): "larger than the limit",
		"escape: {cost: [1]}":                               "line 1",
		"escape: 5.000":                                     "thousands",
		"escape: 5,000":                                     "thousands",
		"escape: €5":                                        "without a unit",
		"escape: {cost: 5,50}":                              "decimal comma",
		"escape: [{minutes: 2}]":                            "escape, term 1",
		"escape: 1\nescape: 2":                              "already defined",
		"escape: 1\nreview:":                                "line 2",
		"catch: {cost: 1, share: ~}":                        "line 1",
		"escape: 1\n---\nreview: 2":                         "line 3: a second YAML document",
		"version: 2":                                        "version",
		"queue: {reviewers: 1}":                             "queue",
		"a: &a [1]\nescape: [*a, *a]":                       "alias",
	} {
		_, err := ReadCosts(strings.NewReader(content))
		assert.ErrorContains(t, err, want, content)
		assert.ErrorIs(t, err, core.ErrInvalid)
	}
}

func FuzzReadCosts(f *testing.F) {
	f.Add(exampleCosts)
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := ReadCosts(strings.NewReader(content)); err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("date;time;score;label;weight;lot\n04.03.2026;18:30;0,2;OK;1;a\n")
	f.Add(`{"id":"a","kind":"inspection","verdict":"pass","score":1,"sample":{"reason":"audit","probability":0.5}}{"kind":"label","inspection":"a","label":"good"}`)
	f.Fuzz(func(t *testing.T, content string) {
		if s, err := Read(strings.NewReader(content), Options{}); err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
		} else {
			require.Len(t, s.Defect, len(s.Score))
		}
	})
}
