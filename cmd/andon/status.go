package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"andon/agent/web"
	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/pagekit"
)

type statusCommand struct{ stationFlags }

func (c statusCommand) Run(ctx context.Context) error {
	return ask(ctx, c.stationFlags, func(client *web.Client) (wire.Status, error) { return web.Get[wire.Status](ctx, client, "/status") }, printStatus)
}

func printStatus(status wire.Status) {
	s := newSheet()
	defer s.Flush()
	s.row("Station", "%s, %s", status.Station, map[bool]string{true: "running", false: "stopped"}[status.Online])
	for _, problem := range status.Problems {
		s.row("PROBLEM", "%s", problem)
	}
	for _, finding := range status.Findings {
		s.row("FINDING", "%s; see `andon doctor`", finding.Text)
	}
	for _, id := range slices.Sorted(maps.Keys(status.Cameras)) {
		s.camera(status.Cameras[id])
	}
	s.rules(status.Rules)
	s.policy(status.PolicyVersion)
	if status.Refused != nil {
		s.row("", "version %d was refused: %s", status.Refused.Version, status.Refused.Reason)
	}
	if len(status.Context) > 0 {
		s.row("Context", "%s", contextText(status.Context))
	}
	outbox, recent := status.Outbox, status.Recent
	s.row("Backlog", "%d records (%d frames, %d labels), %s of %s; %d lost", outbox.Records, outbox.Frames, outbox.Labels, pagekit.Bytes(outbox.Bytes), pagekit.Bytes(outbox.Quota), outbox.Lost)
	if outbox.SetAside > 0 {
		s.row("", "%d of the lost could not be delivered, and are set aside", outbox.SetAside)
	}
	s.row("Recent frames", "%s of %s, which is %s", pagekit.Bytes(recent.Bytes), pagekit.Bytes(recent.Quota), days(recent.Days))
	if recent.DaysWhenFull > 0 {
		s.row("", "at this rate the quota holds %s", days(recent.DaysWhenFull))
	}
	switch link := status.Link; {
	case link == nil && status.Online:
		s.row("Link", "none: the config names no broker")
	case link != nil && link.Connected:
		s.row("Link", "connected to %s %s; last ack: %s", link.Broker, humanize.Time(link.Since), ago(link.LastAck))
	case link != nil:
		s.row("Link", "not connected to %s, since %s", link.Broker, humanize.Time(link.Since))
	}
}

func (s sheet) camera(camera wire.CameraStatus) {
	if camera.Frames == 0 {
		s.row("Camera", "%s: %s", camera.Name, camera.State)
	} else {
		s.row("Camera", "%s: %s; %d frames, the last %s; %d parts missed", camera.Name, camera.State, camera.Frames, ago(camera.LastFrame), camera.Missed)
	}
	if camera.LastError != "" {
		s.row("", "last error: %s", camera.LastError)
	}
	if len(camera.Context) > 0 {
		s.row("", "context: %s", contextText(camera.Context))
	}
}

func (s sheet) rules(rules map[string]wire.RuleStatus) {
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[id]
		thresholds := "no default thresholds"
		if rule.ReviewAt != nil {
			from := "the config"
			if rule.PolicyVersion > 0 {
				from = fmt.Sprint("policy ", rule.PolicyVersion)
			}
			thresholds = fmt.Sprintf("review at %v, reject at %v, from %s", *rule.ReviewAt, *rule.RejectAt, from)
		}
		s.row("Rule", "%s: %s; audits %.4g %%", id, thresholds, 100*rule.AuditRate)
		if rule.Model != "" {
			s.row("", "model %s", rule.Model)
		}
		for _, model := range rule.SKUModels {
			s.row("", "model %s for %s", model.Model, strings.Join(model.SKUs, ", "))
		}
		if v := rule.Verdicts; v[core.Pass]+v[core.Review]+v[core.Reject]+v[core.Error] > 0 {
			s.row("", "%d pass, %d review, %d reject, %d error since the start", v[core.Pass], v[core.Review], v[core.Reject], v[core.Error])
		}
		if trial := rule.Trial; trial != nil {
			s.row("", "trial %s (%s) of model %s%s", trial.Name, trial.Mode, trial.Model.Short(), map[bool]string{true: ", stopped by its guard"}[trial.Stopped])
		}
		if !rule.DivertedUntil.IsZero() {
			s.row("", "rejects go to review until %s", rule.DivertedUntil.Local().Format(time.DateTime))
		}
		for _, cause := range rule.OpenAlerts {
			s.row("", "open alert: %s", cause)
		}
		for _, note := range rule.Notes {
			s.row("", "%s", note)
		}
	}
}

func (s sheet) policy(version int64) {
	if version == 0 {
		s.row("Policy", "none was pushed")
	} else {
		s.row("Policy", "version %d", version)
	}
}

func contextText(context core.Context) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(context)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", key, context[key]))
	}
	return strings.Join(pairs, " ")
}

func days(count float64) string {
	if count < 1 {
		return fmt.Sprintf("%.2f days (%v)", count, time.Duration(count*24*float64(time.Hour)).Round(time.Second))
	}
	return fmt.Sprintf("%.1f days", count)
}

func ago(moment time.Time) string {
	if moment.IsZero() {
		return "never"
	}
	return humanize.Time(moment)
}
