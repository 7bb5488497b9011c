//go:build reference

package bench

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
)

// BenchmarkCalls lets stations of three sizes inspect a folder, with a model that costs next to nothing
// and no broker. Then it times each command, page and API call on what they hold.
func BenchmarkCalls(b *testing.B) {
	heading, names, cells := "ms", []string{}, map[string]string{}
	for _, size := range []struct{ files, skus int }{{100, 1}, {10_000, 500}, {100_000, 5000}} {
		heading += fmt.Sprintf("\t%d files, %d SKUs", size.files, size.skus)
		callStation(b, size.files, size.skus, func(name string, took time.Duration) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			cells[name] += fmt.Sprintf("\t%.2f", took.Seconds()*1000)
		})
	}
	once(b)
	for i, name := range names {
		names[i] += cells[name]
	}
	table(heading, names...)
}

func callStation(b *testing.B, files, skus int, report func(string, time.Duration)) {
	var config strings.Builder
	config.WriteString(`cameras: [{id: c, source: in, pattern: "{sku}_{part}.jpg"}, {id: posted, source: api}]
rules:
  - {id: posted, camera: posted, model: model.onnx, review_at: 0.35, reject_at: 0.8}
  - id: c
    camera: c
    model: model.onnx
    review_at: 0.35
    reject_at: 0.8
    skus:
`)
	for sku := range skus {
		fmt.Fprintf(&config, "      S%d: {review_at: 0.4, reject_at: 0.7}\n", sku)
	}
	s := site.New(b, config.String())
	for i := range files {
		score := 0.2
		if i%100 == 0 {
			score = 0.5
		}
		require.NoError(b, os.WriteFile(s.Path(fmt.Sprintf("in/S%d_P%06d.jpg", i*skus/files, i)), tinymodel.Picture(score, i), 0o600))
	}
	first := andon("run", "--once", "--json", "-c", s.Path("andon.yaml")).run(b)
	require.Len(b, first.answers(b), files)
	report("run --once: CPU for each file", time.Duration(first.cpu*float64(time.Second))/time.Duration(files))

	median := func(name string, call func()) {
		times := make([]time.Duration, 5)
		for i := range times {
			start := time.Now()
			call()
			times[i] = time.Since(start)
		}
		report(name, slices.Sorted(slices.Values(times))[len(times)/2])
	}
	commands := func(state string, lines ...string) {
		for _, line := range lines {
			median(line+state, func() {
				result := s.Andon(strings.Fields(line)...)
				require.Less(b, result.Status, 2, result.Stderr) // doctor ends with 1 if it finds anything
			})
		}
	}
	commands(", stopped", "check", "status", "doctor", "policy show", "override --part P000001 good", "run --once")
	median("start and stop", func() { s.Start().Stop() })
	s.Start()
	commands("", "status", "doctor", "context lot=L7", "override --part P000001 good")
	median("reload", s.Reload)
	id := site.Call[[]wire.Inspection](s, "GET", "/api/v1/inspections?part=P000001", "")[0].ID
	for _, call := range []struct{ route, body string }{
		{route: "GET /"}, {route: "GET /review"}, {route: "GET /maintenance"}, {route: "GET /maintenance/c"}, {route: "GET /metrics"}, {route: "GET /readyz"},
		{route: "GET /api/v1/status"}, {route: "GET /api/v1/policy"}, {route: "GET /api/v1/findings"}, {route: "GET /api/v1/trends"}, {route: "GET /api/v1/set-aside"},
		{route: "GET /api/v1/inspections?part=P000001"}, {route: "GET /api/v1/inspections/ID"}, {route: "GET /api/v1/inspections/ID/frame"},
		{"POST /api/v1/labels", `{"part": "P000001", "label": "good"}`},
		{"POST /api/v1/context", `{"context": {"lot": "L8"}}`},
		{"POST /api/v1/divert", `{"rule": "c", "seconds": 60}`},
		{"POST /api/v1/image?camera=posted", string(tinymodel.Picture(0.2, 1))},
	} {
		method, path, _ := strings.Cut(strings.Replace(call.route, "ID", id, 1), " ")
		median(call.route, func() {
			status, answer := s.Request(method, path, call.body)
			require.Equal(b, http.StatusOK, status, answer)
		})
	}
	s.Stop()
}
