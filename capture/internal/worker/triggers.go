package worker

import (
	"slices"
	"time"

	"andon/capture/internal/stream"
	"andon/internal/core"
)

// An interval's look may wait for a keyframe for a twentieth of the interval, and at most so long.
const maxSlack = 250 * time.Millisecond

// trigger is one watch, with what it remembers.
type trigger struct {
	Watch
	due   time.Duration // for an interval
	parts *partFinder
}

func (t *trigger) slack() time.Duration { return min(t.Every/20, maxSlack) }

// triggers decides which frames are converted to colour, and which are sent.
type triggers struct {
	frames *frames
	all    []*trigger
	grabs  []time.Time
	latest stream.Shot // the latest decoded one
}

func (t *triggers) obey(orders Orders) {
	before := t.all
	t.all, t.grabs = nil, orders.Grabs
	for _, watch := range orders.Watches {
		next := &trigger{Watch: watch, due: -stream.Never}
		if i := slices.IndexFunc(before, func(old *trigger) bool { return old.Rule == watch.Rule && old.Trigger == watch.Trigger }); i >= 0 {
			next.due, next.parts = before[i].due+watch.Every-before[i].Every, before[i].parts
		} else if watch.Trigger == core.OnPart {
			next.parts = &partFinder{}
		}
		t.all = append(t.all, next)
	}
}

func (t *triggers) demand() stream.Demand {
	demand := stream.Demand{Now: len(t.grabs) > 0, Due: stream.Never}
	for _, trigger := range t.all {
		switch trigger.Trigger {
		case core.OnExternal:
			demand.Ready = true
		case core.OnInterval:
			if trigger.due < demand.Due {
				demand.Due, demand.Slack = trigger.due, trigger.slack()
			}
		default:
			demand.Every = true
		}
	}
	return demand
}

func (t *triggers) see(shot stream.Shot) ([]Sighting, error) {
	var sightings []Sighting
	if shot.AfterLoss {
		sightings = t.lost(LostFrames, t.partRules(), shot)
	}
	if !shot.Decoded {
		return sightings, nil
	}
	t.latest = shot
	plain := Sighting{Others: t.fire(shot), Grabbed: t.grab(shot)}
	wanted := plain.Grabbed || len(plain.Others) > 0
	hunting := slices.ContainsFunc(t.all, func(t *trigger) bool { return t.parts != nil && t.parts.wants(shot.Number, t.Watch) })
	// One picture proves that a camera works, whether or not a rule wants it.
	if !wanted && !hunting && t.frames.size.X > 0 {
		return sightings, nil
	}
	img, err := t.frames.convert(shot, t.holds)
	if err != nil {
		return nil, err
	}
	defer img.Close()
	if wanted {
		plain.Shots = t.frames.find([]int{shot.Number})
		sightings = append(sightings, plain)
	}
	for _, trigger := range t.all {
		if trigger.parts == nil || !trigger.parts.wants(shot.Number, trigger.Watch) {
			continue
		}
		parts, err := trigger.parts.see(shot.Number, img, trigger.Watch, t.frames.masks)
		if err != nil {
			return nil, err
		}
		for _, numbers := range parts {
			sightings = t.join(sightings, trigger.Rule, numbers)
		}
	}
	slices.SortStableFunc(sightings, func(a, b Sighting) int { return a.Shots[0].Number - b.Shots[0].Number })
	return sightings, nil
}

// fire returns the each and interval rules that want this frame.
func (t *triggers) fire(shot stream.Shot) (rules []string) {
	for _, trigger := range t.all {
		switch late := shot.At - trigger.due; {
		case trigger.Trigger == core.OnEach:
		case trigger.Trigger != core.OnInterval || !(stream.Demand{Due: trigger.due}).Reached(shot.At):
			continue
		case late >= trigger.Every || shot.Anchor && late <= trigger.slack():
			trigger.due = shot.At + trigger.Every
		default:
			trigger.due += trigger.Every
		}
		rules = append(rules, trigger.Rule)
	}
	return rules
}

func (t *triggers) grab(shot stream.Shot) bool {
	before := len(t.grabs)
	t.grabs = slices.DeleteFunc(t.grabs, func(asked time.Time) bool { return !asked.After(shot.Captured) })
	return len(t.grabs) < before
}

func (t *triggers) holds(number int) bool {
	return slices.ContainsFunc(t.all, func(t *trigger) bool { return t.parts != nil && t.parts.holds(number) })
}

func (t *triggers) partRules() (rules []string) {
	for _, trigger := range t.all {
		if trigger.parts != nil {
			rules = append(rules, trigger.Rule)
		}
	}
	return rules
}

func (t *triggers) coming() (rules []string) {
	for _, trigger := range t.all {
		if trigger.parts != nil && trigger.parts.tracker != nil {
			rules = append(rules, slices.Repeat([]string{trigger.Rule}, trigger.parts.tracker.Coming())...)
		}
	}
	return rules
}

func (t *triggers) lost(loss Loss, rules []string, shot stream.Shot) []Sighting {
	if len(rules) == 0 {
		return nil
	}
	if shot.Captured.IsZero() {
		shot = t.latest
	}
	return []Sighting{{Parts: rules, Lost: loss, Shots: []Shot{{Shot: shot}}}}
}

// join adds a part to the sighting of the same frames. Two parts abreast still get one each.
func (t *triggers) join(sightings []Sighting, rule string, numbers []int) []Sighting {
	if len(numbers) == 0 {
		return append(sightings, t.lost(LostSight, []string{rule}, t.latest)...)
	}
	shots := t.frames.find(numbers)
	for i, s := range sightings {
		if s.Lost == 0 && slices.Equal(s.Shots, shots) && !slices.Contains(s.Parts, rule) {
			sightings[i].Parts = append(s.Parts, rule)
			return sightings
		}
	}
	return append(sightings, Sighting{Parts: []string{rule}, Shots: shots})
}

// finish gives the parts that had reached the centre, and still waited for further frames.
func (t *triggers) finish() (sightings []Sighting) {
	for _, trigger := range t.all {
		if trigger.parts != nil && trigger.parts.tracker != nil {
			for _, numbers := range trigger.parts.tracker.Finish() {
				sightings = t.join(sightings, trigger.Rule, numbers)
			}
		}
	}
	return sightings
}
