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

	"andon/decide"
	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/rig"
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
