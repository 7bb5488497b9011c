package models

import (
	"bytes"
	"context"
	"path/filepath"

	"gocv.io/x/gocv"

	"andon/hub/export/split"
	"andon/hub/thresholds"
	"andon/infer/teach"
	"andon/internal/core"
)

// Builtin names the backbone that needs no file.
const Builtin = "builtin"

const builtinIsWeaker = "It was built on the builtin backbone, which is weaker than a pretrained one. " +
	"Start the hub with --backbone FILE, or run andon teach with --download once on its computer, and retrain."

func (w *Workshop) backbone() (_ teach.Backbone, name string, err error) {
	path := w.Backbone
	if path == "" {
		// Where there is no cache, nothing has been downloaded.
		if cached, there, _ := teach.Default.Cached(); there {
			path = cached
		}
	}
	if path == "" || path == Builtin {
		return teach.Builtin(), Builtin, nil
	}
	backbone, err := teach.OpenBackbone(path)
	return backbone, filepath.Base(path), err
}

// Retrain teaches a model on the older of a rule's labels, chooses thresholds on the next, and
// compares it with what runs on the newest. It returns while that goes on.
func (w *Workshop) Retrain(ctx context.Context, from Source, by string) (Candidate, error) {
	return w.begin(ctx, Candidate{Job: newJob(by), Source: from}, w.retrain)
}

func (w *Workshop) retrain(ctx context.Context, c *Candidate, subject thresholds.Subject, report func(Progress)) error {
	if focus := subject.Running.Focus; len(focus.Expect) > 0 || !focus.Concerns(string(core.Defect)) {
		return core.Invalidf("the rule looks for certain classes, and a retrained model knows only good and defect; train a detector on an export and upload it, or take classes and expect out of the rule")
	}
	all, err := w.frames(ctx, c.Source, subject)
	if err != nil {
		return err
	}
	sides, err := w.divide(ctx, all, c.holding(all.toHold(subject.Model)), report)
	if err != nil {
		return err
	}
	if c.Learned = sides[split.Train].tally(); c.Learned.Good < teach.MinGood {
		return core.Invalidf("of the rule's %d labelled frames, the older ones, which are learned from, hold %d good parts, and teaching needs %d; "+
			"label more in Review, and from more than these %d lots, since the newest are held out whole", len(all), c.Learned.Good, teach.MinGood, all.tally().Lots)
	}
	c.LearnedUntil = c.Learned.To
	if err := w.teach(ctx, c, sides[split.Train], report); err != nil {
		return err
	}
	return w.compare(ctx, c, subject, sides[split.Validation], sides[split.Test], len(sides[split.LeftOut]), report)
}

func (w *Workshop) teach(ctx context.Context, c *Candidate, from frames, report func(Progress)) error {
	backbone, name, err := w.backbone()
	if err != nil {
		return err
	}
	if c.Backbone = name; name == Builtin {
		c.Notes = append(c.Notes, builtinIsWeaker)
	}
	examples := make([]teach.Example, len(from))
	for i, f := range from {
		examples[i] = teach.Example{Label: f.Label, Name: "inspection " + f.ID, Lot: f.Lot, Part: f.Part, Load: func() (gocv.Mat, error) { return w.load(ctx, f.Ref) }}
	}
	result, err := teach.Fit(ctx, examples, backbone, teach.Options{LearnAll: true, Progress: func(p teach.Progress) {
		report(Progress{Stage: string(p.Stage), Done: p.Done, Total: p.Total})
	}})
	if err != nil {
		return err
	}
	const mostSuspects = 10
	c.Notes = append(c.Notes, result.Warnings...)
	for _, suspect := range result.Suspects[:min(len(result.Suspects), mostSuspects)] {
		c.Suspects = append(c.Suspects, from[suspect.Index].Ref)
	}
	c.Model, err = w.shelve(ctx, Files{ONNX: bytes.NewReader(result.ONNX)}, false)
	return err
}
