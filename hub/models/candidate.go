package models

import (
	"context"
	"time"

	"andon/hub/store"
	"andon/hub/thresholds"
	"andon/internal/core"
)

// Source says which labelled frames a candidate may be taught and judged on.
type Source struct {
	store.RuleRef
	Since time.Time `json:"since,omitzero"`
	// KeepAlike is for a fixture in which different parts look the same; see split.Plan.
	KeepAlike bool `json:"keep_alike,omitempty"`
}

// Candidate is a model that might replace a rule's own.
type Candidate struct {
	Job
	Source
	Model core.ModelHash `json:"model,omitempty"`
	// Backbone is empty for an upload.
	Backbone string `json:"backbone,omitempty"`
	Learned  Tally  `json:"learned_from,omitzero"`
	// LearnedUntil is the time of the last of the line's pictures that it may know, or zero for none.
	LearnedUntil time.Time `json:"learned_until,omitzero"`
	Notes        []string  `json:"notes,omitempty"`
	// Suspects were learned from, and look mislabelled; the likeliest first.
	Suspects   []store.Ref `json:"suspects,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

func (c *Candidate) job() *Job { return &c.Job }

// Candidate finds one.
func (w *Workshop) Candidate(ctx context.Context, id string) (Candidate, error) {
	return w.candidates.find(ctx, id)
}

// Candidates lists the latest, the newest first.
func (w *Workshop) Candidates(ctx context.Context) ([]Candidate, error) {
	return w.candidates.list(ctx)
}

// CancelCandidate stops the work on one within a second or so, if it is still going on.
func (w *Workshop) CancelCandidate(ctx context.Context, id string) (Candidate, error) {
	return w.candidates.cancel(ctx, id)
}

// step is work on a candidate, for the rule as it runs when that work begins.
type step func(ctx context.Context, c *Candidate, subject thresholds.Subject, report func(Progress)) error

func (w *Workshop) subject(ctx context.Context, rule store.RuleRef) (thresholds.Subject, error) {
	subject, _, err := thresholds.Find(ctx, w.Store, rule, "")
	if err == nil && subject.Costs == nil {
		err = core.Invalidf("models are compared in money, so enter the costs of rule %q on station %s first, under Thresholds", rule.Rule, rule.Station)
	}
	return subject, err
}

// begin returns at once, and does the work when the bench is free.
func (w *Workshop) begin(ctx context.Context, c Candidate, work step) (Candidate, error) {
	if _, err := w.subject(ctx, c.RuleRef); err != nil {
		return Candidate{}, err
	}
	return w.candidates.start(ctx, c, func(ctx context.Context, c *Candidate, report func(Progress)) error {
		return w.bench.take(ctx, func() error {
			subject, err := w.subject(ctx, c.RuleRef)
			if err != nil {
				return err
			}
			return work(ctx, c, subject, report)
		})
	})
}

// CompareAgain judges a candidate on all that has been labelled since it learned.
func (w *Workshop) CompareAgain(ctx context.Context, id string) (Candidate, error) {
	c, err := w.Candidate(ctx, id)
	if err != nil {
		return c, err
	} else if c.Model == "" {
		return c, errNoModel
	}
	c.Comparison = nil
	return w.begin(ctx, c, w.compareOnLater)
}

var errNoModel = core.Invalidf("the candidate has no model; wait for its retraining, or start another")

func (w *Workshop) modelOf(ctx context.Context, candidate string) (core.ModelHash, error) {
	c, err := w.Candidate(ctx, candidate)
	if err == nil && c.Model == "" {
		err = errNoModel
	}
	return c.Model, err
}

// Bundle is a candidate's files, as a ZIP archive.
func (w *Workshop) Bundle(ctx context.Context, candidate string) ([]byte, error) {
	model, err := w.modelOf(ctx, candidate)
	if err != nil {
		return nil, err
	}
	return w.Store.Model(ctx, model)
}
