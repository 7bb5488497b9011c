package agent

import (
	"errors"
	"math"
	"net/http"
	"time"

	"andon/agent/link"
	"andon/agent/wire"
	"andon/buffer"
	"andon/capture"
	"andon/internal/core"
	"andon/internal/watchdog"
)

// maxUnconfirmed bounds the occasions that wait for a slow disk, and with them the memory.
const maxUnconfirmed = 256

// stored is an occasion whose records are on their way to the disk.
type stored struct {
	receipt buffer.Receipt
	look    *capture.Look
	records [][]byte
	done    func(error)
}

// record writes an occasion's records in one transaction with the mark on its file, so that a file
// is inspected exactly once. It does not wait for the disk; done is called when that has answered.
func (s *Station) record(o occasion, done func(error)) []wire.Inspection {
	defer watchdog.Watch("recording an inspection of camera " + o.camera)()
	<-o.developed
	inspections := make([]wire.Inspection, len(o.judgements))
	pending := stored{look: o.look, done: done}
	var recent []buffer.Inspection
	pending.receipt = s.memory.write(func(b *buffer.Batch) {
		for i, j := range o.judgements {
			inspection := &inspections[i]
			*inspection = o.describe(j)
			alerts := s.memory.observe(b, o, j, inspection)

			tier := buffer.Records
			if inspection.Verdict == core.Pass && inspection.Sample.Reason == core.NotSampled {
				tier = buffer.Passes
			}
			body := add(b, tier, tagOf(wire.InspectionKind, inspection), o.look.Time, &inspection.Header, inspection)
			pending.records = append(pending.records, body)
			recent = append(recent, buffer.Inspection{ID: inspection.ID, Part: o.context[core.Part], Record: body, Picture: j.view.picture})

			if tier, wanted := frameTier(inspection.Sample.Reason, len(alerts) > 0); wanted {
				addFrame(b, tier, inspection, j.view.picture)
			}
			for _, alert := range alerts {
				recent = append(recent, s.raise(b, o.plan, inspection, alert))
			}
		}
		s.board.post(b, &o, inspections)
		if o.look.Fingerprint != "" && len(o.judgements) > 0 {
			b.Mark(filesSpace(o.camera), o.look.Source, o.look.Fingerprint)
		}
	})
	for _, inspection := range recent {
		if s.folder.Recent.Put(inspection) != nil {
			s.metrics.unkept.Inc()
		}
	}
	for i, inspection := range inspections {
		s.noteVerdict(inspection, o.look.Time)
		s.diagnose(&o, &o.judgements[i], &inspection)
		s.queueShadow(o.judgements[i].shadow, inspection)
	}
	s.stored <- pending
	return inspections
}

// confirm reports, in order, what has reached the disk.
func (s *Station) confirm() {
	for pending := range s.stored {
		err := pending.receipt.Wait()
		if err != nil {
			s.unstored.Add(int64(len(pending.records)))
		} else if s.Confirmed != nil {
			for _, record := range pending.records {
				s.Confirmed(record)
			}
		}
		if len(pending.records) == 0 {
			err = errRuleGone
		}
		pending.look.Done(err)
		pending.done(err)
	}
}

var errRuleGone = errors.New("a reload removed the rule before it could inspect")

func (o occasion) describe(j judgement) wire.Inspection {
	const maxReason = 1000
	inspection := wire.Inspection{
		Camera: o.camera, Rule: j.rule.ID, Verdict: j.Verdict, Reason: j.Reason[:min(len(j.Reason), maxReason)], Source: o.look.Source,
		Model: j.Model, PolicyVersion: j.PolicyVersion, Diverted: j.diverted, Trial: j.arm, Context: o.context,
		Crop: core.Box{float64(j.view.place.Min.X), float64(j.view.place.Min.Y), float64(j.view.place.Max.X), float64(j.view.place.Max.Y)},
	}
	if j.view.survey != nil {
		inspection.Stats = &j.view.survey.ImageStats
	}
	if j.Worst != nil {
		inspection.Score, inspection.Class = &j.Worst.Score, j.Worst.Class
	}
	floor := core.Score(0.25) // below it, boxes are noise to a reviewer, unless they decide
	if j.Line != nil {
		inspection.Line, inspection.ReviewAt, inspection.RejectAt = j.Line.Name(), &j.Line.ReviewAt, &j.Line.RejectAt
		floor = min(floor, j.Line.ReviewAt)
	}
	const maxDetections = 50
	for _, detection := range j.view.detections {
		if detection.Score >= floor && j.rule.setup.Focus.Concerns(detection.Class) && len(inspection.Detections) < maxDetections {
			for i := range detection.Box {
				detection.Box[i] = math.Round((detection.Box[i]+inspection.Crop[i%2])*10) / 10
			}
			inspection.Detections = append(inspection.Detections, detection)
		}
	}
	return inspection
}

func frameTier(reason core.SampleReason, alerted bool) (tier buffer.Tier, wanted bool) {
	if reason == core.ForAudit || alerted {
		return buffer.KeptFrames, true
	}
	return buffer.ReviewFrames, reason != core.NotSampled
}

func tagOf(kind wire.Kind, about *wire.Inspection) buffer.Tag {
	return buffer.Tag{Kind: string(kind), Rule: about.Rule, Verdict: string(about.Verdict), Lot: about.Context[core.Lot]}
}

// add stamps a record through its header, puts it in the batch, and returns its JSON.
func add[T any](b *buffer.Batch, tier buffer.Tier, tag buffer.Tag, at time.Time, header *wire.Header, record *T, blob ...byte) (body []byte) {
	b.Add(tier, tag, blob, func(stamp buffer.Stamp) []byte {
		*header = link.Header(stamp, wire.Kind(tag.Kind), at)
		body = wire.Encode(record)
		return body
	})
	return body
}

// addFrame returns the frame record's id, or "" if there is no picture.
func addFrame(b *buffer.Batch, tier buffer.Tier, of *wire.Inspection, picture []byte) string {
	if len(picture) == 0 {
		return ""
	}
	frame := wire.Frame{Inspection: of.ID, SHA256: wire.SHA256(picture), Bytes: len(picture), Type: http.DetectContentType(picture)}
	add(b, tier, tagOf(wire.FrameKind, of), of.Time, &frame.Header, &frame, picture...)
	return frame.ID
}
