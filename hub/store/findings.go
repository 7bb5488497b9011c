package store

import (
	"context"
	"encoding/json"
	"errors"

	"andon/agent/wire"
)

// Evidence names the inspections whose frames show a finding as it opened, which is when its
// station sent them. Each is empty unless the hub has the frame.
func (s *Store) Evidence(ctx context.Context, station, findingID string) (then, now string, err error) {
	body, err := one[[]byte](ctx, s.db, `SELECT body FROM records WHERE station = ? AND id = ?`, station, findingID)
	var opened wire.Finding
	if errors.Is(err, ErrNotFound) || err == nil && json.Unmarshal(body, &opened) != nil {
		return "", "", nil
	}
	for _, id := range []*string{&opened.Then, &opened.Now} {
		if _, lack := frameOf(ctx, s.db, Ref{Station: station, ID: *id}); errors.Is(lack, ErrNotFound) {
			*id = ""
		} else {
			err = errors.Join(err, lack)
		}
	}
	return opened.Then, opened.Now, err
}
