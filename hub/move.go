package hub

import (
	"context"
	"log/slog"

	"andon/hub/store"
)

// Move copies the hub in the folder data to servers. It refuses a hub that runs, which would go on
// acking records that the copy lacks.
func Move(ctx context.Context, data string, to store.Servers, log *slog.Logger) (store.Moved, error) {
	original, err := store.OpenExisting(ctx, data)
	if err != nil {
		return store.Moved{}, err
	}
	defer original.Close()
	unlock, err := lock(data)
	if err != nil {
		return store.Moved{}, err
	}
	defer unlock()
	shared, err := store.Connect(ctx, to)
	if err != nil {
		return store.Moved{}, err
	}
	defer shared.Close()
	return original.MoveTo(ctx, shared, log)
}
