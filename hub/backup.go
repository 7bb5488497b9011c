package hub

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"andon/hub/access"
	"andon/hub/store"
	"andon/internal/core"
)

// BackedUp describes a finished backup.
type BackedUp struct {
	Folder string `json:"folder"`
	Frames int    `json:"frames"`
	// Gone counts the frames whose files were no longer there.
	Gone int `json:"frames_gone"`
}

// Backup copies the hub in the folder data, running or not, to a new folder on which a hub can start.
// That folder appears only once it is whole.
func Backup(ctx context.Context, data, to string) (done BackedUp, err error) {
	original, err := store.OpenExisting(ctx, data)
	if err != nil {
		return done, err
	}
	defer original.Close()
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return done, core.Invalidf("%s exists already; name a new folder, so that no earlier backup is touched", to)
	}
	done.Folder = filepath.Clean(to)
	partial, err := os.MkdirTemp(filepath.Dir(done.Folder), filepath.Base(done.Folder)+".partial-")
	if err != nil {
		return done, core.Invalidf("the backup needs a folder that it can write to: %w", err)
	}
	defer os.RemoveAll(partial)
	if done.Frames, done.Gone, err = original.Backup(ctx, partial); err != nil {
		return done, err
	}
	if err := copyAuthority(data, partial); err != nil {
		return done, err
	}
	if err := os.Rename(partial, done.Folder); err != nil {
		return done, err
	}
	folder, err := os.Open(done.Folder)
	if err != nil {
		return done, err
	}
	defer folder.Close()
	return done, unix.Syncfs(int(folder.Fd()))
}

// copyAuthority keeps the keys private, which os.CopyFS would not. The stations trust
// only this authority, so without it each would have to join again.
func copyAuthority(data, to string) error {
	from, to := filepath.Join(data, access.TLSFolder), filepath.Join(to, access.TLSFolder)
	files, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err = errors.Join(err, os.Mkdir(to, 0o700))
	for _, file := range files {
		content, readErr := os.ReadFile(filepath.Join(from, file.Name()))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(to, file.Name()), content, 0o600))
	}
	return err
}
