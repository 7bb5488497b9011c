package store

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// Backup copies the store as of one moment into an empty folder, while a hub goes on using it.
// It counts the frames that it copied, and those whose files were gone.
func (s *Store) Backup(ctx context.Context, to string) (frames, gone int, err error) {
	path := filepath.Join(to, DatabaseFile)
	if err := createPrivate(path); err != nil {
		return 0, 0, err
	}
	// The readers may not write even another file. This holds up only writers in this process.
	if _, err := s.writer.ExecContext(ctx, `VACUUM INTO ?`, path); err != nil {
		return 0, 0, err
	}
	if err := syncPath(path); err != nil {
		return 0, 0, err
	}
	copied, err := Open(ctx, to)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, copied.Close()) }()
	listed, err := all[Frame](ctx, copied.db, `SELECT * FROM frames`)
	if err != nil {
		return 0, 0, err
	}
	var missing []Frame
	for some := range slices.Chunk(listed, 32) {
		pictures := map[string][]byte{}
		for _, frame := range some {
			if picture, err := s.pictures.get(frame.file()); errors.Is(err, ErrNotFound) {
				missing = append(missing, frame)
			} else if pictures[frame.file()] = picture; err != nil {
				return 0, 0, err
			}
		}
		if err := errors.Join(ctx.Err(), copied.pictures.put(pictures)); err != nil {
			return 0, 0, err
		}
	}
	// Retention may have removed some meanwhile.
	_, err = copied.removeFrames(ctx, missing)
	return len(listed) - len(missing), len(missing), errors.Join(err, s.copyModels(ctx, copied))
}
