package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"gocv.io/x/gocv"

	"andon/agent/wire"
	"andon/decide"
	"andon/hub"
	"andon/infer"
	"andon/infer/teach"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/simline"
)

// teachModel fits a model to good parts alone, as on a line's first day.
func teachModel(ctx context.Context, path string) error {
	const parts = 32
	belt := newBelt(lessonSeed, func(o *simline.Options) { o.DefectRate = 0 })
	examples := make([]teach.Example, parts)
	for i := range examples {
		examples[i] = teach.Example{Label: core.Good, Load: func() (gocv.Mat, error) { return belt.Still(i + 1), nil }}
	}
	result, err := teach.Fit(ctx, examples, teach.Builtin(), teach.Options{LearnAll: true})
	if err != nil {
		return err
	}
	return os.WriteFile(path, result.ONNX, 0o640)
}

// seed gives the hub a past week, from the newest part back, so that its pages fill while they are read.
func (s *Site) seed(ctx context.Context) error {
	const week, batch = 6*24*time.Hour + 12*time.Hour, 40
	model, err := infer.Load(filepath.Join(s.Folder, modelFile), infer.Options{})
	if err != nil {
		return err
	}
	defer model.Close()
	var history []hub.Past
	end, random := time.Now().Add(-time.Hour), rand.New(rand.NewPCG(pastSeed, 0))
	for id := s.History; id > 0; id-- {
		age := float64(s.History-id) / float64(s.History)
		past, err := s.inspectPast(model, id, end.Add(-time.Duration(age*float64(week))), random.Float64())
		if err != nil {
			return err
		}
		// The last day's frames are left in the queue, for the visitor.
		if truth := s.past.Part(id); past.Sample.Drawn() && age > 1.0/7 {
			past.Label, past.LabelClass = truth.Label, string(truth.Defect)
		}
		if history = append(history, past); len(history) == batch || id == 1 {
			if err := s.hub.Seed(ctx, stationName, history); err != nil {
				return err
			}
			history = nil
		}
	}
	s.Tell(fmt.Sprintf("The hub has its simulated week of %d parts.", s.History))
	return nil
}

// inspectPast renders a part, and scores, decides and samples as the station would have.
func (s *Site) inspectPast(model *infer.Model, id int, at time.Time, random float64) (past hub.Past, err error) {
	still := s.past.Still(id)
	defer still.Close()
	evidence, err := model.Score(still)
	if err != nil {
		return past, err
	}
	thresholds, worst := decide.Thresholds{ReviewAt: reviewAt, RejectAt: rejectAt}, evidence.Classes[0]
	decision := decide.Decision{Verdict: thresholds.Verdict(worst.Score), AuditRate: auditRate}
	past.Inspection = wire.Inspection{
		ID: fmt.Sprint("simulated-", id), Time: at.UTC(),
		Camera: cameraID, Rule: ruleID, Model: model.Hash(), ReviewAt: &thresholds.ReviewAt, RejectAt: &thresholds.RejectAt,
		Verdict: decision.Verdict, Score: &worst.Score, Class: worst.Class,
		Context: contextOf(pastPrefix, id).With(core.Context{core.Shift: s.Config.Timetable.At(at)}),
		Sample:  new(decide.Sampler).Draw(decision, decide.SampleLimits{RejectsPerHour: s.Config.Sampling.RejectsPerHour}, at, random),
		Crop:    core.Box{0, 0, float64(still.Cols()), float64(still.Rows())},
	}
	if decision.Verdict != core.Pass {
		past.Detections = evidence.Detections
	}
	if past.Sample.Reason != core.NotSampled {
		past.Picture, err = picture.EncodeJPEG(still)
	}
	return past, err
}
