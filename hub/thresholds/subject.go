// Package thresholds takes a rule from its labels and costs to a policy on its stations, and back.
package thresholds

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

// Subject is a rule with one of the models that it now runs. Thresholds mean nothing for another.
type Subject struct {
	store.RuleRef
	Camera  string           `json:"camera_name"`
	Online  bool             `json:"online"`
	Model   core.ModelHash   `json:"model"` // empty if the rule has none yet
	Models  []core.ModelHash `json:"models"`
	Running wire.RuleStatus  `json:"running"`
	Costs   *estimate.Costs  `json:"costs"`
	// Lines are those in force for the model, as far as the hub knows: of the station's config, it
	// knows only the default line.
	Lines []decide.Line `json:"-"`
}

func modelsOf(rule wire.RuleStatus) []core.ModelHash {
	models := []core.ModelHash{}
	if rule.Model != "" {
		models = append(models, rule.Model)
	}
	for _, sku := range rule.SKUModels {
		models = append(models, sku.Model)
	}
	return models
}

// Subjects lists every rule that runs, each with its own model, by its camera's name. Their Lines are not set.
func Subjects(ctx context.Context, s *store.Store) ([]Subject, error) {
	stations, err := s.Stations(ctx)
	if err != nil {
		return nil, err
	}
	costs, err := s.Costs(ctx)
	subjects := []Subject{}
	for _, station := range stations {
		for id, rule := range station.Status.Rules {
			ref, models := store.RuleRef{Station: station.Name, Rule: id}, modelsOf(rule)
			subjects = append(subjects, Subject{RuleRef: ref, Camera: station.CameraName(id), Online: station.Online, Model: cmp.Or(models...), Models: models, Running: rule, Costs: costs[ref]})
		}
	}
	slices.SortFunc(subjects, func(a, b Subject) int {
		return cmp.Or(cmp.Compare(a.Camera, b.Camera), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Station, b.Station))
	})
	return subjects, err
}

// Find returns a subject, and the same rule on other stations that run the same model. An empty
// model means the rule's own.
func Find(ctx context.Context, s *store.Store, rule store.RuleRef, model core.ModelHash) (subject Subject, siblings []Subject, err error) {
	all, err := Subjects(ctx, s)
	if err != nil {
		return subject, nil, err
	}
	i := slices.IndexFunc(all, func(s Subject) bool { return s.RuleRef == rule })
	if i < 0 {
		return subject, nil, fmt.Errorf("a running rule %.80q on station %.80q: %w", rule.Rule, rule.Station, store.ErrNotFound)
	}
	if subject = all[i]; model != "" && !slices.Contains(subject.Models, model) {
		return subject, nil, core.Invalidf("the rule does not run model %s", model.Short())
	}
	subject.Model = cmp.Or(model, subject.Model)
	siblings = slices.DeleteFunc(all, func(s Subject) bool {
		return s.Station == rule.Station || s.Rule != rule.Rule || !slices.Contains(s.Models, subject.Model)
	})
	return subject, siblings, subject.findLines(ctx, s)
}

func (s *Subject) findLines(ctx context.Context, from *store.Store) error {
	wanted, err := from.Wanted(ctx, s.Station)
	if err != nil {
		return err
	}
	if wanted != nil && wanted.State == store.PolicyInForce {
		policy, err := decide.ParsePolicy([]byte(wanted.Body))
		if err != nil {
			return err
		}
		s.Lines = slices.DeleteFunc(policy.Rules[s.Rule].Lines(), func(l decide.Line) bool { return cmp.Or(l.Model, s.Running.Model) != s.Model })
	}
	reported, _ := decide.Pair(s.Running.ReviewAt, s.Running.RejectAt)
	if s.Default() == nil && reported != nil && s.Model == s.Running.Model {
		s.Lines = append(s.Lines, decide.Line{Thresholds: *reported})
	}
	return nil
}

// Default is the thresholds in force for parts that no other line matches, or nil.
func (s Subject) Default() *decide.Thresholds {
	if line, ok := decide.NewTable(s.Lines).Lookup("", nil); ok {
		return &line.Thresholds
	}
	return nil
}
