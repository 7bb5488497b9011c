package agent

import (
	"fmt"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// raise adds an alert's record, and returns the entry by which its id leads to its inspection.
func (s *Station) raise(b *buffer.Batch, p *plan, about *wire.Inspection, cause wire.AlertCause) buffer.Inspection {
	cfg, r := p.config, p.rules[about.Rule]
	alert := wire.Alert{
		Inspection: about.ID, Camera: about.Camera, CameraName: cfg.Camera(about.Camera).Name, Rule: r.ID,
		Cause: cause, Severity: wire.Critical, Source: about.Source, Context: about.Context,
	}
	switch cause {
	case wire.RuleFired:
		alert.Severity = r.Alert.Severity
		alert.Text = r.Alert.Text.Fill(func(key string) string { return placeholder(key, cfg.Station, alert.CameraName, about) })
	case wire.RunOfRejects:
		alert.Text = fmt.Sprintf("%d rejects in a row at %s (%s)", r.RejectLimits.Run, alert.CameraName, r.ID)
	case wire.RejectRate:
		alert.Text = fmt.Sprintf("More than %.4g %% of the last %d parts were rejected at %s (%s)", 100*r.RejectLimits.Rate, r.RejectLimits.Over, alert.CameraName, r.ID)
	case wire.TrialStopped:
		trial, _ := r.decider.Trial()
		alert.Severity = wire.Warning
		alert.Text = fmt.Sprintf("The trial %s at %s (%s) stopped itself: it flagged more than %.4g %% of parts", trial.Name, alert.CameraName, r.ID, 100*trial.MaxAlarmRate)
	}
	body := add(b, buffer.Records, tagOf(wire.AlertKind, about), about.Time, &alert.Header, &alert)
	s.board.postAlert(b, alert)
	if cfg.Webhook.Given() {
		s.webhook.queue(b, cfg.Station, alert)
	}
	s.metrics.alerts.WithLabelValues(r.ID, string(cause)).Inc()
	s.announce()
	return buffer.Inspection{ID: alert.ID, Record: body}
}

func placeholder(key, station, cameraName string, about *wire.Inspection) string {
	switch key {
	case "station":
		return station
	case "camera":
		return cameraName
	case "rule":
		return about.Rule
	case "class":
		return about.Class
	case "score":
		return fmt.Sprintf("%.2f", *about.Score) // only a reject fires a rule, and a reject has a score
	default:
		return about.Context[core.ContextKey(key)]
	}
}
