package main

import (
	"fmt"
	"maps"
	"slices"

	"andon/decide"
)

// sideEffects says what pushing a policy would do besides giving one rule new thresholds.
func sideEffects(current, next decide.Policy, id string) (effects []string) {
	say := func(format string, args ...any) { effects = append(effects, fmt.Sprintf(format, args...)) }
	if current.Version == 0 {
		say("It holds only rule %q, and a pushed policy replaces the one before it whole: the station's other rules and every audit_rate go back to its config, and any trial ends.", id)
		say("If the station has a pushed policy, save it with `andon policy show > now.json`, and tune again with --current now.json.")
		return effects
	}
	old, tuned := current.Rules[id], next.Rules[id]
	if old.Model != "" && old.Model != tuned.Model {
		say("It takes rule %q from model %s to %s, and drops the thresholds for the first.", id, old.Model.Short(), tuned.Model.Short())
	}
	for _, line := range old.When {
		if !slices.ContainsFunc(tuned.When, func(kept decide.Line) bool { return kept.Name() == line.Name() }) {
			say("It drops `when` lines of rule %q, such as %q; those parts get the common thresholds. To tune them apart, use --by.", id, line.Name())
			break
		}
	}
	if old.Trial != nil {
		say("It ends trial %q of rule %q, which was set against the old thresholds.", old.Trial.Name, id)
	}
	for _, other := range slices.Sorted(maps.Keys(next.Rules)) {
		if trial := next.Rules[other].Trial; trial != nil {
			say("It keeps trial %q of rule %q; if that is over, remove it before you push.", trial.Name, other)
		}
	}
	return effects
}
