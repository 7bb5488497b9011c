package buffer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"
)

// ErrDamaged means that what was stored cannot be read back.
var ErrDamaged = errors.New("damaged")

// A document is a small value in two files of its own, so it outlives damage to the outbox and to
// either file.
type document struct {
	Format int             `json:"format"`
	CRC    uint32          `json:"crc32"`
	Value  json.RawMessage `json:"value"`
}

func copies(folder, name string) []string {
	return []string{filepath.Join(folder, name+".json"), filepath.Join(folder, name+".copy.json")}
}

// Save stores value, as JSON, under name. When it returns nil, that is on the disk; when it does
// not, the old value still is. Calls for one name must not overlap.
func Save[T any](f *Folder, name string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	file, err := json.Marshal(document{Format, crc32.ChecksumIEEE(encoded), encoded})
	if err != nil {
		return err
	}
	write := func(path string) error {
		return f.withRoom(func() error { return renameio.WriteFile(path, file, 0o640, renameio.WithTempDir(f.path)) })
	}
	paths := copies(f.path, name)
	if err := write(paths[0]); err != nil {
		return fmt.Errorf("storing the %s: %w", name, err)
	}
	if write(paths[1]) != nil {
		_ = os.Remove(paths[1]) // no second copy is safer than an outdated one
	}
	return syncFolder(filepath.Dir(paths[0]))
}

// Load returns what Save stored, or the zero value if nothing was. If neither copy can be read,
// the error is ErrDamaged. It takes the folder's path, and works while another process has that open.
func Load[T any](folder, name string) (T, error) {
	var (
		zero    T
		problem error
	)
	for _, path := range copies(folder, name) {
		file, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if errors.Is(err, fs.ErrPermission) {
			return zero, err
		}
		var (
			stored document
			value  T
		)
		readable := err == nil && json.Unmarshal(file, &stored) == nil
		if readable && stored.Format > Format {
			return zero, laterFormat(path, stored.Format)
		}
		if readable && stored.CRC == crc32.ChecksumIEEE(stored.Value) && json.Unmarshal(stored.Value, &value) == nil {
			return value, nil
		}
		problem = fmt.Errorf("%s is %w, and so is its copy", copies(folder, name)[0], ErrDamaged)
	}
	return zero, problem
}

// mendDocuments refuses a later format before anything is changed. Then it makes the two copies of
// each document agree again, since a spoilt or outdated one is no use when the other fails, and
// removes what a crash left half written.
func (f *Folder) mendDocuments() error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	values := map[string]json.RawMessage{}
	var unfinished []string
	for _, entry := range entries {
		name, isDocument := strings.CutSuffix(entry.Name(), ".json")
		if isDocument {
			name = strings.TrimSuffix(name, ".copy")
			if values[name], err = Load[json.RawMessage](f.path, name); err != nil && !errors.Is(err, ErrDamaged) {
				return err
			}
		} else if unfinishedName.MatchString(name) {
			unfinished = append(unfinished, name)
		}
	}
	for name, value := range values {
		first, _ := os.ReadFile(copies(f.path, name)[0])
		if second, _ := os.ReadFile(copies(f.path, name)[1]); value != nil && !bytes.Equal(first, second) {
			_ = Save(f, name, value) // one good copy is enough to start on
		}
	}
	for _, name := range unfinished {
		_ = os.Remove(filepath.Join(f.path, name))
	}
	return nil
}

// unfinishedName is what renameio calls a file until it is whole.
var unfinishedName = regexp.MustCompile(`^\..+\.json\d+$`)
