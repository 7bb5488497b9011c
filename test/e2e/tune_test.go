package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide"
	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/site"
)

var tunedModel = core.ModelHash("sha256:" + strings.Repeat("c", 64))

type tunedPart struct {
	score core.Score
	label core.Label
	sku   string
}

// tuneBench is a folder with a spreadsheet's export, in which SKU B scores higher than A.
type tuneBench struct {
	*testing.T
	dir   string
	parts []tunedPart
}

func newTuneBench(t *testing.T) tuneBench {
	t.Parallel()
	b, random := tuneBench{T: t, dir: t.TempDir()}, rand.New(rand.NewPCG(1, 2))
	text := "Line 3, week 12\r\n\r\nSKU;Score;Result;Model\r\n"
	for i := range 3000 {
		part, mean := tunedPart{label: core.Good, sku: "AB"[i%2:][:1]}, 0.25+0.2*float64(i%2)
		if random.Float64() < 0.1 {
			part.label, mean = core.Defect, mean+0.25
		}
		part.score = core.Score(math.Round(1000*(mean+0.08*random.NormFloat64())) / 1000)
		b.parts = append(b.parts, part)
		text += fmt.Sprintf("%s;%s;%s;%s\r\n", part.sku, strings.Replace(fmt.Sprint(part.score), ".", ",", 1), map[core.Label]string{core.Good: "OK", core.Defect: "NG"}[part.label], tunedModel)
	}
	b.write("scores.csv", text)
	return b
}

func (b tuneBench) write(name, content string) {
	require.NoError(b, os.WriteFile(filepath.Join(b.dir, name), []byte(content), 0o600))
}

// tune takes @name for a file in the folder.
func (b tuneBench) tune(args string) rig.Result {
	words := strings.Fields("tune " + args)
	for i, word := range words {
		words[i] = strings.Replace(word, "@", b.dir+"/", 1)
	}
	return rig.Andon(b, words...)
}

func (b tuneBench) policy() decide.Policy {
	text, err := os.ReadFile(filepath.Join(b.dir, "policy.json"))
	require.NoError(b, err)
	policy, err := decide.ParsePolicy(text)
	require.NoError(b, err)
	return policy
}

const tuneCosts = "@scores.csv --defect-rate sample --escape-cost 100 --false-alarm-cost 8,80"

func TestTuneWritesAPolicyThatGivesTheReportsCounts(t *testing.T) {
	b := newTuneBench(t)
	b.write("costs.yaml", "currency: EUR\nescape: 1\nreview: {minutes: 2, per_minute: 0.4, source: Time study}\n")
	b.write("now.json", `{"version":7,"rules":{"crack":{"review_at":0.5,"reject_at":0.8,"audit_rate":0.02},"dent":{"review_at":0.1,"reject_at":0.2}}}`)
	result := b.tune(tuneCosts + " --costs @costs.yaml --by SKU --max-review-rate 30/h --parts-per-hour 600 --rule crack --current @now.json --policy @policy.json --html @report.html --json")
	require.Zero(t, result.Status, result.Stderr)
	var r tune.Report
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &r))
	assert.True(t, r.Gate)
	assert.LessOrEqual(t, r.Policy.ReviewRate, 0.05+1e-9)
	assert.Positive(t, r.Current.Saving)

	policy := b.policy()
	rule := policy.Rules["crack"]
	assert.Equal(t, []any{int64(8), tunedModel, 0.02, core.Score(0.1)}, []any{policy.Version, rule.Model, *rule.AuditRate, policy.Rules["dent"].Thresholds.ReviewAt})
	require.NotEmpty(t, rule.When)
	counts, table := map[string]float64{}, decide.NewTable(rule.Lines())
	for _, part := range b.parts {
		line, _ := table.Lookup("", core.Context{core.SKU: part.sku})
		counts[string(part.label)+" "+string(line.Verdict(part.score))]++
	}
	assert.Equal(t, []float64{r.Policy.Caught, r.Policy.Escaped, r.Policy.FalseAlarms, r.Policy.Reviewed},
		[]float64{counts["defect review"] + counts["defect reject"], counts["defect pass"], counts["good reject"], counts["defect review"] + counts["good review"]})

	page, err := os.ReadFile(filepath.Join(b.dir, "report.html"))
	require.NoError(t, err)
	assert.Contains(t, string(page), "Time study")
}

func TestAStationGivesTheVerdictsThatTuneCounted(t *testing.T) {
	b, broker := newTuneBench(t), rig.StartMosquitto(t)
	s := site.New(t, linkedTo(broker.URL())+folderRule).Start()
	pushByHand(t, broker, broker.Subscribe("andon/v1/s/status"), crackPolicy(4, strictThresholds+`, "audit_rate": 0.25`))
	b.write("now.json", s.Andon("policy", "show").Stdout)

	// Neighbouring grey levels, with ties, so that a threshold has little room.
	labels, levels := map[string]core.Label{}, map[string]float64{}
	for i := range 120 {
		name, label, level := fmt.Sprint(i, ".png"), core.Good, 100+i%30
		if i >= 80 {
			label, level = core.Defect, 124+i%20
		}
		if i == 80 {
			level = 101
		}
		labels[name], levels[name] = label, float64(level)/255
		folder := filepath.Join(b.dir, "parts", string(label))
		require.NoError(t, os.MkdirAll(folder, 0o700))
		rig.WriteFile(t, folder, name, site.Grey(levels[name]))
	}
	scored := rig.Andon(t, "score", "--model", s.Path("model.onnx"), filepath.Join(b.dir, "parts"))
	require.Zero(t, scored.Status, scored.Stderr)
	b.write("scores.csv", scored.Stdout)
	tuned := b.tune("@scores.csv --defect-rate sample --escape-cost 20 --false-alarm-cost 8 --review-cost 2 --current @now.json --policy @policy.json --force --json")
	require.Zero(t, tuned.Status, tuned.Stderr)
	var r tune.Report
	require.NoError(t, json.Unmarshal([]byte(tuned.Stdout), &r))
	pushed := s.Andon("policy", "push", filepath.Join(b.dir, "policy.json"))
	require.Zero(t, pushed.Status, pushed.Stderr)

	for name, level := range levels {
		s.Drop(name, level)
	}
	var inspections []wire.Inspection
	rig.Wait(t, "every part", func() bool { inspections = s.Inspections(); return len(inspections) == len(levels) })
	counts := map[string]float64{}
	for _, i := range inspections {
		require.EqualValues(t, 5, i.PolicyVersion)
		counts[string(labels[i.Source])+" "+string(i.Verdict)]++
	}
	assert.Len(t, counts, 5, "every outcome but a good part rejected")
	assert.Equal(t, []float64{r.Policy.Caught, r.Policy.Escaped, r.Policy.FalseAlarms, r.Policy.Reviewed, r.Policy.Rejected}, []float64{
		counts["defect review"] + counts["defect reject"], counts["defect pass"], counts["good reject"],
		counts["defect review"] + counts["good review"], counts["defect reject"] + counts["good reject"],
	})
	assert.Equal(t, 0.25, s.Status().Rules["crack"].AuditRate)
}

func TestTuneSaysWhatElseAPushWouldChange(t *testing.T) {
	b := newTuneBench(t)
	const args = tuneCosts + " --rule crack --policy @policy.json"
	alone := b.tune(args)
	require.Zero(t, alone.Status, alone.Stderr)
	assert.Contains(t, alone.Stderr, "other rules and every audit_rate go back to its config")

	b.write("now.json", fmt.Sprintf(`{"version":7,"rules":{
		"crack":{"model":"sha256:%s","review_at":0.5,"reject_at":0.8,"when":[{"sku":"A","review_at":0.1,"reject_at":0.2}],
			"trial":{"name":"lamp","mode":"lots","share":0.5,"max_alarm_rate":0.5,"candidate":{"model":%q,"review_at":0.3,"reject_at":0.6}}},
		"dent":{"trial":{"name":"lens","mode":"shadow","candidate":{"model":%[2]q,"review_at":0.3,"reject_at":0.6}}}}}`, strings.Repeat("d", 64), tunedModel))
	result := b.tune(args + " --current @now.json")
	require.Zero(t, result.Status, result.Stderr)
	for _, want := range []string{`ends trial "lamp"`, `keeps trial "lens"`, "drops `when` lines", "from model sha256:dddd"} {
		assert.Contains(t, result.Stderr, want)
	}
	assert.NotContains(t, result.Stderr, "go back to its config")
	assert.Contains(t, result.Stdout, "review from 0.3, reject from 0.6", "the candidate's thresholds are those in force for its model")
	assert.Nil(t, b.policy().Rules["crack"].Trial)
	assert.NotNil(t, b.policy().Rules["dent"].Trial)
}

func TestTuneWritesNoPolicyAgainstItsAdviceUnlessForced(t *testing.T) {
	b := newTuneBench(t)
	const args = tuneCosts + " --inspection-cost 0.1 --rule crack --policy @policy.json"
	result := b.tune(args)
	assert.Equal(t, 1, result.Status)
	assert.True(t, strings.HasPrefix(result.Stdout, "Do not use this model as a gate.\n"), result.Stdout)
	assert.Contains(t, result.Stderr, "--force")
	assert.NoFileExists(t, filepath.Join(b.dir, "policy.json"))

	start := time.Now().Unix()
	require.Zero(t, b.tune(args+" --force").Status)
	assert.GreaterOrEqual(t, b.policy().Version, start)
}

func TestTuneNamesTheFlagThatSettlesADoubt(t *testing.T) {
	b := newTuneBench(t)
	b.write("good.csv", "score,label\n0.1,good\n0.2,good\n")
	const flat = " --defect-rate 1% --escape-cost 9 --false-alarm-cost 1"
	for args, want := range map[string]string{
		"@scores.csv --defect-rate sample":                    "no default costs",
		"@scores.csv --escape-cost 9 --false-alarm-cost 1":    "--defect-rate",
		"@good.csv" + flat:                                    "--defect-label",
		"@good.csv --rule crack --policy @policy.json" + flat: "--model",
		"@absent.csv" + flat:                                  "no such file",
		tuneCosts + " --defect-label OK --good-label NG":      "--higher-is",
		tuneCosts + " --max-alarm-rate 15":                    "15%",
		tuneCosts + " --max-alarm-rate 90/h":                  "--parts-per-hour",
		tuneCosts + " --catch-cost 5,000":                     "decimal",
		tuneCosts + " --escape-cost 5.000":                    "thousands",
		tuneCosts + " --max-alarm-rate 1.200/h":               "thousands",
		tuneCosts + " --by tool":                              `no column "tool"`,
		tuneCosts + " --policy @policy.json":                  "--rule",
		tuneCosts + " --html @scores.csv":                     "would replace",
	} {
		result := b.tune(args)
		assert.Equal(t, 2, result.Status, args)
		assert.Contains(t, result.Stderr, want, args)
		assert.Empty(t, result.Stdout, args)
	}
}
