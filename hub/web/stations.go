package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"andon/agent/wire"
	"andon/hub/store"
	"andon/internal/pagekit"
)

type stationsView struct {
	Stations []stationRow `json:"stations"`
	visit
}

// stationRow sums the ledgers of all epochs.
type stationRow struct {
	store.Station
	Received int64 `json:"received"`
	Lost     int64 `json:"lost"`
	Missing  int64 `json:"missing"`
}

func (s *server) stations(r *http.Request) (stationsView, error) {
	view := stationsView{[]stationRow{}, visitOf(r)}
	stations, err := s.Store.Stations(r.Context())
	if err != nil {
		return view, err
	}
	places := map[string]int{}
	for i, station := range stations {
		view.Stations, places[station.Name] = append(view.Stations, stationRow{Station: station}), i
	}
	ledgers, err := s.Store.Ledgers(r.Context())
	for _, ledger := range ledgers {
		if _, reported := places[ledger.Station]; !reported {
			places[ledger.Station] = len(view.Stations)
			view.Stations = append(view.Stations, stationRow{Name: ledger.Station})
		}
		row := &view.Stations[places[ledger.Station]]
		row.Received, row.Lost, row.Missing = row.Received+ledger.Received, row.Lost+ledger.Lost, row.Missing+ledger.Missing
	}
	return view, err
}

type stationView struct {
	store.Station
	Epochs []epoch `json:"epochs"`
	// Events are the newest, losses apart so that no run of alerts hides them.
	Losses []event `json:"losses"`
	Events []event `json:"events"`
}

type epoch struct {
	store.Ledger
	Gaps [][2]int64 `json:"gaps"`
}

func (s *server) station(r *http.Request) (view stationView, err error) {
	const mostGaps, mostEvents = 20, 50
	ctx, name := r.Context(), r.PathValue("station")
	ledgers, err := s.Store.Ledgers(ctx)
	if err != nil {
		return view, err
	}
	ledgers = slices.DeleteFunc(ledgers, func(l store.Ledger) bool { return l.Station != name })
	// One that has only ever sent records has a page too.
	if view.Station, err = s.Store.Station(ctx, name); err != nil && (!errors.Is(err, store.ErrNotFound) || len(ledgers) == 0) {
		return view, err
	}
	view.Epochs, view.Losses, view.Events = []epoch{}, []event{}, []event{}
	for _, ledger := range ledgers {
		gaps, err := s.Store.Gaps(ctx, ledger, mostGaps)
		if view.Epochs = append(view.Epochs, epoch{ledger, gaps}); err != nil {
			return view, err
		}
	}
	for kind, list := range map[wire.Kind]*[]event{wire.LossKind: &view.Losses, "": &view.Events} {
		events, err := s.Store.Events(ctx, store.Filter{Station: name}, kind, mostEvents)
		if err != nil {
			return view, err
		}
		for _, e := range events {
			if e.Kind != wire.LossKind || kind == wire.LossKind {
				*list = append(*list, event{e})
			}
		}
	}
	return view, nil
}

type event struct{ store.Event }

// Text words the record, or shows it as it came where its kind is unknown.
func (e event) Text() string {
	var (
		alert  wire.Alert
		divert wire.Divert
		loss   wire.Loss
		found  wire.Finding
	)
	switch {
	case e.Kind == wire.DivertKind && json.Unmarshal(e.Record, &divert) == nil:
		return fmt.Sprintf("%s sent the rejects of %s to review until %s. %s", divert.By, divert.Rule, pagekit.When(divert.Until), divert.Note)
	case e.Kind == wire.LossKind && json.Unmarshal(e.Record, &loss) == nil:
		return lossText(loss)
	case e.Kind == wire.FindingKind && json.Unmarshal(e.Record, &found) == nil && found.Clears != "":
		return "Cleared: " + found.Text
	case json.Unmarshal(e.Record, &alert) == nil && alert.Text != "":
		return alert.Text
	default:
		return fmt.Sprintf("%.400s", e.Record)
	}
}

func lossText(loss wire.Loss) string {
	const most = 10
	var sorts []string
	for _, c := range loss.Counts[:min(len(loss.Counts), most)] {
		sort := pagekit.Plural(int64(c.Count), strings.TrimSpace(string(c.Verdict)+" "+string(c.Kind)))
		if c.Rule != "" {
			sort += " of " + c.Rule
		}
		if c.Lot != "" {
			sort += " in lot " + c.Lot
		}
		sorts = append(sorts, sort)
	}
	if len(loss.Counts) > most {
		sorts = append(sorts, "and more")
	} else if len(sorts) == 0 {
		sorts = []string{"perhaps some records"}
	}
	return fmt.Sprintf("Lost %s. Cause: %s. %s", strings.Join(sorts, ", "), loss.Reason, loss.Detail)
}
