package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/capture"
	"andon/config"
	"andon/internal/core"
	"andon/internal/report"
)

// maintenanceView is one camera's page.
type maintenanceView struct {
	wire.Status
	ID      string
	Camera  wire.CameraStatus
	Tabs    []cameraTab
	Cards   []report.FindingCard
	Watched []ruleView
	Masks   []string // as the points of SVG polygons
}

type cameraTab struct {
	ID, Name, Tone, Word string
}

type ruleView struct {
	ID       string
	Zone     string     // as the points of an SVG polygon; empty for the whole picture
	Corner   core.Point // of the zone, in per cent, for its name
	Baseline *wire.BaselineStatus
	Charts   []report.TrendChart
}

// maintenance shows the camera asked for. With none, it leads to the one that most needs a look.
func (p pages) maintenance(w http.ResponseWriter, r *http.Request) {
	cfg, findings := p.Config(), p.Findings()
	camera := cfg.Camera(r.PathValue("camera"))
	view := maintenanceView{Status: p.Status()}
	for _, c := range cfg.Cameras {
		view.Tabs = append(view.Tabs, tabOf(c.ID, view.Cameras[c.ID], findings))
	}
	if camera == nil {
		urgency := func(t cameraTab) int { return wire.Severity(t.Tone).Rank() }
		first := slices.MaxFunc(view.Tabs, func(a, b cameraTab) int { return cmp.Compare(urgency(a), urgency(b)) })
		http.Redirect(w, r, "/maintenance/"+url.PathEscape(first.ID), http.StatusSeeOther)
		return
	}
	view.ID, view.Camera = camera.ID, view.Cameras[camera.ID]
	findings = slices.DeleteFunc(findings, func(f wire.Finding) bool { return f.Camera != camera.ID })
	for _, f := range findings {
		view.Cards = append(view.Cards, report.FindingCard{Finding: f, ThenPath: p.evidencePath(f.Then), NowPath: p.evidencePath(f.Now)})
	}
	for _, mask := range camera.Masks {
		view.Masks = append(view.Masks, polygon(core.Zone(mask)))
	}
	view.Watched = p.rulesOf(camera, findings)
	p.render(w, r, http.StatusOK, "maintenance", view)
}

func tabOf(id string, camera wire.CameraStatus, findings []wire.Finding) cameraTab {
	tab := cameraTab{id, camera.Name, "ok", camera.State}
	switch i := slices.IndexFunc(findings, func(f wire.Finding) bool { return f.Camera == id }); {
	case camera.State == string(capture.Down):
		tab.Tone = string(wire.Critical)
	case i >= 0:
		tab.Tone, tab.Word = string(findings[i].Severity), strings.ReplaceAll(string(findings[i].Cause), "_", " ")
	case camera.State != string(capture.Running):
		tab.Tone = "waiting"
	}
	return tab
}

func (p pages) evidencePath(inspection string) string {
	if _, err := p.Evidence(inspection); err != nil {
		return ""
	}
	return prefix + "/evidence/" + url.PathEscape(inspection)
}

func (p pages) rulesOf(camera *config.Camera, findings []wire.Finding) (rules []ruleView) {
	for _, watch := range p.Zones(camera.ID) {
		rule := ruleView{ID: watch.Rule, Zone: polygon(watch.Zone)}
		if len(watch.Zone) > 0 {
			top := slices.MinFunc(watch.Zone, func(a, b core.Point) int { return cmp.Compare(a[0]+a[1], b[0]+b[1]) })
			rule.Corner = core.Point{100 * top[0], 100 * top[1]}
		}
		var marks []time.Time
		for _, f := range findings {
			if f.Rule == rule.ID {
				marks = append(marks, f.Since)
			}
		}
		trends, _ := p.Trends(rule.ID) // none if a reload has just taken the rule
		for _, trend := range trends {
			if rule.Charts = report.TrendCharts(trend, marks); len(trend.Baselines) > 0 {
				rule.Baseline = &trend.Baselines[0]
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

func polygon(zone core.Zone) (points string) {
	for _, corner := range zone {
		points += fmt.Sprintf("%g,%g ", corner[0], corner[1])
	}
	return points
}
