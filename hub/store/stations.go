package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"andon/agent/wire"
)

// Station is what a station last said of itself.
type Station struct {
	Name   string `json:"station" db:"station"`
	Online bool   `json:"online"`
	Since  Time   `json:"since"`
	// Status is the last full one, which a last will does not replace.
	Status wire.Status `json:"status" db:"-"`
	Stored []byte      `json:"-" db:"status"`
}

// CameraName is how people know the camera of a rule.
func (s Station) CameraName(rule string) string {
	camera := s.Status.Rules[rule].Camera
	return cmp.Or(s.Status.Cameras[camera].Name, camera, s.Name)
}

func stationOf(ctx context.Context, db sqlx.ExtContext, name string) (Station, error) {
	station, err := one[Station](ctx, db, `SELECT * FROM stations WHERE station = ?`, name)
	if err != nil {
		return Station{Name: name}, fmt.Errorf("station %.80q: %w", name, err)
	}
	return station, json.Unmarshal(station.Stored, &station.Status)
}

// Station finds one. For one that has never reported, it returns ErrNotFound and a Station with only its name.
func (s *Store) Station(ctx context.Context, name string) (Station, error) {
	return stationOf(ctx, s.db, name)
}

// Stations lists all that have ever reported, by name.
func (s *Store) Stations(ctx context.Context) ([]Station, error) {
	stations, err := all[Station](ctx, s.db, `SELECT * FROM stations ORDER BY station`)
	for i := range stations {
		err = cmp.Or(err, json.Unmarshal(stations[i].Stored, &stations[i].Status))
	}
	return stations, err
}

// Report is a status as it was heard.
type Report struct {
	Station string
	wire.Status
	// Retained ones are from the broker's memory, which may be older than the hub's.
	Retained bool
}

// NoteStatuses also learns from them what became of the policies.
func (s *Store) NoteStatuses(ctx context.Context, reports []Report) error {
	const perCommit = 50 // a whole fleet's would hold up its records
	for some := range slices.Chunk(reports, perCommit) {
		err := s.writeFor(ctx, each(some, func(r Report) string { return r.Station }), func(tx *sqlx.Tx) (err error) {
			for i := 0; i < len(some) && err == nil; i++ {
				err = noteStatus(ctx, tx, some[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func noteStatus(ctx context.Context, tx *sqlx.Tx, report Report) error {
	station, err := stationOf(ctx, tx, report.Station)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	before, will := station.Status, report.Time.IsZero() && report.Rules == nil && !report.Online
	switch {
	case will && report.Instance != "" && before.Instance != "" && report.Instance != before.Instance && !report.Retained:
		return nil // of a process that another has replaced
	case !will && report.Retained && report.Time.Before(before.Time):
		return nil
	case !will:
		station.Status = report.Status
	}
	if station.Online != report.Online || station.Since.IsZero() {
		station.Online, station.Since = report.Online, At(time.Now())
	}
	err = run(ctx, tx, `INSERT INTO stations VALUES (?, ?, ?, ?) ON CONFLICT (station) DO UPDATE SET online = excluded.online, since = excluded.since, status = excluded.status`,
		station.Name, station.Online, station.Since, string(wire.Encode(station.Status)))
	if err != nil || will {
		return err
	}
	return settlePolicies(ctx, tx, station, before.Epoch != report.Epoch)
}

// PresumeOffline is for the stations that have gone without a last will.
func (s *Store) PresumeOffline(ctx context.Context, except func(station string) bool) error {
	return s.write(ctx, func(tx *sqlx.Tx) error {
		online, err := all[string](ctx, tx, `SELECT station FROM stations WHERE online`)
		for _, station := range online {
			if !except(station) {
				err = cmp.Or(err, run(ctx, tx, `UPDATE stations SET online = FALSE, since = ? WHERE station = ?`, At(time.Now()), station))
			}
		}
		return err
	})
}
