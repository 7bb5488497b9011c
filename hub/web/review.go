package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"andon/hub/store"
	"andon/internal/core"
)

type queueView struct {
	Rules []queuedRule `json:"rules"`
	visit
}

type queuedRule struct {
	store.Waiting
	Camera string `json:"camera_name"`
}

func (s *server) queue(r *http.Request) (queueView, error) {
	view, names := queueView{[]queuedRule{}, visitOf(r)}, s.cameraNames(r.Context())
	waiting, err := s.Store.Waiting(r.Context())
	for _, w := range waiting {
		view.Rules = append(view.Rules, queuedRule{w, names.of(w.RuleRef, "")})
	}
	return view, cmp.Or(err, names.err)
}

// cameraNames looks each station up once, and remembers the first error.
type cameraNames struct {
	find  func(station string) (store.Station, error)
	known map[string]store.Station
	err   error
}

func (s *server) cameraNames(ctx context.Context) *cameraNames {
	return &cameraNames{find: func(name string) (store.Station, error) { return s.Store.Station(ctx, name) }, known: map[string]store.Station{}}
}

// of takes the camera's id where it is known, since the rule may have moved or gone.
func (n *cameraNames) of(rule store.RuleRef, camera string) string {
	station, ok := n.known[rule.Station]
	if !ok {
		var err error
		if station, err = n.find(rule.Station); !errors.Is(err, store.ErrNotFound) {
			n.err = cmp.Or(n.err, err)
		}
		n.known[rule.Station] = station
	}
	return cmp.Or(station.Status.Cameras[camera].Name, camera, station.CameraName(rule.Rule))
}

// viewing is all that it takes to look at a frame. It tells neither verdict, score nor time, so
// that an audit looks like any other.
type viewing struct {
	store.Ref
	Camera    string   `json:"camera_name"`
	Rule      string   `json:"rule"`
	SKU       string   `json:"sku,omitempty"`
	Frame     string   `json:"frame,omitempty"`
	KnownGood string   `json:"known_good,omitempty"`
	Classes   []string `json:"classes"`
}

func (s *server) viewing(ctx context.Context, i store.Inspection, names *cameraNames) (v viewing, err error) {
	rule := store.RuleRef{Station: i.Station, Rule: i.Rule}
	if v = (viewing{Ref: i.Ref, Camera: names.of(rule, i.Camera), Rule: i.Rule, SKU: i.SKU}); i.Framed {
		v.Frame = framePath(i.Ref)
	}
	good, err := s.Store.KnownGood(ctx, i)
	if err != nil {
		return v, err
	} else if good != nil {
		v.KnownGood = framePath(*good)
	}
	v.Classes, err = s.Store.Classes(ctx, rule)
	// A model that knows no kinds of defect gives this class, for which there is a key already.
	v.Classes = slices.DeleteFunc(v.Classes, func(class string) bool { return class == string(core.Defect) })
	return v, cmp.Or(err, names.err)
}

type claimRequest struct {
	store.RuleRef
	// Desk tells apart the windows and scripts of one person.
	Desk  string `json:"desk"`
	Count int    `json:"count"`
}

type claimed struct {
	Frames  []viewing `json:"frames"`
	Waiting int64     `json:"waiting"` // in the queue that was asked for, these included
}

func holderOf(r *http.Request, desk string) string {
	return author(r) + "\n" + desk
}

func (s *server) claim(r *http.Request, request claimRequest) (claimed, error) {
	const most = 50
	ctx, result := r.Context(), claimed{Frames: []viewing{}}
	if request.Count < 0 || request.Count > most || len(request.Desk) > 64 {
		return result, core.Invalidf("count must be from 0 to %d, and desk at most 64 bytes", most)
	}
	inspections, err := s.Store.Claim(ctx, holderOf(r, request.Desk), request.RuleRef, request.Count)
	if err != nil {
		return result, err
	}
	names := s.cameraNames(ctx)
	for _, inspection := range inspections {
		frame, err := s.viewing(ctx, inspection, names)
		if result.Frames = append(result.Frames, frame); err != nil {
			return result, err
		}
	}
	result.Waiting, err = s.Store.QueueLength(ctx, request.RuleRef)
	return result, err
}
