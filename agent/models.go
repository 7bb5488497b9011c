package agent

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"andon/config"
	"andon/decide"
	"andon/infer"
)

// modelSet is the models of one config. Rules that name the same file share one.
type modelSet struct {
	byKey map[modelKey]model
	users sync.WaitGroup // inspections that may be scoring with them
}

type modelKey struct {
	path    string
	options infer.Options
}

type model struct {
	decide.Model
	scorer *infer.Model // nil in Stopped mode
}

func keyOf(rule config.Rule, path string) modelKey {
	return modelKey{path, infer.Options{Runtime: rule.Runtime, Threads: rule.Threads}}
}

// modelPaths gives the rule's own model under "", and that of each SKU which has another.
func modelPaths(rule config.Rule) map[string]string {
	paths := map[string]string{"": rule.Model}
	for name, sku := range rule.SKUs {
		paths[name] = sku.Model
	}
	maps.DeleteFunc(paths, func(_, path string) bool { return path == "" })
	return paths
}

// loadModels takes over from running, which may be nil, each model whose files are unchanged.
func loadModels(cfg *config.Config, mode Mode, running *modelSet) (*modelSet, error) {
	set := &modelSet{byKey: map[modelKey]model{}}
	var faults []error
	for i, rule := range cfg.Rules {
		paths, failed := modelPaths(rule), map[string]bool{}
		for _, sku := range slices.Sorted(maps.Keys(paths)) {
			key := keyOf(rule, paths[sku])
			if _, loaded := set.byKey[key]; loaded || failed[key.path] {
				continue
			}
			if loaded, err := loadModel(key, mode, running); err == nil {
				set.byKey[key] = loaded
			} else if failed[key.path] = true; mode != Stopped { // a broken model must not keep anyone from labelling
				faults = append(faults, cfg.RuleError(i, config.ModelKey(sku), err))
			}
		}
	}
	if len(faults) > 0 {
		set.closeExcept(running)
		return nil, errors.Join(faults...)
	}
	return set, nil
}

func loadModel(key modelKey, mode Mode, running *modelSet) (model, error) {
	if mode == Stopped {
		hash, err := infer.Hash(key.path)
		return model{Model: decide.Model{Hash: hash}}, err
	}
	if old := running.get(key); old.scorer != nil {
		if hash, err := infer.Hash(key.path); err == nil && hash == old.Hash {
			return old, nil
		}
	}
	scorer, err := infer.Load(key.path, key.options)
	if err != nil {
		return model{}, err
	}
	return model{decide.Model{Hash: scorer.Hash(), Classes: scorer.Classes(), Bounded: scorer.Bounded(), Detects: scorer.Detects()}, scorer}, nil
}

func (m *modelSet) get(key modelKey) model {
	if m == nil {
		return model{}
	}
	return m.byKey[key]
}

// closeExcept closes the models that kept, which may be nil, does not share.
func (m *modelSet) closeExcept(kept *modelSet) {
	for key, model := range m.byKey {
		if model.scorer != nil && kept.get(key).scorer != model.scorer {
			_ = model.scorer.Close()
		}
	}
}
