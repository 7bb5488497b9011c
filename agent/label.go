package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// Label records a person's word on an inspection, with its frame. When it returns nil, that is on the disk.
func (s *Station) Label(request wire.LabelRequest) (wire.Label, error) {
	past, err := s.subjectOf(&request)
	if err != nil {
		return wire.Label{}, err
	}
	label := wire.Label{
		Inspection: past.ID, Opinion: request.Opinion, Override: request.Label.Overrides(ruleVerdict(&past.Inspection)),
		Camera: past.Camera, Rule: past.Rule, Verdict: past.Verdict, Score: past.Score, Model: past.Model, Context: past.Context,
	}
	err = s.folder.Outbox.Write(func(b *buffer.Batch) {
		add(b, buffer.Labels, tagOf(wire.LabelKind, &past.Inspection), time.Now(), &label.Header, &label)
		// A frame that went for review may have been shed since, so only an audit's is not sent again.
		if past.Sample.Reason != core.ForAudit {
			addFrame(b, buffer.KeptFrames, &past.Inspection, past.Picture)
		}
	}).Wait()
	if err != nil {
		return wire.Label{}, fmt.Errorf("the label was not stored: %w", err)
	}
	_ = s.keepLabel(past, request.Opinion) // only for display: the record is what counts
	s.metrics.labels.WithLabelValues(past.Rule, string(label.Label), fmt.Sprint(label.Override)).Inc()
	return label, nil
}

// noteCentresLabel keeps a label that the centre has already, so it makes no record.
func (s *Station) noteCentresLabel(request wire.LabelRequest) (Past, error) {
	past, err := s.subjectOf(&request)
	if err != nil {
		return past, err
	}
	return past, s.keepLabel(past, request.Opinion)
}

func (s *Station) keepLabel(of Past, opinion wire.Opinion) error {
	verdict := ruleVerdict(&of.Inspection)
	if stands := opinion.Label.Overrides(verdict); stands != (of.Label != nil && of.Label.Label.Overrides(verdict)) {
		s.noteOverride(of.Rule, stands)
	}
	_ = s.folder.Outbox.Write(func(b *buffer.Batch) { s.board.label(b, of.ID, opinion) }).Wait() // at worst, the part waits again after a restart
	return s.folder.Recent.Put(buffer.Inspection{ID: labelKey(of.ID), Record: wire.Encode(opinion)})
}

// subjectOf checks a request, puts its label in lower case, and finds the one inspection that it means.
func (s *Station) subjectOf(request *wire.LabelRequest) (Past, error) {
	request.Label = core.Label(strings.ToLower(string(request.Label)))
	if err := cmp.Or(core.Invalid(request.Label.Validate()), shortText(request.By, request.Class, request.Note, request.Disposition)); err != nil {
		return Past{}, err
	}
	if request.Seconds < 0 {
		return Past{}, core.Invalidf("seconds cannot be negative")
	}
	found, err := s.Find(request.Target)
	if err != nil {
		return Past{}, err
	}
	past := found[0]
	if i := slices.IndexFunc(found, func(other Past) bool { return other.Rule != past.Rule }); i >= 0 {
		return Past{}, core.Invalidf("part %q was inspected by several rules, such as %q and %q; name the rule", request.Part, past.Rule, found[i].Rule)
	}
	return past, nil
}

func shortText(texts ...string) error {
	const limit = 1000
	for _, text := range texts {
		if len(text) > limit {
			return core.Invalidf("%.20q... is longer than the limit of %d bytes", text, limit)
		}
	}
	return nil
}
