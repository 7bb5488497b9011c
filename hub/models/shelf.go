package models

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"andon/agent/rollout"
	"andon/infer"
	"andon/internal/core"
)

// folder holds, in the hub's, a folder for each model, which appears only when it is whole.
const folder = "models"

// Files are a model's. Card is nil if that is inside the ONNX file.
type Files struct{ ONNX, Card io.Reader }

// Path is that of a candidate's ONNX file.
func (w *Workshop) Path(model core.ModelHash) string {
	return filepath.Join(w.Data, folder, strings.TrimPrefix(string(model), "sha256:"), infer.BundledModel)
}

// shelve keeps a model, if check can tell its hash.
func (w *Workshop) shelve(files Files, check func(path string) (core.ModelHash, error)) (core.ModelHash, error) {
	if err := os.MkdirAll(filepath.Join(w.Data, folder), 0o700); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Join(w.Data, folder), ".partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	path := filepath.Join(partial, infer.BundledModel)
	if err = writeSynced(path, files.ONNX); err == nil && files.Card != nil {
		err = writeSynced(filepath.Join(partial, "model.yaml"), files.Card)
	}
	if err != nil {
		return "", err
	}
	model, err := check(path)
	if err != nil {
		return "", err
	}
	if kept, _ := infer.Hash(w.Path(model)); kept == model {
		return model, nil
	}
	shelf := filepath.Dir(w.Path(model))
	return model, errors.Join(os.RemoveAll(shelf), os.Rename(partial, shelf))
}

func writeSynced(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// Upload takes a model that was trained elsewhere, once a child process has run it, and goes on to
// compare it in the background. learnedUntil is as in Candidate.
func (w *Workshop) Upload(ctx context.Context, files Files, from Source, learnedUntil time.Time, by string) (Candidate, error) {
	if _, err := w.subject(ctx, from.RuleRef); err != nil {
		return Candidate{}, err
	}
	model, err := w.shelve(files, func(path string) (core.ModelHash, error) {
		timing, err := rollout.TryInChild(ctx, path, infer.Options{Runtime: "onnxruntime", Threads: 1})
		return timing.Model, core.Invalid(err)
	})
	if err != nil {
		return Candidate{}, err
	}
	return w.begin(ctx, Candidate{Job: newJob(by), Source: from, Model: model, LearnedUntil: learnedUntil}, w.compareOnLater)
}

// Backup copies the models of the hub in the folder data into another hub's folder.
func Backup(data, to string) error {
	shelves, err := os.ReadDir(filepath.Join(data, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, shelf := range shelves {
		if name := shelf.Name(); !strings.HasPrefix(name, ".") {
			err = errors.Join(err, os.CopyFS(filepath.Join(to, folder, name), os.DirFS(filepath.Join(data, folder, name))))
		}
	}
	return err
}
