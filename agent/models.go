package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"andon/agent/rollout"
	"andon/config"
	"andon/decide"
	"andon/infer"
	"andon/internal/core"
)

// modelSet is the loaded models of one plan. Rules that name the same file share one.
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
	path   string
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

// loader fills a new modelSet, taking over what it can from the running one.
type loader struct {
	mode    Mode
	depot   *rollout.Depot
	running *modelSet // may be nil
	// reread looks whether the config's files have changed. Only a reload does: a policy must not
	// bring in a file that someone is still copying.
	reread bool
	set    *modelSet
}

func newLoader(data string, mode Mode, running *modelSet, reread bool) *loader {
	return &loader{mode, rollout.Open(data), running, reread, &modelSet{byKey: map[modelKey]model{}}}
}

// abandon closes what was loaded for a plan that will not run.
func (l *loader) abandon() { l.set.closeExcept(l.running) }

// configured loads the models that the i-th rule names, by SKU.
func (l *loader) configured(cfg *config.Config, i int) (map[string]model, error) {
	models, failed := map[string]model{}, map[string]error{}
	paths := modelPaths(cfg.Rules[i])
	for _, sku := range slices.Sorted(maps.Keys(paths)) {
		if failed[paths[sku]] != nil {
			continue
		}
		if loaded, err := l.load(keyOf(cfg.Rules[i], paths[sku])); err == nil {
			models[sku] = loaded
		} else if l.mode != Stopped { // a broken model must not keep anyone from labelling
			failed[paths[sku]] = cfg.RuleError(i, config.ModelKey(sku), err)
		}
	}
	return models, errors.Join(slices.Collect(maps.Values(failed))...)
}

// named finds the model with a hash among a rule's own, or else among those that were pushed.
func (l *loader) named(rule config.Rule, own map[string]model, hash core.ModelHash) (model, error) {
	for _, m := range own {
		if m.Hash == hash {
			return m, nil
		}
	}
	path := l.depot.Path(hash)
	if path == "" {
		return model{}, errNotStaged
	}
	pushed, err := l.load(keyOf(rule, path))
	if err == nil && pushed.Hash != hash {
		err = errors.New("its files have changed")
	}
	if err != nil {
		return model{}, fmt.Errorf("the pushed model %s cannot be loaded, so push it again: %w", hash.Short(), err)
	}
	return pushed, nil
}

var errNotStaged = errors.New("the station does not have it")

func (l *loader) load(key modelKey) (loaded model, err error) {
	if loaded, done := l.set.byKey[key]; done {
		return loaded, nil
	}
	if loaded, err = l.read(key); err == nil {
		l.set.byKey[key] = loaded
	}
	return loaded, err
}

func (l *loader) read(key modelKey) (model, error) {
	if l.mode == Stopped {
		hash, err := infer.Hash(key.path)
		return model{Hash: hash, path: key.path}, err
	}
	if old := l.running.get(key); old.scorer != nil {
		if !l.reread {
			return old, nil
		}
		if hash, err := infer.Hash(key.path); err == nil && hash == old.Hash {
			return old, nil
		}
	}
	scorer, err := infer.Load(key.path, key.options)
	if err != nil {
		return model{}, err
	}
	return model{decide.Model{Hash: scorer.Hash(), Classes: scorer.Classes(), Bounded: scorer.Bounded(), Detects: scorer.Detects()}, key.path, scorer}, nil
}

func (m *modelSet) get(key modelKey) model {
	if m == nil {
		return model{}
	}
	return m.byKey[key]
}

// closeExcept waits for the set's users, and closes the models that kept, which may be nil, does not share.
func (m *modelSet) closeExcept(kept *modelSet) {
	m.users.Wait()
	for key, model := range m.byKey {
		if model.scorer != nil && kept.get(key).scorer != model.scorer {
			_ = model.scorer.Close()
		}
	}
}
