package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/capture"
	"andon/config"
	"andon/internal/core"
)

// stopped is the state of a camera that is not open: no rule uses it, or the station is not running.
const stopped = "stopped"

// Status describes the station as it is now.
func (s *Station) Status() wire.Status {
	s.mu.Lock()
	p, refused, reload := s.plan, s.refused, s.reload
	s.mu.Unlock()
	now := time.Now()
	contexts := s.line.state(now).Contexts
	stats, _ := s.folder.Outbox.Stats()
	status := wire.Status{
		Online: s.Mode != Stopped, Station: p.config.Station, Instance: s.instance,
		Time: now.UTC(), Epoch: s.folder.Outbox.Epoch(),
		PolicyVersion: p.policy.Version, PolicySHA256: p.policy.SHA256, PolicySince: p.policy.Since, Refused: refused, Staged: s.depot.Staged(),
		Rules: map[string]wire.RuleStatus{}, Cameras: map[string]wire.CameraStatus{}, Context: contexts[""].With(nil),
		Outbox: outboxStatus(stats, p.config), Recent: s.recentStatus(p.config, now),
		Findings: s.statusFindings(p),
		Problems: append(append([]string{}, s.unready(p, stats)...), p.problems()...),
	}
	for id, r := range p.rules {
		rule := r.status()
		rule.DivertedUntil = s.line.divertedUntil(id)
		s.memory.describe(id, &rule)
		status.Rules[id] = rule
	}
	cameras := s.runningCameras()
	for _, written := range p.config.Cameras {
		camera := cameraStatus(cameras[written.ID])
		camera.Name, camera.Context = written.Name, contexts[written.ID]
		status.Cameras[written.ID] = camera
	}
	if l := s.link.Load(); l != nil {
		status.Link = new(l.Status())
		status.Problems = append(status.Problems, status.Link.Problems...)
	}
	problem := func(when bool, format string, args ...any) {
		if when {
			status.Problems = append(status.Problems, fmt.Sprintf(format, args...))
		}
	}
	problem(stats.DiskFull, "the disk is full, so the least valuable records are being dropped; free some space")
	problem(stats.Unreported, "records were dropped, and the centre has not been told yet")
	problem(reload != nil, "the config on the disk is bad, and the one before it is running: %.2000v", reload)
	if failure := s.webhook.failure.Load(); failure != nil && p.config.Webhook.Given() {
		problem(true, "the webhook does not take alerts: %s", *failure)
	}
	return status
}

// Unready lists why parts are not being inspected and recorded. The broker has no part in that.
func (s *Station) Unready() []string {
	stats, _ := s.folder.Outbox.Stats()
	return s.unready(s.current(), stats)
}

func (s *Station) unready(p *plan, stats buffer.Stats) (reasons []string) {
	if s.Mode == Stopped {
		return nil
	}
	cameras := s.runningCameras()
	for _, written := range p.config.Cameras {
		switch camera := cameraStatus(cameras[written.ID]); {
		case !watched(p.config, written.ID):
		case camera.State == string(capture.Down):
			reasons = append(reasons, fmt.Sprintf("camera %q is down: %s", written.Name, camera.LastError))
		case camera.State == stopped || camera.State == string(capture.Connecting):
			reasons = append(reasons, fmt.Sprintf("camera %q has not delivered a frame yet", written.Name))
		}
	}
	if stats.Failure != nil {
		reasons = append(reasons, "records cannot be stored: "+stats.Failure.Error())
	}
	return reasons
}

// problems lists why parts go to review that thresholds were meant to judge.
func (p *plan) problems() (problems []string) {
	if p.policy.lost {
		problems = append(problems, policyLost)
	}
	for _, id := range slices.Sorted(maps.Keys(p.policy.Rules)) {
		if p.rules[id] == nil {
			problems = append(problems, fmt.Sprintf("policy %d has thresholds for a rule %q, which the config lacks; if it was renamed, push a policy under its new name", p.policy.Version, id))
		}
	}
	for _, written := range p.config.Rules {
		r := p.rules[written.ID]
		if r.unreadable() {
			problems = append(problems, fmt.Sprintf("rule %q: %s", r.ID, modelUnreadable))
		} else if r.lost {
			problems = append(problems, fmt.Sprintf("rule %q: %s", r.ID, modelLost))
		} else if r.standing.Held {
			problems = append(problems, fmt.Sprintf("rule %q: its model was replaced, so parts go to review until thresholds are chosen for it or confirmed", r.ID))
		} else if r.missing != nil {
			problems = append(problems, fmt.Sprintf("rule %q: the policy is not applied for %v", r.ID, r.missing))
		}
	}
	return problems
}

func (r *rule) status() wire.RuleStatus {
	status := wire.RuleStatus{
		Camera: r.Camera, Trigger: r.Trigger, Model: r.standing.Model, FurtherLines: r.standing.FurtherLines, Focus: r.setup.Focus,
		PolicyVersion: r.standing.PolicyVersion, AuditRate: r.standing.AuditRate, Notes: r.standing.Notes,
	}
	if thresholds := r.standing.Thresholds; thresholds != nil {
		status.ReviewAt, status.RejectAt = &thresholds.ReviewAt, &thresholds.RejectAt
	}
	if trial, _ := r.decider.Trial(); trial != nil {
		status.Trial = &wire.TrialStatus{Name: trial.Name, Mode: trial.Mode, Model: trial.Candidate.Model}
	}
	for _, sku := range slices.Sorted(maps.Keys(r.own)) {
		if hash := r.own[sku].Hash; !holds(r.models, hash) && !slices.Contains(status.Displaced, hash) {
			status.Displaced = append(status.Displaced, hash)
		}
	}
	const maxListed = 10
	skus := map[core.ModelHash][]string{}
	for _, sku := range slices.Sorted(maps.Keys(r.standing.SKUModels)) {
		if hash := r.standing.SKUModels[sku]; len(skus[hash]) < maxListed {
			skus[hash] = append(skus[hash], sku)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(skus)) {
		status.SKUModels = append(status.SKUModels, wire.SKUModel{Model: hash, SKUs: skus[hash]})
	}
	return status
}

func cameraStatus(c *camera) wire.CameraStatus {
	if c == nil {
		return wire.CameraStatus{State: stopped}
	}
	s := c.Status()
	return wire.CameraStatus{
		State: string(s.State), LastError: s.LastError, LastFrame: s.LastFrame.UTC(), Width: s.Width, Height: s.Height,
		Frames: s.Frames, Skipped: s.Skipped, Missed: s.Missed, Restarts: s.Restarts,
	}
}

func outboxStatus(stats buffer.Stats, cfg *config.Config) wire.OutboxStatus {
	return wire.OutboxStatus{
		Records: stats.Waiting(), Frames: stats.Tiers[buffer.ReviewFrames].Records + stats.Tiers[buffer.KeptFrames].Records,
		Labels: stats.Tiers[buffer.Labels].Records, SetAside: stats.Tiers[buffer.SetAside].Records,
		Bytes: stats.Bytes(), Quota: int64(cfg.Storage.Outbox), LastSeq: stats.LastSeq, Lost: stats.Lost,
	}
}

func (s *Station) recentStatus(cfg *config.Config, now time.Time) wire.RecentStatus {
	bytes, since := s.folder.Recent.Held()
	status := wire.RecentStatus{Bytes: bytes, Quota: int64(cfg.Storage.Recent), Since: since.UTC()}
	if held := now.Sub(since); bytes > 0 && held > 0 {
		if status.Days = held.Hours() / 24; held > time.Minute || bytes > status.Quota/2 {
			status.DaysWhenFull = status.Days * float64(status.Quota) / float64(bytes)
		}
	}
	return status
}
