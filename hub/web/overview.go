package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"andon/hub/overview"
	"andon/hub/store"
	"andon/internal/pagekit"
)

type overviewView struct {
	overview.Overview
	visit
	Period string `json:"-"`
	skip   int
}

func (s *server) overview(r *http.Request) (view overviewView, err error) {
	f, fallback := &fields{r: r}, "7d"
	if f.text("lot") != "" {
		fallback = "all"
	}
	filter, period := f.filter(fallback)
	if view = (overviewView{visit: visitOf(r), Period: period, skip: int(f.whole("skip", 0, 1e6))}); f.err != nil {
		return view, f.err
	}
	view.Query.Del("skip")
	view.Query.Set("period", period) // so that each link leads to the parts behind its figure
	view.Overview, err = overview.Of(r.Context(), s.Store, filter, time.Now())
	return view, err
}

// The page shows this many at once. The API has them all.
const (
	firstAttention = 5
	mostAttention  = 100
	mostCards      = 24
)

func (v overviewView) Urgent() []overview.Attention {
	return v.Attention[:min(len(v.Attention), firstAttention)]
}

func (v overviewView) LessUrgent() []overview.Attention {
	return v.Attention[len(v.Urgent()):min(len(v.Attention), mostAttention)]
}

// Next is the skip of the next page, or empty.
func (v overviewView) Next() string {
	if v.skip+mostCards >= len(v.Rules) {
		return ""
	}
	return strconv.Itoa(v.skip + mostCards)
}

func (v overviewView) Cards() (cards []card) {
	for _, rule := range v.Rules[min(v.skip, len(v.Rules)):min(v.skip+mostCards, len(v.Rules))] {
		cards = append(cards, card{rule, v.Query, chartOf(rule.Steps, v.Filter, time.Now())})
	}
	return cards
}

type card struct {
	overview.Rule
	query url.Values
	Chart chart
}

// Parts is the address of the card's inspections, narrowed by pairs of a key and a value.
func (c card) Parts(pairs ...string) string {
	return link("/inspections", c.query, slices.Concat([]string{"station", c.Station, "rule", c.RuleRef.Rule}, pairs)...)
}

// chart is a row of bars: the share of parts flagged in each hour or day. Sizes are in per cent.
type chart struct {
	Bars             []bar
	Unit, From, Peak string
}

type bar struct {
	X, Width, Y, Height float64
	Title               string
}

func chartOf(steps []store.Step, f store.Filter, now time.Time) (c chart) {
	if len(steps) == 0 {
		return c
	}
	const mostBars = 92
	step, layout, zone := overview.Step(f, now), "2 Jan 15:04", time.Local
	if c.Unit = "hour"; step > time.Hour {
		c.Unit, layout, zone = "day", "2 Jan", time.UTC
	}
	last := cmp.Or(f.To, now).Add(-1).Truncate(step)
	slots := min(int(last.Sub(cmp.Or(f.From, steps[0].Start.Time).Truncate(step))/step)+1, mostBars)
	first := last.Add(-time.Duration(slots-1) * step)
	steps = slices.DeleteFunc(slices.Clone(steps), func(s store.Step) bool { return s.Start.Before(first) || s.Start.After(last) })
	share := func(s store.Step) float64 { return float64(s.Flagged) / float64(s.Parts) }
	var peak float64
	for _, s := range steps {
		peak = max(peak, share(s))
	}
	for _, s := range steps {
		width, height := 100/float64(slots), max(100*share(s)/max(peak, 1e-9), 3)
		c.Bars = append(c.Bars, bar{
			X: (float64(s.Start.Sub(first)/step) + 0.1) * width, Width: 0.8 * width, Y: 100 - height, Height: height,
			Title: fmt.Sprintf("%s: %s of %s", s.Start.In(zone).Format(layout), pagekit.Percent(share(s)), pagekit.Plural(s.Parts, "part")),
		})
	}
	c.From, c.Peak = first.In(zone).Format(layout), pagekit.Percent(peak)
	return c
}

// attentionPath is where something that needs attention can be looked into.
func attentionPath(a overview.Attention, query url.Values) string {
	parts := func(key, value string) string {
		return link("/inspections", query, "station", a.Station, "rule", a.Rule, key, value)
	}
	switch a.Cause {
	case overview.Alert:
		return inspectionPath(store.Ref{Station: a.Station, ID: a.Inspection})
	case overview.Finding:
		return link("/findings", nil, "station", a.Station, "rule", a.Rule)
	case overview.PolicyRefused, overview.PolicyWaiting:
		return "/changes"
	case overview.PolicyStale, overview.Costly, overview.Unknown:
		return rulePath(store.RuleRef{Station: a.Station, Rule: a.Rule})
	case overview.Errors:
		return parts("verdict", "error")
	case overview.Escapes:
		return parts("verdict", "pass") + "&label=defect"
	case overview.OverrideRate:
		return parts("overridden", "true")
	case overview.FlagRate:
		return parts("has_frame", "true")
	case overview.Disputes:
		return link("/inspections", nil, "station", a.Station, "disputed", "true")
	case overview.Queue:
		return link("/review", nil, "station", a.Station)
	default:
		return "/stations/" + a.Station
	}
}
