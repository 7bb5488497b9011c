package models

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"andon/infer"
	"andon/infer/probe"
	"andon/internal/core"
)

// oneCore leaves the others to the hub's pages and its stations.
var oneCore = infer.Options{Runtime: infer.ONNXRuntime, Threads: 1}

// Files are a model's. Card is nil if that is inside the ONNX file.
type Files struct{ ONNX, Card io.Reader }

// Upload takes a model that was trained elsewhere, once a child process has run it, and goes on to
// compare it in the background. learnedUntil is as in Candidate.
func (w *Workshop) Upload(ctx context.Context, files Files, from Source, learnedUntil time.Time, by string) (Candidate, error) {
	if _, err := w.subject(ctx, from.RuleRef); err != nil {
		return Candidate{}, err
	}
	model, err := w.shelve(ctx, files, true)
	if err != nil {
		return Candidate{}, err
	}
	return w.begin(ctx, Candidate{Job: newJob(by), Source: from, Model: model, LearnedUntil: learnedUntil}, w.compareOnLater)
}

// shelve keeps a model in the store. A foreign one must first pass its check.
func (w *Workshop) shelve(ctx context.Context, files Files, foreign bool) (core.ModelHash, error) {
	folder, err := os.MkdirTemp("", "andon-model-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, infer.BundledModel)
	if err = writeFile(path, files.ONNX); err == nil && files.Card != nil {
		err = writeFile(filepath.Join(folder, "model.yaml"), files.Card)
	}
	if err == nil && foreign {
		_, err = probe.TryInChild(ctx, path, oneCore)
		err = core.Invalid(err)
	}
	if err != nil {
		return "", err
	}
	bundle, model, err := infer.Bundle(path)
	if err != nil {
		return "", err
	}
	return model, w.Store.KeepModel(ctx, model, bundle)
}

func writeFile(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// open loads a model from the store. The caller closes it.
func (w *Workshop) open(ctx context.Context, model core.ModelHash) (*infer.Model, error) {
	bundle, err := w.Store.Model(ctx, model)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "andon-model-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	archive, err := zip.NewReader(bytes.NewReader(bundle), int64(len(bundle)))
	if err == nil {
		err = os.CopyFS(folder, archive) // which verifies the archive's checksums
	}
	if err != nil {
		return nil, fmt.Errorf("the files of model %s cannot be unpacked; retrain, or upload it again: %w", model.Short(), err)
	}
	return infer.Load(filepath.Join(folder, infer.BundledModel), oneCore)
}
