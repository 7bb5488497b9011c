package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/rig"
	"andon/internal/rig/site"
)

func deployed(t *testing.T, path string) string {
	content, err := os.ReadFile("../../" + path)
	require.NoError(t, err)
	return string(content)
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(deployed(t, "deploy/grafana/stations.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func exposedMetrics(t *testing.T) (ofStation, ofHub string) {
	h, s := startGuardedHub(t, t.TempDir(), ""), site.New(t, joiningStation)
	require.Zero(t, s.Andon("join", h.JoinToken).Status)
	site.Call[wire.Label](s.Start(), "POST", "/api/v1/labels", `{"label": "good", "inspection": "`+s.Inspect("a.png", 0.9).ID+`"}`)
	rig.Wait(t, "the hub to hear of the station", func() bool {
		_, metrics := h.fetch("GET", "/metrics", "")
		ofHub = string(metrics)
		return strings.Contains(ofHub, `andon_hub_station_online{station="s"} 1`)
	})
	_, ofStation = s.Request("GET", "/metrics", "")
	return ofStation, ofHub
}

func TestTheRulesAndTheDashboardAskForWhatIsExposed(t *testing.T) {
	t.Parallel()
	ofStation, ofHub := exposedMetrics(t)
	series, rules := strings.Split(ofStation+ofHub, "\n"), deployed(t, "deploy/prometheus/alerts.yml")
	selector, equality := regexp.MustCompile(`(andon_\w+)(\{[^}]*\})?`), regexp.MustCompile(`\w+="[^"]*"`)
	for _, asked := range selector.FindAllStringSubmatch(rules+strings.Join(dashboardQueries(t), "\n"), -1) {
		labels := equality.FindAllString(strings.ReplaceAll(asked[2], "!=", "="), -1)
		assert.True(t, slices.ContainsFunc(series, func(line string) bool {
			named := strings.HasPrefix(line, asked[1]+"{") || strings.HasPrefix(line, asked[1]+" ")
			return named && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) })
		}), "no series fits %s", asked[0])
	}

	runbook := strings.ToLower(deployed(t, "docs/runbook.md"))
	for _, link := range regexp.MustCompile(`runbook\.md#([\w-]+)`).FindAllStringSubmatch(rules, -1) {
		assert.Contains(t, runbook, "\n## "+strings.ReplaceAll(link[1], "-", " ")+"\n")
	}
}

func TestPromtoolAcceptsTheRulesTheDashboardAndTheMetrics(t *testing.T) {
	t.Parallel()
	promtool := func(input string, args ...string) {
		command := exec.Command(rig.SystemTool(t, "promtool"), args...)
		command.Stdin = strings.NewReader(input)
		output, err := command.CombinedOutput()
		assert.NoError(t, err, "%s", output)
	}
	promtool("", "test", "rules", "../../deploy/prometheus/alerts_test.yml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(deployed(t, "deploy/prometheus/alerts.yml"), -1) {
		assert.Contains(t, deployed(t, "deploy/prometheus/alerts_test.yml"), "- alertname: "+alert[1]+"\n")
	}

	asRules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		asRules += fmt.Sprintf("  - {record: panel_%d, expr: %q}\n", i, query)
	}
	promtool("", "check", "rules", rig.WriteFile(t, t.TempDir(), "dashboard.yml", asRules))
	ofStation, ofHub := exposedMetrics(t)
	promtool(ofStation, "check", "metrics")
	promtool(ofHub, "check", "metrics")
}
