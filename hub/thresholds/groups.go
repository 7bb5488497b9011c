package thresholds

import (
	"context"
	"fmt"
	"path"
	"slices"

	"andon/agent/wire"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/pagekit"
)

// SetGroup makes, replaces or, without stations, removes a group. That changes no policy.
// A name with * stands for the stations that match it now.
func SetGroup(ctx context.Context, s *store.Store, g store.Group, by string) (store.Group, error) {
	if err := wire.ValidateName("the group's name", g.Name); err != nil {
		return g, core.Invalid(err)
	}
	known, err := stationsByName(ctx, s)
	if err != nil {
		return g, err
	}
	members := []string{}
	for _, pattern := range g.Stations {
		matches := matching(pattern, known)
		if len(matches) == 0 {
			return g, core.Invalidf("no station named %.80q has reported to this hub; check the name", pattern)
		}
		members = append(members, matches...)
	}
	slices.Sort(members)
	g.Stations = slices.Compact(members)
	summary := fmt.Sprintf("Set the group %s to %s", g.Name, pagekit.Plural(int64(len(g.Stations)), "station"))
	if len(g.Stations) == 0 {
		summary = "Removed the group " + g.Name
	}
	return g, s.SetGroup(ctx, g, store.Change{Kind: store.GroupChange, Author: by, Summary: summary})
}

func matching(pattern string, known map[string]store.Station) (names []string) {
	if _, exact := known[pattern]; exact {
		return []string{pattern}
	}
	for name := range known {
		if matches, _ := path.Match(pattern, name); matches {
			names = append(names, name)
		}
	}
	return names
}

func stationsByName(ctx context.Context, s *store.Store) (map[string]store.Station, error) {
	stations, err := s.Stations(ctx)
	byName := map[string]store.Station{}
	for _, station := range stations {
		byName[station.Name] = station
	}
	return byName, err
}

func membersOf(ctx context.Context, s *store.Store, name string) ([]string, error) {
	groups, err := s.Groups(ctx)
	if i := slices.IndexFunc(groups, func(g store.Group) bool { return g.Name == name }); i >= 0 {
		return groups[i].Stations, nil
	} else if err != nil || name == "" {
		return nil, err
	}
	return nil, core.Invalidf("there is no group %.80q; make it on the page Groups", name)
}
