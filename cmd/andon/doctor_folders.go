package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"andon/agent/doctor"
	"andon/agent/wire"
	"andon/capture"
	"andon/decide/drift"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
)

// An album is the readable images of a folder.
type album struct {
	paths   []string
	surveys []*core.Survey
	scores  []float64
}

func (c doctorCommand) compareFolders(ctx context.Context) (*doctor.Report, error) {
	var model *infer.Model
	if c.Model != "" {
		var err error
		if model, err = infer.Load(c.Model, infer.Options{}); err != nil {
			return nil, err
		}
		defer model.Close()
	}
	report := &doctor.Report{Time: time.Now().UTC(), Findings: []doctor.Finding{}, Pictures: map[string][]byte{}}
	then, err := readAlbum(ctx, c.Baseline, model, report)
	if err != nil {
		return nil, err
	}
	now, err := readAlbum(ctx, c.Now, model, report)
	if err != nil {
		return nil, err
	}
	report.Baseline = &doctor.Folder{Path: c.Baseline, Pictures: len(then.paths), Stats: drift.MedianStats(then.surveys)}
	report.Now = &doctor.Folder{Path: c.Now, Pictures: len(now.paths), Stats: drift.MedianStats(now.surveys)}
	const few = 10
	if min(len(then.paths), len(now.paths)) < few {
		report.Notes = append(report.Notes, fmt.Sprintf("With fewer than %d pictures in a folder, an odd part can look like a fault, and a mild fault can be missed.", few))
	}

	signs := drift.Learn(then.surveys).Compare(now.surveys)
	var effect *drift.Effect
	if model != nil {
		var moved drift.Sign
		if moved, effect = drift.CompareScores(then.scores, now.scores); moved.Strength >= 1 && len(signs) == 0 {
			signs = append(signs, moved)
		}
	}
	thenPath, nowPath := then.paths[drift.Typical(then.surveys)], now.paths[drift.Typical(now.surveys)]
	for _, sign := range signs {
		f := doctor.FindingOf(wire.NewFinding("The camera", drift.Finding{Sign: sign, Effect: effect, Then: thenPath, Now: nowPath}))
		f.CameraName = ""
		report.Findings = append(report.Findings, f)
	}
	for _, path := range []string{thenPath, nowPath} {
		if c.HTML != "" && err == nil {
			report.Pictures[path], err = asJPEG(path)
		}
	}
	return report, err
}

// asJPEG gives a browser what it can show, whatever the file is.
func asJPEG(path string) ([]byte, error) {
	img, err := picture.Load(path)
	if err != nil {
		return nil, err
	}
	defer img.Close()
	return picture.EncodeJPEG(img)
}

// readAlbum notes in the report what it leaves out.
func readAlbum(ctx context.Context, folder string, model *infer.Model, report *doctor.Report) (a album, err error) {
	images, err := findImages([]string{folder})
	if err != nil {
		return a, err
	}
	const most = 500 // more would not move a median
	if all := images; len(all) > most {
		images = make([]foundImage, most)
		for i := range images {
			images[i] = all[i*len(all)/most]
		}
		report.Notes = append(report.Notes, fmt.Sprintf("Of the %d images in %s, %d were read, evenly spread.", len(all), folder, most))
	}
	var unread []error
	err = inOrder(ctx, images, func(image foundImage) reading { return readImage(image.path, model) }, func(r reading) error {
		if r.err != nil {
			unread = append(unread, r.err)
		} else {
			a.paths, a.surveys, a.scores = append(a.paths, r.path), append(a.surveys, &r.survey), append(a.scores, r.score)
		}
		return nil
	})
	if err == nil && len(a.paths) == 0 {
		return a, core.Invalidf("no image in %s can be used: %w", folder, unread[0])
	} else if len(unread) > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("Of the images in %s, %d could not be used, such as %v", folder, len(unread), unread[0]))
	}
	return a, err
}

type reading struct {
	path   string
	survey core.Survey
	score  float64
	err    error
}

func readImage(path string, model *infer.Model) reading {
	img, err := picture.Load(path)
	if err != nil {
		return reading{err: err}
	}
	defer img.Close()
	r := reading{path: path, survey: capture.Measure(img)}
	if !drift.Measured(&r.survey) {
		err = errors.New("it is under 3 pixels a side")
	} else if model != nil {
		var evidence core.Evidence
		if evidence, err = model.Score(img); err == nil {
			r.score = float64(evidence.Top().Score)
		}
	}
	if err != nil {
		r.err = fmt.Errorf("%s: %w", path, err)
	}
	return r
}
