package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

const framesFolder = "frames"

// folder is the shelf of a single hub.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name[:2], name) }

func (f folder) put(pictures map[string][]byte) error {
	if len(pictures) == 0 {
		return nil
	}
	var writing errgroup.Group
	writing.SetLimit(16)
	for name, picture := range pictures {
		writing.Go(func() error {
			shelf := filepath.Dir(f.path(name))
			if err := os.MkdirAll(shelf, 0o700); err != nil {
				return err
			}
			if err := renameio.WriteFile(f.path(name), picture, 0o600, renameio.WithTempDir(shelf)); err != nil {
				return err
			}
			return syncPath(shelf)
		})
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	return syncPath(string(f))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func (f folder) get(name string) ([]byte, error) {
	picture, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNotFound
	}
	return picture, err
}

func (f folder) remove(name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
