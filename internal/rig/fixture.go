package rig

import (
	"archive/zip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Fixtures calls check on a copy of each testdata/NAME-*.zip: a folder as some release wrote it.
//
// Where there is none for the present format, write fills one, and the test fails so that it gets
// committed. An existing one is never written again.
func Fixtures(t *testing.T, name, format string, write, check func(t *testing.T, folder string)) {
	if path := filepath.Join("testdata", name+"-"+format+".zip"); missing(path) {
		folder := t.TempDir()
		write(t, folder)
		require.NoError(t, archive(folder, path))
		t.Errorf("format %s is new, so %s has been written; commit it", format, path)
	}
	paths, _ := filepath.Glob(filepath.Join("testdata", name+"-*.zip"))
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			files, err := zip.OpenReader(path)
			require.NoError(t, err)
			defer files.Close()
			folder := t.TempDir()
			require.NoError(t, os.CopyFS(folder, files))
			check(t, folder)
		})
	}
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func archive(folder, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	files := zip.NewWriter(file)
	return errors.Join(files.AddFS(os.DirFS(folder)), files.Close(), file.Close())
}
