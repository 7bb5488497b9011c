package agent

import (
	"fmt"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/capture"
	"andon/decide"
	"andon/decide/drift"
	"andon/internal/core"
)

// A casebook is what the diagnosis remembers about one rule.
type casebook struct {
	mu    sync.Mutex
	Watch drift.Watch `json:"watch"`
	// View stands for the camera, masks and zone that the baselines were taken with.
	View   string `json:"view"`
	Camera string `json:"camera"`
	// Opened holds the header of each open finding's record.
	Opened map[drift.Cause]wire.Header `json:"opened,omitempty"`

	terms           drift.Terms
	changed, urgent bool // since it was stored
	stored          time.Time
	pictures        []string // the inspections whose pictures were last stored with it
	latest          *core.ImageStats
}

// withCasebook runs use under the lock of a rule's casebook. It does nothing for a rule of a plan
// that a reload has since given another view.
func (s *Station) withCasebook(r *rule, use func(*casebook)) {
	s.mu.Lock()
	c := s.casebooks[r.ID]
	s.mu.Unlock()
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.View == r.view {
		use(c)
	}
}

var feeds = map[capture.Kind]drift.Feed{capture.RTSP: drift.Video, capture.HTTP: drift.Frames, capture.Device: drift.Frames, capture.Video: drift.Recording}

// ofScene reports whether a rule looks at whatever is in view, and not at one part.
func (o *occasion) ofScene(r *rule) bool {
	return feeds[o.plan.config.Camera(o.camera).Kind] != drift.Files && (r.Trigger == core.OnEach || r.Trigger == core.OnInterval)
}

func (o *occasion) observation(j *judgement) drift.Observation {
	sku, feed := o.context[core.SKU], feeds[o.plan.config.Camera(o.camera).Kind]
	seen := drift.Observation{
		SKU: sku, Shift: o.context[core.Shift], Part: o.context[core.Part],
		Time: o.look.Time.UTC(), Scene: o.look.Scene.UTC(), Survey: j.view.survey, Blind: j.unseen,
		Feed: feed, OfScene: o.ofScene(j.rule),
	}
	if zone := j.rule.SKUs[sku].Zone; len(zone) > 0 {
		seen.Zone = fmt.Sprint(zone)
	}
	return seen
}

// screen takes the verdict from a picture that shows nothing, or nothing new.
func (s *Station) screen(o *occasion, j *judgement) {
	s.withCasebook(j.rule, func(c *casebook) { j.unseen = c.Watch.Screen(o.observation(j)) })
	if j.unseen != nil {
		why := "blind: " + j.unseen.Detail
		if j.unseen.Cause == drift.Frozen {
			why = "frozen: its picture no longer changes"
		}
		j.Decision, j.arm, j.shadow = decide.Failed(fmt.Errorf("the camera is %s; see `andon doctor`", why)), nil, nil
	}
}

// diagnose follows a recorded inspection, whose picture is among the recent ones by now.
func (s *Station) diagnose(o *occasion, j *judgement, inspection *wire.Inspection) {
	seen := o.observation(j)
	seen.ID, seen.Verdict = inspection.ID, ruleVerdict(inspection)
	if j.arm == nil || !j.arm.Candidate {
		seen.Score, seen.ReviewAt = inspection.Score, inspection.ReviewAt
	}
	s.withCasebook(j.rule, func(c *casebook) {
		if c.changed = true; inspection.Stats != nil {
			c.latest = inspection.Stats
		}
		s.recordFindings(o.plan, j.rule.ID, c, c.Watch.Observe(seen))
	})
}

// noteOverride counts one, or takes one back.
func (s *Station) noteOverride(ruleID string, stands bool) {
	if r := s.current().rules[ruleID]; r != nil {
		s.withCasebook(r, func(c *casebook) {
			if c.changed, c.urgent = true, true; stands {
				c.Watch.Overridden(time.Now())
			} else {
				c.Watch.Reversed()
			}
		})
	}
}

// noteConfirmation starts the thresholds' age again, for one rule or, with "", for all.
func (s *Station) noteConfirmation(ruleID string) {
	for id, r := range s.current().rules {
		if ruleID == "" || ruleID == id {
			s.withCasebook(r, func(c *casebook) { c.Watch.Confirm(time.Now()); c.changed, c.urgent = true, true })
		}
	}
	s.audit()
}

func (p *plan) terms(r *rule) drift.Terms {
	terms := drift.Terms{StaleAfter: time.Duration(p.config.Doctor.StaleAfter), OtherModel: r.standing.Held}
	if len(r.setup.Models) > 0 && (len(r.Lines) > 0 || len(p.policy.Rules[r.ID].When) > 0 || r.standing.Thresholds != nil) {
		terms.Name = wire.SHA256(fmt.Append(wire.Encode(r.Lines), r.standing.Model, r.standing.SKUModels, r.standing.PolicyVersion, string(wire.Encode(p.policy.Rules[r.ID]))))
	}
	return terms
}

// audit judges what no picture shows: the overrides, and the thresholds' age.
func (s *Station) audit() {
	p, now := s.current(), time.Now()
	tallies := map[*rule]drift.Tally{}
	for _, r := range p.rules {
		s.withCasebook(r, func(c *casebook) { tallies[r] = c.Watch.LastDay(now) })
	}
	for _, r := range p.rules {
		var siblings drift.Tally
		for other, tally := range tallies {
			if other.Camera != r.Camera && other.standing.Model == r.standing.Model {
				siblings = siblings.Plus(tally)
			}
		}
		s.withCasebook(r, func(c *casebook) {
			s.recordFindings(p, r.ID, c, c.Watch.Audit(c.terms, siblings, now))
		})
	}
}
