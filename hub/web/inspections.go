package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"andon/agent/wire"
	"andon/hub/store"
)

type inspectionsView struct {
	Filter store.Filter `json:"filter"`
	// Total includes those that retention has removed.
	Total       int64    `json:"total"`
	Inspections []listed `json:"inspections"`
	visit
	Period   string `json:"-"`
	Skip     int64  `json:"-"`
	Next     string `json:"-"`
	Unframed int64  `json:"-"`
}

type listed struct {
	store.Inspection
	CameraName string `json:"camera_name"`
	Frame      string `json:"frame,omitempty"`
	// Pull is the state of the request for a frame that has not come.
	Pull *store.Command `json:"pull,omitempty"`
}

// Pulling reports whether a frame on the page is on its way.
func (v inspectionsView) Pulling() bool {
	return slices.ContainsFunc(v.Inspections, func(l listed) bool { return l.Pull != nil && l.Pull.State != store.CommandFailed })
}

func (s *server) inspections(r *http.Request) (view inspectionsView, err error) {
	ctx, f := r.Context(), &fields{r: r}
	view = inspectionsView{Inspections: []listed{}, visit: visitOf(r), Skip: f.whole("skip", 0, 1e9)}
	view.Query.Del("skip")
	view.Filter, view.Period = f.filter("all")
	order, limit := cmp.Or(oneOf(f, "order", store.ByTime, store.ByScore), store.ByTime), f.whole("limit", 48, 10_000)
	if f.err != nil {
		return view, f.err
	}
	found, err := s.Store.Search(ctx, view.Filter, order, view.Skip, int(limit))
	if err != nil {
		return view, err
	}
	if view.Total, err = s.Store.Count(ctx, view.Filter); err != nil {
		return view, err
	}
	if next := view.Skip + limit; next < view.Total && len(found) > 0 {
		view.Next = strconv.FormatInt(next, 10)
	}
	names := s.cameraNames(ctx)
	for _, i := range found {
		entry := listed{Inspection: i, CameraName: names.of(store.RuleRef{Station: i.Station, Rule: i.Rule}, i.Camera)}
		if i.Framed {
			entry.Frame = framePath(i.Ref)
		} else if entry.Pull, err = s.commandAbout(ctx, i.Ref, wire.PullFrame); err != nil {
			return view, err
		}
		view.Inspections = append(view.Inspections, entry)
	}
	if unframed := view.Filter; unframed.Lot+unframed.Part != "" {
		unframed.Unframed = true
		view.Unframed, err = s.Store.Count(ctx, unframed)
	}
	return view, cmp.Or(err, names.err)
}

func (s *server) commandAbout(ctx context.Context, ref store.Ref, kind wire.CommandType) (*store.Command, error) {
	commands, err := s.Store.Commands(ctx, ref)
	if i := slices.IndexFunc(commands, func(c store.Command) bool { return c.Type == kind }); i >= 0 {
		return &commands[i], nil
	}
	return nil, err
}

type pulled struct {
	Asked int `json:"asked"`
}

// mostPulled bounds what one request adds to a station's outbox.
const mostPulled = 2000

func (inspectionsView) MostPulled() int64 { return mostPulled }

// pullMany asks for the frames that a search lacks, from its top.
func (s *server) pullMany(r *http.Request) (pulled, error) {
	f := &fields{r: r}
	filter, _ := f.filter("all")
	order := cmp.Or(oneOf(f, "order", store.ByTime, store.ByScore), store.ByTime)
	if filter.Unframed = true; filter.Lot+filter.Part == "" {
		f.fail("name the lot or the part whose frames are wanted")
	}
	if f.err != nil {
		return pulled{}, f.err
	}
	found, err := s.Store.Search(r.Context(), filter, order, 0, mostPulled)
	if err != nil {
		return pulled{}, err
	}
	refs := make([]store.Ref, len(found))
	for i := range found {
		refs[i] = found[i].Ref
	}
	return pulled{len(refs)}, s.Store.Pull(r.Context(), refs)
}

func (s *server) pullManyForm(r *http.Request) (string, error) {
	_, err := s.pullMany(r)
	return link("/inspections", r.URL.Query()), err
}
