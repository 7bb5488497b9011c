package store

import (
	"context"
	"encoding/json"

	"github.com/jmoiron/sqlx"

	"andon/decide"
	"andon/internal/core"
)

// Group is a name for some stations. A station can be in many.
type Group struct {
	Name     string   `json:"name"`
	Stations []string `json:"stations"`
}

// Groups lists all, and their stations, by name.
func (s *Store) Groups(ctx context.Context) ([]Group, error) {
	members, err := all[struct{ Name, Station string }](ctx, s.db, `SELECT * FROM members ORDER BY name, station`)
	groups := []Group{}
	for _, m := range members {
		if len(groups) == 0 || groups[len(groups)-1].Name != m.Name {
			groups = append(groups, Group{Name: m.Name})
		}
		last := &groups[len(groups)-1]
		last.Stations = append(last.Stations, m.Station)
	}
	return groups, err
}

// SetGroup replaces a group's stations, and logs the change. Without any, the group is gone.
func (s *Store) SetGroup(ctx context.Context, g Group, change Change) error {
	return s.write(ctx, func(tx *sqlx.Tx) error {
		if err := insertChange(ctx, tx, &change); err != nil {
			return err
		}
		if err := run(ctx, tx, `DELETE FROM members WHERE name = ?`, g.Name); err != nil {
			return err
		}
		return runBulk(ctx, tx, `INSERT INTO members VALUES ROWS`, marks(2), each(g.Stations, func(station string) []any { return []any{g.Name, station} }))
	})
}

// Remainder is what is left of a change that went to a few stations first.
type Remainder struct {
	Stations []string          `json:"stations"`
	Policy   decide.RulePolicy `json:"policy"`
	// Sequel is the id of the change that pushed it, once there is one.
	Sequel string `json:"pushed_as,omitempty"`
}

// linkStages lets only one change be another's sequel.
func linkStages(ctx context.Context, tx *sqlx.Tx, c Change) error {
	if c.Follows != "" {
		first, err := exec(ctx, tx, `UPDATE remainders SET sequel = ? WHERE change_id = ? AND sequel = ''`, c.ID, c.Follows)
		if err == nil && first == 0 {
			err = core.Invalidf("the change has gone to the other stations already")
		}
		return err
	} else if c.Remainder == nil {
		return nil
	}
	body, err := json.Marshal(c.Remainder)
	if err != nil {
		return err
	}
	return run(ctx, tx, `INSERT INTO remainders VALUES (?, ?, '')`, c.ID, string(body))
}

func (s *Store) addStages(ctx context.Context, to *Change) error {
	rows, err := all[struct {
		Change       string `db:"change_id"`
		Body, Sequel string
	}](ctx, s.db, `SELECT * FROM remainders WHERE change_id = ? OR sequel = ?`, to.ID, to.ID)
	for _, row := range rows {
		if row.Sequel == to.ID {
			to.Follows = row.Change
		} else {
			to.Remainder = &Remainder{Sequel: row.Sequel}
			err = json.Unmarshal([]byte(row.Body), to.Remainder)
		}
	}
	return err
}
