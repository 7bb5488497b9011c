// Package folder finds each image that arrives in a folder, once. It knows nothing of what is in the
// files: its caller says when one is not yet whole.
package folder

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"andon/internal/picture"
)

// File is one version of an image.
type File struct {
	Name     string // relative to the folder
	Path     string
	Size     int64
	Modified time.Time
	Arrived  time.Time // when it last changed, by the file system's clock, which no uploader can set
	Seen     time.Time // when this version was first noticed
}

func (f File) same(other File) bool { return f.Size == other.Size && f.Modified.Equal(other.Modified) }

// Unchanged reports whether this version is still the one on disk.
func (f File) Unchanged() bool {
	info, err := os.Stat(f.Path)
	return err == nil && info.Size() == f.Size && info.ModTime().Equal(f.Modified)
}

func stat(root, name string) (File, error) {
	path := filepath.Join(root, name)
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, fs.ErrNotExist
	}
	arrived := time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
	return File{name, path, info.Size(), info.ModTime(), arrived, time.Now()}, nil
}

func olderFirst(a, b File) int {
	return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(a.Name, b.Name))
}

// ignored covers uploaders' temporary names, and the thumbnails and bins of desktops and file servers.
func ignored(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~") || strings.Contains(name, ".tmp.") ||
		slices.Contains([]string{"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "lost+found", "system volume information"}, name)
}

func isImage(name string) bool { return picture.IsImageName(name) && !ignored(name) }

func unreadable(root string, err error) error {
	if os.IsNotExist(err) {
		return fmt.Errorf("the folder %s does not exist: create or mount it", root)
	}
	return fmt.Errorf("the folder cannot be read: %w", err)
}

// Newest returns up to count images, the newest first.
func Newest(ctx context.Context, root string, count int) ([]File, error) {
	var files []File
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return unreadable(root, err)
		case entry.IsDir() && name != "." && ignored(entry.Name()):
			return fs.SkipDir
		case isImage(entry.Name()):
			if file, err := stat(root, name); err == nil {
				files = append(files, file)
			}
		}
		return ctx.Err()
	})
	slices.SortFunc(files, func(a, b File) int { return olderFirst(b, a) })
	return files[:min(count, len(files))], err
}
