package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"andon/internal/core"
)

// Accepted is a policy that a station has taken on. Every line in it names its model.
// The zero value stands for no policy.
type Accepted struct {
	Policy
	SHA256 string `json:"sha256"` // of the bytes as they were pushed
}

// PolicySHA256 is the hash by which a sender recognises its policy in a station's status.
func PolicySHA256(pushed []byte) string {
	sum := sha256.Sum256(pushed)
	return hex.EncodeToString(sum[:])
}

// Accept checks a pushed policy against the one in force and against the station's rules.
// It returns the policy to run from now on, which is current again for the very same bytes.
func Accept(pushed []byte, current Accepted, setups []Setup, bindings Bindings) (Accepted, error) {
	hash := PolicySHA256(pushed)
	if hash == current.SHA256 {
		return current, nil
	}
	policy, err := ParsePolicy(pushed)
	switch {
	case err != nil:
		return current, err
	case policy.Version < current.Version:
		return current, core.Invalidf("version %d is older than version %d, which is in force; to roll back, push the old thresholds under a higher version", policy.Version, current.Version)
	case policy.Version == current.Version:
		return current, core.Invalidf("version %d is already in force, with other content; push the change under a higher version", policy.Version)
	}
	byID := make(map[string]Setup, len(setups))
	for _, setup := range setups {
		byID[setup.ID] = setup
	}
	for _, id := range slices.Sorted(maps.Keys(policy.Rules)) {
		setup, ok := byID[id]
		if !ok {
			return current, core.Invalidf("this station has no rule %.80q; its rules are %.1000v", id, slices.Sorted(maps.Keys(byID)))
		}
		if policy.Rules[id], err = setup.bind(policy.Rules[id], bindings[id].Models); err != nil {
			return current, core.Invalidf("rule %q: %w", id, err)
		}
	}
	return Accepted{policy, hash}, nil
}

// bind writes into each line the model that it is for, and checks that this model runs.
func (s Setup) bind(policy RulePolicy, seen map[string]SeenModel) (RulePolicy, error) {
	if err := s.Admits(policy); err != nil {
		return policy, err
	}
	running := make(map[core.ModelHash]Model, len(s.Models))
	for _, model := range s.Models {
		running[model.Hash] = model
	}
	lines := policy.Lines()
	for i, line := range lines {
		model, err := s.modelFor(line, running, seen)
		if err == nil {
			err = s.suits(line, model)
		}
		if err != nil {
			return policy, inLine(line, err)
		}
		lines[i].Model = model.Hash
	}
	if _, runs := running[policy.Model]; policy.Model != "" && !runs {
		return policy, fmt.Errorf("it is for model %s, which this rule does not run", policy.Model.Short())
	}
	policy.When = lines
	if policy.Thresholds != nil {
		policy.Model, policy.When = lines[0].Model, lines[1:]
	}
	return policy, cmp.Or(ValidateLines(lines), s.admitsTrial(policy.Trial))
}

func (s Setup) modelFor(line Line, running map[core.ModelHash]Model, seen map[string]SeenModel) (Model, error) {
	sku := line.Context[core.SKU]
	if named, runs := running[line.Model]; runs && sku == "" {
		return named, nil
	}
	model, ok := s.modelOf(line)
	switch {
	case !ok:
		return model, errors.New(`only this rule's SKUs have models; name one of them as "model", or a SKU that has one`)
	case line.Model == "" && seen[s.slot(sku)].Changed:
		return model, fmt.Errorf(`this rule's model has changed before, so thresholds must name theirs; add "model": %q if they were chosen for the one now running`, model.Hash)
	case line.Model != "" && line.Model != model.Hash:
		return model, fmt.Errorf("the thresholds are for model %s, but %s is running; tune them on the running model's scores, or send theirs with `andon model push`", line.Model.Short(), model.Hash.Short())
	}
	return model, nil
}
