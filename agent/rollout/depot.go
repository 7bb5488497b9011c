// Package rollout keeps the models that a centre pushes: it receives a bundle piece by piece,
// resumes after any interruption, and lets a model in only after a child process has run it.
package rollout

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/infer"
	"andon/internal/core"
)

// Depot is the folder of pushed models, inside a data folder. Each has a folder named by its hash,
// which appears only when the model is whole and checked.
type Depot struct {
	path     string
	mu       sync.Mutex
	offer    wire.ModelOffer // the one being received
	failed   error           // why a piece of it could not be written
	checking bool
}

// Open does not touch the disk.
func Open(data string) *Depot { return &Depot{path: filepath.Join(data, "models")} }

func (d *Depot) folder(model core.ModelHash) string {
	return filepath.Join(d.path, strings.TrimPrefix(string(model), "sha256:"))
}

const partSuffix = ".part"

func (d *Depot) part(offer wire.ModelOffer) string {
	return filepath.Join(d.path, offer.SHA256+partSuffix)
}

// Path returns a staged model's file, or "".
func (d *Depot) Path(model core.ModelHash) string {
	path := filepath.Join(d.folder(model), infer.BundledModel)
	if _, err := os.Stat(path); err != nil || !model.WellFormed() {
		return ""
	}
	return path
}

// Staged lists the models, the most recently staged first.
func (d *Depot) Staged() (models []core.ModelHash) {
	entries, _ := os.ReadDir(d.path)
	stagedAt := map[core.ModelHash]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && core.ModelHash("sha256:"+entry.Name()).WellFormed() {
			models = append(models, core.ModelHash("sha256:"+entry.Name()))
			stagedAt[models[len(models)-1]] = info.ModTime()
		}
	}
	slices.SortFunc(models, func(a, b core.ModelHash) int { return stagedAt[b].Compare(stagedAt[a]) })
	return models
}

// Prune removes models, except those in use and the few that were staged last.
func (d *Depot) Prune(inUse []core.ModelHash) {
	const spare = 8
	unused := slices.DeleteFunc(d.Staged(), func(model core.ModelHash) bool { return slices.Contains(inUse, model) })
	for _, model := range unused[min(spare, len(unused)):] {
		_ = os.RemoveAll(d.folder(model))
	}
}

// ErrBusy means that the offer should be repeated in a moment.
var ErrBusy = errors.New("the station is checking a model")

// Offer makes this the bundle that pieces are taken for, and says how far it has come. If it is
// whole and not yet staged, check is not nil, and must be called; it may take a minute.
func (d *Depot) Offer(offer wire.ModelOffer) (staging wire.Staging, check func(context.Context, Limits) (wire.Staging, error), err error) {
	if !offer.Model.WellFormed() || !core.ModelHash("sha256:"+offer.SHA256).WellFormed() || offer.Bytes <= 0 || offer.Bytes > wire.MaxBundleBytes {
		return staging, nil, core.Invalidf("an offer needs model, the bundle's sha256 in hex, and its bytes, at most %d MB", wire.MaxBundleBytes>>20)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.checking {
		return staging, nil, ErrBusy
	}
	if path := d.Path(offer.Model); path != "" {
		if hash, _ := infer.Hash(path); hash == offer.Model { // otherwise it has decayed, and is sent again
			_ = os.Chtimes(d.folder(offer.Model), time.Time{}, time.Now())
			return wire.Staging{Received: offer.Bytes, Staged: true}, nil, nil
		}
	}
	if staging.Received, err = d.resume(offer); err != nil || staging.Received < offer.Bytes {
		return staging, nil, err
	}
	d.checking = true
	return staging, func(ctx context.Context, limits Limits) (wire.Staging, error) {
		ms, err := d.install(ctx, offer, limits)
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.checking = false; ctx.Err() == nil { // after a stop, the bytes are still good
			_ = os.Remove(d.part(offer))
		}
		return wire.Staging{Received: offer.Bytes, Staged: err == nil, MS: ms}, err
	}, nil
}

// resume keeps one unfinished bundle, so that abandoned ones cannot fill the disk.
func (d *Depot) resume(offer wire.ModelOffer) (received int64, err error) {
	if err := os.MkdirAll(d.path, 0o750); err != nil {
		return 0, err
	}
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if path := filepath.Join(d.path, entry.Name()); strings.HasSuffix(path, partSuffix) && path != d.part(offer) {
			_ = os.Remove(path)
		}
	}
	failed := d.failed
	if d.offer, d.failed = offer, nil; failed != nil {
		return 0, fmt.Errorf("storing the model: %w", failed)
	}
	if info, err := os.Stat(d.part(offer)); err == nil {
		received = info.Size()
	}
	return received, err
}

// Take appends a piece, if it is the next one of the bundle on offer.
func (d *Depot) Take(piece wire.Piece, content []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.checking || piece.SHA256 != d.offer.SHA256 || piece.Offset+int64(len(content)) > d.offer.Bytes {
		return
	}
	file, err := os.OpenFile(d.part(d.offer), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o640)
	if err != nil {
		d.failed = err
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() == piece.Offset {
		_, err = file.Write(content)
		d.failed = cmp.Or(d.failed, err)
	}
}

func (d *Depot) install(ctx context.Context, offer wire.ModelOffer, limits Limits) (ms float64, err error) {
	unpacked := filepath.Join(d.path, "checking")
	_ = os.RemoveAll(unpacked)
	defer os.RemoveAll(unpacked)
	if err := unpack(d.part(offer), offer.SHA256, unpacked); err != nil {
		return 0, err
	}
	if ms, err = vet(ctx, filepath.Join(unpacked, infer.BundledModel), offer, limits); err != nil {
		return ms, err
	}
	_ = os.RemoveAll(d.folder(offer.Model))
	if err := cmp.Or(syncTree(unpacked), os.Rename(unpacked, d.folder(offer.Model))); err != nil {
		return ms, err
	}
	return ms, syncTree(d.path)
}

func unpack(bundle, checksum, into string) error {
	file, err := os.Open(bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, file)
	if err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != checksum {
		return errors.New("the bundle does not match its checksum; send it again")
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return fmt.Errorf("the bundle is not a whole ZIP archive: %w", err)
	}
	const maxFiles = 1000
	var total uint64
	for _, entry := range archive.File {
		if total += min(entry.UncompressedSize64, wire.MaxBundleBytes+1); total > wire.MaxBundleBytes || len(archive.File) > maxFiles {
			return fmt.Errorf("the bundle unpacks to more than %d MB or %d files", wire.MaxBundleBytes>>20, maxFiles)
		}
		if !filepath.IsLocal(entry.Name) || entry.Mode()&fs.ModeType&^fs.ModeDir != 0 {
			return fmt.Errorf("the bundle holds %.80q, which is not a plain file inside it", entry.Name)
		}
	}
	return os.CopyFS(into, archive)
}

// syncTree makes sure that a policy which outlives a power cut finds its model.
func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Sync()
	})
}
