package hub

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide"
	"andon/decide/tune"
	"andon/hub/access"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig"
)

// plant is a million inspections, of which about 3 % are drawn and four in five of those labelled.
type plant struct {
	name            string
	stations, rules int
	days            time.Duration
}

var benchModel = core.ModelHash("sha256:" + strings.Repeat("ab", 32))

func (p plant) seed(b *testing.B, h *Hub) {
	const inspections, auditRate = 1_000_000, 0.01
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	thresholds, each := decide.Thresholds{ReviewAt: 0.4, RejectAt: 0.8}, inspections/p.stations
	for s := range p.stations {
		station := fmt.Sprint("station-", s)
		status := wire.Status{Station: station, Time: now, Rules: map[string]wire.RuleStatus{}}
		for r := range p.rules {
			rule := store.RuleRef{Station: station, Rule: fmt.Sprint("rule-", r)}
			status.Rules[rule.Rule] = wire.RuleStatus{Camera: "cam", Model: benchModel, ReviewAt: &thresholds.ReviewAt, RejectAt: &thresholds.RejectAt, AuditRate: auditRate}
			costs := tune.Costs{Escape: tune.Flat(60), FalseAlarm: tune.Flat(8.8), Review: tune.Flat(0.8)}
			require.NoError(b, h.Store.SetCosts(b.Context(), rule, estimate.Costs{Costs: costs}, store.Change{Kind: store.CostsChange}))
		}
		require.NoError(b, h.Store.NoteStatuses(b.Context(), []store.Report{{Station: station, Status: status}}))
		var history []Past
		for n := range each {
			at, label, mean := now.Add(-p.days*24*time.Hour/time.Duration(each)*time.Duration(each-n)), core.Good, -2.6
			if random.Float64() < 0.01 {
				label, mean = core.Defect, 1.2
			}
			score := core.Score(1 / (1 + math.Exp(-mean-random.NormFloat64())))
			past := Past{
				ID: fmt.Sprint("k3f7x2m7qa4bz6wd-", n), Time: at, Camera: "cam", Rule: fmt.Sprint("rule-", n%p.rules),
				Verdict: thresholds.Verdict(score), Score: &score, Class: "crack", Model: benchModel, Stats: &core.ImageStats{},
				Context: core.Context{core.Part: fmt.Sprintf("P%d-%d", s, n), core.Lot: fmt.Sprintf("L%d-%d", s, n/5000), core.SKU: fmt.Sprint("S", n/5000%20), core.Shift: fmt.Sprint(at.Hour() / 8)}}
			past.Sample = new(decide.Sampler).Draw(decide.Decision{Verdict: past.Verdict, AuditRate: auditRate}, decide.SampleLimits{}, at, random.Float64())
			if past.Sample.Drawn() {
				if past.Picture = []byte("a frame"); random.Float64() < 0.8 {
					past.Label = label
				}
			}
			if history = append(history, past); len(history) == 10_000 || n == each-1 {
				require.NoError(b, h.Seed(b.Context(), station, history))
				history = history[:0]
			}
		}
	}
}

// BenchmarkPages times each page over HTTP. Filling a hub takes minutes and over a gigabyte, so
// ANDON_BENCH_HUB can name a folder in which the hubs are kept for the next run.
func BenchmarkPages(b *testing.B) {
	for _, p := range []plant{{"8 rules in 30 days", 4, 2, 30}, {"1 rule in 7 days", 1, 1, 7}, {"100 rules in 30 days", 50, 2, 30}} {
		b.Run(p.name, func(b *testing.B) {
			data := filepath.Join(cmp.Or(os.Getenv("ANDON_BENCH_HUB"), b.TempDir()), p.name)
			h, err := Start(b.Context(), Options{Data: data, Listen: "127.0.0.1:0", BrokerListen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
			require.NoError(b, err)
			defer h.Close()
			person := access.Person{Name: "bench", Role: access.Engineer}
			if stored, _ := h.Store.Count(b.Context(), store.Filter{}); stored == 0 {
				start := rig.ProcessorTime()
				p.seed(b, h)
				fmt.Printf("filling the hub took %v of CPU time\n", rig.ProcessorTime()-start)
				_, err = h.Guard.AddPerson(b.Context(), person)
				require.NoError(b, err)
			}
			token, err := h.Guard.NewAPIToken(access.WithPerson(b.Context(), person), "bench")
			require.NoError(b, err)
			for _, page := range benchPages {
				b.Run(page[0], func(b *testing.B) { timePage(b, h.URL+page[1], page[2], token.Token) })
			}
		})
	}
}

// Each is a name, a path, and a body to post.
var benchPages = [][3]string{
	{"overview", "/"}, {"overview of a day", "/?period=24h"}, {"overview of all time", "/?period=all"},
	{"overview of a SKU and shift", "/?period=30d&sku=S3&shift=1"}, {"overview of a lot", "/?lot=L0-2"},
	{"review", "/review"}, {"claim", "/api/v1/queue/claim", `{"count": 12}`},
	{"label", "/api/v1/inspections/station-0/k3f7x2m7qa4bz6wd-10/labels", `{"label": "good"}`},
	{"parts", "/inspections"}, {"parts far back", "/inspections?skip=900000"}, {"no such SKU", "/inspections?sku=none"},
	{"escapes", "/inspections?verdict=pass&label=defect"}, {"overrides", "/inspections?station=station-0&rule=rule-0&overridden=true"},
	{"a station's lot", "/inspections?station=station-0&lot=L0-2&order=score"}, {"a station's part", "/inspections?station=station-0&part=P0-77"},
	{"a station's frames", "/inspections?station=station-0&verdict=reject&has_frame=true"}, {"overview of a station", "/?station=station-0&period=all"},
	{"part", "/inspections?part=P0-77"}, {"lot by score", "/inspections?lot=L0-2&verdict=pass&order=score"}, {"lot by time", "/inspections?lot=L0-2&verdict=pass"},
	{"inspection", "/inspections/station-0/k3f7x2m7qa4bz6wd-77"},
	{"rules", "/thresholds"}, {"report", "/thresholds/station-0/rule-0"}, {"what if", "/thresholds/station-0/rule-0/what-if?review_at=0.3&reject_at=0.9"},
	{"changes", "/changes"}, {"stations", "/stations"}, {"station", "/stations/station-0"}, {"export", "/export"},
}

func timePage(b *testing.B, address, body, token string) {
	method, start, slowest := http.MethodGet, rig.ProcessorTime(), time.Duration(0)
	if body != "" {
		method = http.MethodPost
	}
	for b.Loop() {
		request, _ := http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		sent := time.Now()
		response, err := http.DefaultClient.Do(request)
		require.NoError(b, err)
		page, _ := io.ReadAll(response.Body)
		require.NoError(b, response.Body.Close())
		slowest = max(slowest, time.Since(sent))
		require.Equal(b, http.StatusOK, response.StatusCode, "%.300s", page)
	}
	b.ReportMetric((rig.ProcessorTime()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
}
