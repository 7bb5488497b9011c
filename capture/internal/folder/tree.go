package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// A second change within so long may leave a directory's modification time as it is.
	coarsestClock = 2 * time.Second
	// Each poll checks this many of the directories and files in turn, and as many that changed lately.
	checksPerPoll = 64
	// A listing is repeated no sooner than this many times its own duration: the first after it
	// found something that inotify had not announced, the second after it did not.
	busyRest, idleRest = 10, 200
)

type directory struct {
	modified time.Time
	changed  time.Time // when modified was first seen
	listed   time.Time
	rest     time.Duration
	files    map[string]File // by their name relative to the root
	folders  map[string]bool
}

// tree mirrors what is on disk, at a cost per poll that does not grow with the number of files.
// inotify makes it quick, but nothing depends on that: it is silent on network shares.
type tree struct {
	root        string
	notify      *fsnotify.Watcher // nil if there is none to be had
	directories map[string]*directory
	folderTurns rota
	fileTurns   rota

	checks atomic.Uint64

	arrived func(File)
	left    func(name string)
}

// poll returns an error if a directory cannot be read, after doing what it can without it.
func (t *tree) poll() error {
	err := t.visit(".")
	for _, name := range t.folderTurns.next(t.folderNames) {
		if t.directories[name] != nil && name != "." {
			err = errors.Join(err, t.visit(name))
		}
	}
	// A file that is written again in place does not change its directory.
	for _, name := range t.fileTurns.next(t.fileNames) {
		t.check(name)
	}
	return err
}

func (t *tree) folderNames() (names []string) {
	for name := range t.directories {
		names = append(names, name)
	}
	return names
}

func (t *tree) fileNames() (names []string) {
	for _, dir := range t.directories {
		for name := range dir.files {
			names = append(names, name)
		}
	}
	return names
}

// visit lists a directory if it may have changed.
func (t *tree) visit(name string) error {
	path := filepath.Join(t.root, name)
	info, err := os.Stat(path)
	if err != nil {
		t.drop(name)
		if name != "." && os.IsNotExist(err) {
			return nil
		}
		return unreadable(path, err)
	}
	dir, now := t.directories[name], time.Now()
	if dir == nil {
		dir = &directory{files: map[string]File{}}
		t.directories[name] = dir
	}
	if !info.ModTime().Equal(dir.modified) {
		dir.modified, dir.changed = info.ModTime(), now
		t.folderTurns.favour(name)
	}
	// Some shares never update a directory's time, so even a quiet one is listed now and then.
	quiet := dir.listed.Sub(dir.changed) > coarsestClock
	if wait := now.Sub(dir.listed); wait < dir.rest || quiet && wait < max(5*time.Second, 20*dir.rest) {
		return nil
	}
	if t.notify != nil {
		_ = t.notify.Add(path) // past the limit on watches, polling does the work
	}
	return t.list(name, dir)
}

func (t *tree) list(name string, dir *directory) error {
	start := time.Now()
	entries, err := readUnsorted(filepath.Join(t.root, name))
	if os.IsNotExist(err) && name != "." {
		return nil
	} else if err != nil {
		t.folderTurns.favour(name) // so that every poll reports it
		return unreadable(filepath.Join(t.root, name), err)
	}
	took, first := time.Since(start), dir.listed.IsZero()
	dir.listed, dir.rest = start, idleRest*took
	present, folders := make(map[string]bool, len(entries)), map[string]bool{}
	for _, entry := range entries {
		child := filepath.Join(name, entry.Name())
		if entry.IsDir() && !ignored(entry.Name()) {
			folders[child] = true
			if known := t.directories[child]; known == nil || known.listed.IsZero() {
				err = errors.Join(err, t.visit(child))
			}
		} else if _, known := dir.files[child]; known {
			present[child] = true
		} else if isImage(entry.Name()) {
			present[child] = true
			t.check(child)
			dir.rest = busyRest * took
		}
	}
	if first {
		dir.rest = busyRest * took
	}
	for child := range dir.files {
		if !present[child] {
			t.check(child)
		}
	}
	for child := range dir.folders {
		if !folders[child] {
			t.drop(child)
		}
	}
	dir.folders = folders
	return err
}

func readUnsorted(path string) ([]fs.DirEntry, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return handle.ReadDir(-1)
}

// check brings one file up to date.
func (t *tree) check(name string) {
	dir := t.directories[filepath.Dir(name)]
	if dir == nil {
		return
	}
	t.checks.Add(1)
	old, known := dir.files[name]
	file, err := stat(t.root, name)
	switch {
	case err != nil && known:
		delete(dir.files, name)
		t.left(name)
	case err == nil && (!known || !file.same(old)):
		dir.files[name] = file
		if known || time.Since(file.Arrived) < time.Hour {
			t.fileTurns.favour(name)
		}
		t.arrived(file)
	}
}

func (t *tree) current(name string) (File, bool) {
	if dir := t.directories[filepath.Dir(name)]; dir != nil {
		file, known := dir.files[name]
		return file, known
	}
	return File{}, false
}

func (t *tree) drop(name string) {
	dir := t.directories[name]
	if dir == nil {
		return
	}
	delete(t.directories, name)
	for child := range dir.files {
		t.left(child)
	}
	for child := range dir.folders {
		t.drop(child)
	}
}

// heed follows up what inotify says about a path.
func (t *tree) heed(path string) {
	name, err := filepath.Rel(t.root, path)
	if err != nil || ignored(filepath.Base(name)) {
		return
	}
	if isImage(filepath.Base(name)) {
		t.check(name)
	} else if info, err := os.Lstat(path); err == nil && info.IsDir() && t.directories[name] == nil {
		_ = t.visit(name) // the next poll meets the same error, and reports it
	}
}
