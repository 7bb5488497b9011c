package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/internal/core"
)

// parsed has the one field that belongs to its record's kind, or none for a kind that is only kept.
type parsed struct {
	ingest.Delivery
	inspection *wire.Inspection
	frame      *wire.Frame
	label      *wire.Label
	loss       *wire.Loss
	shadow     *wire.Shadow
}

// Check tells why a record can never be stored. A kind that it does not know is no reason.
func Check(d ingest.Delivery) error {
	_, err := parse(d)
	return err
}

const (
	maxID  = 256
	maxSeq = math.MaxInt64 / 2 // so that sums of seqs fit too
)

var errLongTrial = fmt.Errorf("a trial's name has at most %d bytes", maxID)

func parse(d ingest.Delivery) (p parsed, err error) {
	p.Delivery = d
	switch {
	case len(d.ID) > maxID || len(d.Epoch) > maxID || len(d.Kind) > maxID:
		return p, fmt.Errorf("id, epoch and kind have at most %d bytes", maxID)
	case d.Kind == "":
		return p, errors.New("kind is missing")
	case d.Time.Before(Earliest) || !d.Time.Before(Latest):
		return p, fmt.Errorf("time is missing, or not between %d and %d", Earliest.Year(), Latest.Year())
	case d.Seq > maxSeq:
		return p, fmt.Errorf("seq is above %d", maxSeq)
	}
	switch d.Kind {
	case wire.InspectionKind:
		p.inspection, err = decode(d, checkInspection)
	case wire.FrameKind:
		p.frame, err = decode(d, func(f *wire.Frame) error { return checkSubject(f.Inspection) })
	case wire.LabelKind:
		p.label, err = decode(d, func(l *wire.Label) error {
			return cmp.Or(checkSubject(l.Inspection), l.Label.Validate(), l.Context.ValidateGathered())
		})
	case wire.ShadowKind:
		p.shadow, err = decode(d, checkShadow)
	case wire.LossKind:
		p.loss, err = decode(d, checkLoss)
	}
	return p, cmp.Or(wire.ValidateName("the station's name", d.Station), err)
}

func decode[T any](d ingest.Delivery, check func(*T) error) (*T, error) {
	record := new(T)
	if err := wire.Decode(d.JSON, record); err != nil {
		return nil, err
	}
	return record, check(record)
}

func checkInspection(i *wire.Inspection) error {
	switch {
	case i.Sample.Probability < 0 || i.Sample.Probability > 1 || i.Sample.Probability > 0 && i.Sample.Probability < 1e-12:
		return errors.New("sample.probability must be 0, or from 1e-12 to 1")
	case i.Trial != nil && len(i.Trial.Name) > maxID:
		return errLongTrial
	}
	return cmp.Or(checkVerdict(i.Verdict), wire.ValidateName("rule", i.Rule), i.Context.ValidateGathered())
}

func checkShadow(s *wire.Shadow) error {
	if len(s.Trial) > maxID {
		return errLongTrial
	}
	return cmp.Or(checkVerdict(s.Verdict), checkSubject(s.Inspection))
}

func checkVerdict(verdict core.Verdict) error {
	if !slices.Contains(core.Verdicts, verdict) {
		return fmt.Errorf("the verdict %.40q is none of %v", verdict, core.Verdicts)
	}
	return nil
}

func checkSubject(inspection string) error {
	if inspection == "" || len(inspection) > maxID {
		return fmt.Errorf("inspection must be an id of up to %d bytes", maxID)
	}
	return nil
}

func checkLoss(l *wire.Loss) error {
	for _, span := range l.Ranges {
		if span[0] > span[1] || span[1] > maxSeq {
			return fmt.Errorf("%v is not a first and a last seq", span)
		}
	}
	return nil
}
