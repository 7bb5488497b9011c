package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"andon/agent/wire"
	"andon/buffer"
	"andon/decide/drift"
	"andon/internal/core"
)

func (p *plan) describeFinding(ruleID string, c *casebook, f drift.Finding) wire.Finding {
	name := c.Camera
	if camera := p.config.Camera(c.Camera); camera != nil {
		name = camera.Name
	}
	finding := wire.NewFinding(name, f)
	finding.Header, finding.Camera, finding.Rule = c.Opened[f.Cause], c.Camera, ruleID
	return finding
}

// recordFindings needs the casebook's lock.
func (s *Station) recordFindings(p *plan, ruleID string, c *casebook, changes []drift.Change) {
	for _, change := range changes {
		finding, pictures := p.describeFinding(ruleID, c, change.Finding), map[string][]byte{}
		if change.Cleared {
			finding.Clears = finding.ID
			s.Log.Info("a finding has cleared", "camera", finding.CameraName, "rule", ruleID, "cause", change.Cause)
		} else {
			for _, id := range slices.DeleteFunc([]string{change.Then, change.Now}, func(id string) bool { return id == "" }) {
				pictures[id] = s.evidence(p.config, ruleID, id)
			}
			s.Log.Warn(finding.Text, "rule", ruleID, "cause", change.Cause)
		}
		s.folder.Outbox.Write(func(b *buffer.Batch) {
			add(b, buffer.Records, buffer.Tag{Kind: string(wire.FindingKind), Rule: ruleID}, time.Now(), &finding.Header, &finding)
			for id, picture := range pictures {
				addFrame(b, buffer.KeptFrames, &wire.Inspection{ID: id, Time: finding.Time, Rule: ruleID}, picture)
			}
		})
		if c.Opened == nil {
			c.Opened = map[drift.Cause]wire.Header{}
		}
		if c.Opened[change.Cause] = finding.Header; change.Cleared {
			delete(c.Opened, change.Cause)
		}
		c.changed, c.urgent = true, true
		s.announce()
	}
}

// Findings returns those that are open, the likeliest cause first.
func (s *Station) Findings() []wire.Finding {
	s.audit()
	return s.openFindings(s.current())
}

func (s *Station) openFindings(p *plan) []wire.Finding {
	findings := []wire.Finding{}
	for _, written := range p.config.Rules {
		s.withCasebook(p.rules[written.ID], func(c *casebook) {
			for _, open := range c.Watch.Open {
				findings = append(findings, p.describeFinding(written.ID, c, open.Finding))
			}
		})
	}
	slices.SortStableFunc(findings, func(a, b wire.Finding) int {
		return cmp.Or(-cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), a.Cause.Rank()-b.Cause.Rank())
	})
	return findings
}

// statusFindings keeps a status within one message.
func (s *Station) statusFindings(p *plan) []wire.Finding {
	const most = 32
	findings := s.openFindings(p)
	for i := range findings {
		findings[i].Steps = nil
	}
	return findings[:min(len(findings), most)]
}

// Evidence returns the picture of an inspection that a finding or a baseline names. The station
// keeps those for as long as they are named, however old they grow.
func (s *Station) Evidence(inspection string) (picture []byte, err error) {
	p := s.current()
	for id, r := range p.rules {
		var named bool
		if s.withCasebook(r, func(c *casebook) { named = slices.Contains(c.Watch.Evidence(), inspection) }); named {
			picture = s.evidence(p.config, id, inspection)
		}
	}
	if len(picture) == 0 {
		return nil, ErrNoPicture
	}
	return picture, nil
}

// Trends returns that of one rule or, with "", of each.
func (s *Station) Trends(ruleID string) ([]wire.Trend, error) {
	p, trends := s.current(), []wire.Trend{}
	if ruleID != "" && p.rules[ruleID] == nil {
		return nil, noSuchRule(ruleID)
	}
	for _, r := range p.config.Rules {
		if ruleID != "" && ruleID != r.ID {
			continue
		}
		trend := wire.Trend{Camera: r.Camera, CameraName: p.config.Camera(r.Camera).Name, Rule: r.ID, Minutes: []drift.Point{}, Hours: []drift.Point{}, Baselines: []wire.BaselineStatus{}}
		s.withCasebook(p.rules[r.ID], func(c *casebook) {
			trend.Minutes, trend.Hours = append(trend.Minutes, c.Watch.Minutes...), append(trend.Hours, c.Watch.Hours...)
			c.Watch.EachBaseline(func(setting drift.Setting, made *drift.Reference) {
				trend.Baselines = append(trend.Baselines, wire.BaselineStatus{
					SKU: setting.SKU, Shift: setting.Shift, Since: made.Since, By: made.By, Example: made.Example,
					Pictures: made.Pictures, Learning: made.Pictures < drift.LeastToJudge, Stats: made.Stats,
				})
			})
		})
		trends = append(trends, trend)
	}
	return trends, nil
}

// TakeBaseline makes the next pictures the normal ones. When it returns nil, who asked is on the disk.
func (s *Station) TakeBaseline(request wire.BaselineRequest) (wire.Baseline, error) {
	p, record := s.current(), wire.Baseline{BaselineRequest: request}
	for _, r := range p.config.Rules {
		if cmp.Or(request.Rule, r.ID) == r.ID && cmp.Or(request.Camera, r.Camera) == r.Camera {
			record.Rules = append(record.Rules, r.ID)
		}
	}
	switch err := shortText(request.By, request.Note); {
	case err != nil:
		return record, err
	case request.Rule == "" && request.Camera == "":
		return record, core.Invalidf("name the camera or the rule that is to have a new baseline")
	case request.By == "":
		return record, core.Invalidf("say who asks for the new baseline, in `by`")
	case len(record.Rules) == 0:
		return record, core.Invalidf("no rule fits that camera and rule; the rules are %.500v", slices.Sorted(maps.Keys(p.rules)))
	}
	err := s.folder.Outbox.Write(func(b *buffer.Batch) {
		add(b, buffer.Labels, buffer.Tag{Kind: string(wire.BaselineKind), Rule: request.Rule}, time.Now(), &record.Header, &record)
	}).Wait()
	if err != nil {
		return record, fmt.Errorf("the request was not stored, so the old baseline stays: %w", err)
	}
	for _, id := range record.Rules {
		s.withCasebook(p.rules[id], func(c *casebook) {
			c.changed, c.urgent = true, true
			s.recordFindings(p, id, c, c.Watch.Rebase(request.By, request.Also, time.Now()))
		})
	}
	s.Log.Info("a new baseline is being taken", "rules", record.Rules, "by", request.By)
	s.audit()
	s.storeCasebooks(time.Hour)
	return record, nil
}

func (s *Station) collectDiagnosis(out chan<- prometheus.Metric) {
	for id, r := range s.current().rules {
		var (
			open         []drift.Cause
			blind, ready bool
			latest       *core.ImageStats
		)
		s.withCasebook(r, func(c *casebook) {
			for _, finding := range c.Watch.Open {
				open = append(open, finding.Cause)
			}
			blind, ready, latest = c.Watch.Blind(), c.Watch.Ready(), c.latest
		})
		for _, cause := range drift.Causes {
			labels := prometheus.Labels{"camera": r.Camera, "rule": id, "cause": string(cause)}
			sampler{out, labels}.flag("finding", "1 while a finding with this cause is open.", slices.Contains(open, cause))
		}
		of := sampler{out, prometheus.Labels{"camera": r.Camera, "rule": id}}
		of.flag("rule_blind", "1 while verdicts are errors because the picture is blank or frozen.", blind)
		of.flag("baseline_ready", "1 if the running SKU and shift have a baseline to judge by.", ready)
		if latest != nil {
			of.gauge("image_brightness", "The last picture's mean grey level, from 0 to 255.", latest.Brightness)
			of.gauge("image_sharpness", "The deviation of the last picture's Laplacian.", latest.Sharpness)
			of.gauge("image_noise", "The last picture's noise, in grey levels.", latest.Noise)
		}
	}
}
