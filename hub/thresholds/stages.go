package thresholds

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/pagekit"
)

func (r Request) suits(station store.Station) bool {
	return slices.Contains(modelsOf(station.Status.Rules[r.Rule]), r.Policy.Model)
}

func (r Request) unsuited(station string) error {
	return core.Invalidf("station %.80s does not run a rule %.80q with model %s, and thresholds do not carry over to another", station, r.Rule, r.Policy.Model.Short())
}

// targets are the named stations, which must suit the policy, and those of more that do. They are
// in the order in which they would go first: online before offline, and then as given.
func (r Request) targets(ctx context.Context, s *store.Store, more []string) (targets []string, leftOut int, err error) {
	known, err := stationsByName(ctx, s)
	if err != nil {
		return nil, 0, err
	}
	var offline []string
	seen := map[string]bool{}
	for i, name := range slices.Concat(r.Stations, more) {
		switch station, reported := known[name]; {
		case seen[name]:
		case !reported:
			return nil, 0, fmt.Errorf("station %.80q: %w", name, store.ErrNotFound)
		case !r.suits(station) && i < len(r.Stations):
			return nil, 0, r.unsuited(name)
		case !r.suits(station):
			leftOut++
		case station.Online:
			targets = append(targets, name)
		default:
			offline = append(offline, name)
		}
		seen[name] = true
	}
	if targets = append(targets, offline...); len(targets) == 0 {
		err = core.Invalidf("none of those stations runs a rule %.80q with model %s, and thresholds do not carry over to another", r.Rule, r.Policy.Model.Short())
	}
	return targets, leftOut, err
}

func leavingOut(stations int) string {
	if stations == 0 {
		return ""
	}
	return ", leaving out " + pagekit.Plural(int64(stations), "station") + " without this rule and model"
}

// CheckRest returns an invalid-input error that says why a change cannot go to its other stations
// now. It can while each of the first has confirmed it and still runs it.
func CheckRest(ctx context.Context, s *store.Store, first store.Change) error {
	if first.Remainder == nil || first.Remainder.Sequel != "" {
		return core.Invalidf("this change has no stations left to go to")
	}
	for _, sent := range first.Policies {
		wanted, err := s.Wanted(ctx, sent.Station)
		switch {
		case err != nil:
			return err
		case sent.State == store.PolicyRefused:
			return core.Invalidf("station %s refused the change; mend the cause, and push again", sent.Station)
		case wanted == nil || !bytes.Equal(shareOf(*wanted, first.Rule), shareOf(sent, first.Rule)):
			return core.Invalidf("the change was rolled back or replaced on station %s", sent.Station)
		case wanted.State != store.PolicyInForce:
			return core.Invalidf("station %s has yet to confirm the change", sent.Station)
		}
	}
	return nil
}

func shareOf(p store.Policy, rule string) []byte {
	whole, _ := decide.ParsePolicy([]byte(p.Body)) // none is stored that does not parse
	return wire.Encode(whole.Rules[rule])
}

// PushRest gives a change to the stations that were to come later, as a change of its own.
func PushRest(ctx context.Context, s *store.Store, id, by string) (store.Change, error) {
	first, err := s.Change(ctx, id)
	if err == nil {
		err = CheckRest(ctx, s, first)
	}
	if err != nil {
		return store.Change{}, err
	}
	r := Request{Rule: first.Rule, Policy: first.Remainder.Policy, Reason: first.Reason}
	stations, leftOut, err := r.targets(ctx, s, first.Remainder.Stations)
	if err != nil {
		return store.Change{}, err
	}
	change := r.change(by, ", on the other stations"+leavingOut(leftOut))
	change.Follows = first.ID
	return r.push(ctx, s, change, stations)
}
