// Package doctor gathers what `andon doctor` says, and writes it as a page or a support archive.
package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"andon/agent/web"
	"andon/agent/wire"
	"andon/config"
	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/report"
)

// Report is about a station, or about two folders.
type Report struct {
	Station  string    `json:"station,omitempty"`
	Running  *bool     `json:"running,omitempty"`
	Time     time.Time `json:"time"`
	Findings []Finding `json:"findings"` // the likeliest first
	Health   []Check   `json:"health,omitempty"`
	Baseline *Folder   `json:"baseline,omitempty"`
	Now      *Folder   `json:"now,omitempty"`
	// Notes say what limits the comparison of two folders.
	Notes []string `json:"notes,omitempty"`

	// Pictures holds the evidence by a finding's Then and Now. It is filled only on request.
	Pictures map[string][]byte `json:"-"`
	trends   []wire.Trend
	status   wire.Status
}

// Finding is a wire.Finding that need not come from a station.
type Finding struct {
	drift.Finding
	ID         string        `json:"id,omitempty"`
	Camera     string        `json:"camera,omitempty"`
	CameraName string        `json:"camera_name,omitempty"`
	Rule       string        `json:"rule,omitempty"`
	Severity   wire.Severity `json:"severity"`
	Text       string        `json:"text"`
	Steps      []string      `json:"steps"`
}

// FindingOf leaves out the record's header.
func FindingOf(f wire.Finding) Finding {
	return Finding{f.Finding, f.ID, f.Camera, f.CameraName, f.Rule, f.Severity, f.Text, f.Steps}
}

// Consequence words the effect on scores and verdicts, or is empty.
func (f Finding) Consequence() string { return report.Consequence(f.Finding, f.Rule != "") }

// Folder sums up a folder's images.
type Folder struct {
	Path     string          `json:"path"`
	Pictures int             `json:"pictures"`
	Stats    core.ImageStats `json:"stats"` // medians
}

// Sound is false if anything needs a person.
func (r *Report) Sound() bool {
	return len(r.Findings) == 0 && !slices.ContainsFunc(r.Health, func(c Check) bool { return c.State == Problem })
}

// Examine asks a station, running or not.
func Examine(ctx context.Context, client *web.Client, cfg *config.Config, withPictures bool) (*Report, error) {
	r := &Report{Station: cfg.Station, Time: time.Now().UTC(), Findings: []Finding{}, Pictures: map[string][]byte{}}
	open, err := web.Get[web.Findings](ctx, client, "/findings")
	if err != nil {
		return nil, err
	}
	var errs [2]error
	r.status, errs[0] = web.Get[wire.Status](ctx, client, "/status")
	r.trends, errs[1] = web.Get[[]wire.Trend](ctx, client, "/trends")
	r.Running, r.Health = &r.status.Online, health(cfg, r.status, r.trends, r.Time)
	for _, f := range open.Findings {
		r.Findings = append(r.Findings, FindingOf(f))
		for _, id := range []string{f.Then, f.Now} {
			if withPictures && id != "" {
				r.Pictures[id], _ = client.Fetch(ctx, "/api/v1/evidence/"+id) // the page says if one is gone
			}
		}
	}
	return r, errors.Join(errs[:]...)
}
