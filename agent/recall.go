package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// What the station never had, or has forgotten.
var (
	ErrNotFound  = errors.New("not among the station's recent inspections")
	ErrNoPicture = errors.New("the station has no picture of that inspection")
)

// Past is an inspection that the station still has.
type Past struct {
	wire.Inspection
	Label   *wire.Opinion `json:"label,omitempty"` // the latest, from here or from the centre
	Picture []byte        `json:"-"`               // may be empty
}

// labelKey is the id under which an inspection's latest label stands among the recent frames.
func labelKey(inspection string) string { return "label/" + inspection }

// Find returns a target's inspections with their labels, the newest first.
func (s *Station) Find(target wire.Target) ([]Past, error) {
	found, err := s.find(target)
	if err != nil {
		return nil, err
	}
	for i := range found {
		if kept, labelled := s.folder.Recent.ByID(labelKey(found[i].ID)); labelled {
			_ = json.Unmarshal(kept.Record, &found[i].Label)
		}
	}
	return found, nil
}

// maxMatches bounds the inspections of one part.
const maxMatches = 100

// find returns a target's inspections, the newest first. There is at least one unless it fails.
func (s *Station) find(target wire.Target) ([]Past, error) {
	if (target.Inspection == "") == (target.Part == "") {
		return nil, core.Invalidf("name either an inspection or a part")
	}
	if target.Inspection != "" {
		past, err := s.findID(target.Inspection)
		return []Past{past}, err
	}
	var found []Past
	for _, kept := range s.folder.Recent.ByPart(target.Part, maxMatches) {
		past := Past{Picture: kept.Picture}
		if json.Unmarshal(kept.Record, &past.Inspection) == nil && (target.Rule == "" || target.Rule == past.Rule) {
			found = append(found, past)
		}
	}
	if len(found) == 0 {
		return nil, s.notFound(fmt.Sprintf("part %.80q", target.Part))
	}
	return found, nil
}

// findID takes the id of an inspection, or of an alert about one.
func (s *Station) findID(id string) (Past, error) {
	kept, found := s.folder.Recent.ByID(id)
	if !found {
		kept.Record, _ = s.folder.Outbox.Body(id)
	}
	if kept.Record == nil {
		kept.Record = s.board.record(id)
	}
	var record struct {
		wire.Inspection
		About string `json:"inspection"`
	}
	switch _ = json.Unmarshal(kept.Record, &record); record.Kind {
	case wire.InspectionKind:
		return Past{Inspection: record.Inspection, Picture: kept.Picture}, nil
	case wire.AlertKind:
		return s.findID(record.About)
	default:
		return Past{}, s.notFound(fmt.Sprintf("inspection %.80q", id))
	}
}

func (s *Station) notFound(what string) error {
	if _, since := s.folder.Recent.Held(); !since.IsZero() {
		return fmt.Errorf("%s is %w, which go back to %s; check the id, or label it at the centre", what, ErrNotFound, since.Format(time.DateTime))
	}
	return fmt.Errorf("%s is %w; check the id, and that this is the right station", what, ErrNotFound)
}

// pullFrames queues a target's pictures for the centre, and returns the ids of their frame records.
func (s *Station) pullFrames(target wire.Target) (ids []string, err error) {
	found, err := s.find(target)
	if err != nil {
		return nil, err
	}
	if found = slices.DeleteFunc(found, func(past Past) bool { return len(past.Picture) == 0 }); len(found) == 0 {
		return nil, ErrNoPicture
	}
	err = s.folder.Outbox.Write(func(b *buffer.Batch) {
		for _, past := range found {
			ids = append(ids, addFrame(b, buffer.KeptFrames, &past.Inspection, past.Picture))
		}
	}).Wait()
	return ids, err
}

// SetAside returns the first records that the centre refused for good.
func (s *Station) SetAside() (wire.Records, error) {
	const limit = 1000
	aside := wire.Records{Records: []json.RawMessage{}}
	err := s.folder.Outbox.Scan(buffer.SetAside, 0, func(r buffer.Record) bool {
		aside.Records = append(aside.Records, slices.Clone(r.Body))
		return len(aside.Records) < limit
	})
	return aside, err
}
