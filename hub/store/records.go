package store

import (
	"context"
	"encoding/json"
	"errors"

	"andon/agent/wire"
	"andon/hub/ingest"
)

// Keep stores records that passed Check, each once however often it comes. When it returns nil,
// they are all on the disk.
func (s *Store) Keep(ctx context.Context, deliveries []ingest.Delivery) error {
	return s.keep(ctx, deliveries, false)
}

// KeepSimulated is Keep for made-up history. Its inspections say so wherever they are shown.
func (s *Store) KeepSimulated(ctx context.Context, deliveries []ingest.Delivery) error {
	return s.keep(ctx, deliveries, true)
}

func (s *Store) keep(ctx context.Context, deliveries []ingest.Delivery, simulated bool) (err error) {
	records := make([]parsed, len(deliveries))
	for n, d := range deliveries {
		if records[n], err = parse(d); err != nil {
			return err
		}
	}
	s.shelving.RLock()
	defer s.shelving.RUnlock()
	if err := s.shelve(ctx, records); err != nil {
		return err
	}
	return s.inBatch(ctx, func(b *batch) error {
		seqs := seqs{}
		for _, r := range records {
			added, err := exec(ctx, b.tx, `INSERT INTO records VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, r.Station, r.ID, r.Kind, At(r.Time), b.now, string(r.JSON))
			if added > 0 {
				seqs.add(r)
				err = b.apply(r, simulated)
			}
			if err != nil {
				return err
			}
		}
		return seqs.write(b)
	})
}

// shelve writes the pictures before their rows, so that no row is ever without its file.
func (s *Store) shelve(ctx context.Context, records []parsed) error {
	pictures, taken := map[string][]byte{}, map[Ref]bool{}
	for _, r := range records {
		if r.frame == nil {
			continue
		}
		ref := Ref{r.Station, r.frame.Inspection}
		switch _, err := frameOf(ctx, s.db, ref); {
		case errors.Is(err, ErrNotFound) && !taken[ref]:
			pictures[r.asFrame().file()], taken[ref] = r.Picture, true
		case err != nil && !errors.Is(err, ErrNotFound):
			return err
		}
	}
	return s.pictures.put(pictures)
}

func (r parsed) asFrame() Frame {
	frame := Frame{Station: r.Station, Inspection: r.frame.Inspection, SHA256: r.frame.SHA256, Bytes: int64(len(r.Picture)), Type: "image/jpeg"}
	if r.frame.Type == "image/png" { // a browser is never told another type on a station's word
		frame.Type = r.frame.Type
	}
	return frame
}

func (b *batch) apply(r parsed, simulated bool) error {
	switch {
	case r.inspection != nil:
		i := newInspection(r.Station, *r.inspection)
		i.Simulated = simulated
		return errors.Join(b.addArm(i, r.inspection.Trial), b.addInspection(i))
	case r.shadow != nil:
		return b.addShadow(r.Station, *r.shadow)
	case r.frame != nil:
		return b.addFrame(r.asFrame())
	case r.label != nil:
		return b.addLineLabel(r.Station, *r.label, simulated)
	}
	return nil
}

// addInspection joins an inspection with the frame and the labels that came before it.
func (b *batch) addInspection(i Inspection) error {
	early, err := one[struct{ Framed, Labelled bool }](b.ctx, b.tx, `SELECT
		EXISTS (SELECT 1 FROM frames WHERE station = ? AND inspection = ?) AS framed,
		EXISTS (SELECT 1 FROM labels WHERE station = ? AND inspection = ?) AS labelled`, i.Station, i.ID, i.Station, i.ID)
	if err != nil {
		return err
	}
	i.Framed = early.Framed
	if _, err := b.insert(i); err != nil || !early.Labelled {
		return err
	}
	stored, err := inspectionOf(b.ctx, b.tx, i.Ref) // the partial one, if a label made one
	if err == nil {
		_, err = b.restand(stored, i)
	}
	return err
}

func (b *batch) addFrame(f Frame) error {
	added, err := exec(b.ctx, b.tx, `INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, f.Station, f.Inspection, f.SHA256, f.Bytes, f.Type, b.now)
	if err != nil || added == 0 {
		return err
	}
	return b.setFramed(Ref{f.Station, f.Inspection}, true)
}

func (b *batch) setFramed(ref Ref, framed bool) error {
	before, err := inspectionOf(b.ctx, b.tx, ref)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	after := before
	after.Framed = framed
	return b.replace(before, after)
}

// addLineLabel makes a partial inspection of what the label repeats, where the whole one has not
// come. It may never: a full outbox sheds that first.
func (b *batch) addLineLabel(station string, l wire.Label, simulated bool) error {
	err := b.insertLabel(Label{
		Station: station, ID: l.ID, Inspection: l.Inspection, Time: At(l.Time), Source: FromLine, Label: l.Label,
		Author: l.By, Class: l.Class, Note: l.Note, Disposition: l.Disposition, Seconds: min(max(l.Seconds, 0), maxAmount),
	})
	if err != nil && !errors.Is(err, errKnown) {
		return err
	}
	inspection, err := inspectionOf(b.ctx, b.tx, Ref{station, l.Inspection})
	if err == nil {
		_, err = b.restand(inspection, inspection)
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	repeated := wire.Inspection{
		Header: wire.Header{ID: l.Inspection, Time: l.Time},
		Camera: l.Camera, Rule: l.Rule, Verdict: l.Verdict, Score: l.Score, Model: l.Model, Context: l.Context,
	}
	if checkInspection(&repeated) != nil {
		return nil // the label waits for its inspection
	}
	inspection = newInspection(station, repeated)
	inspection.Partial, inspection.Simulated = true, simulated
	return b.addInspection(inspection)
}

// Event is a record that is not about one part: an alert, a loss, or a kind that came after this release.
type Event struct {
	Station string          `json:"station"`
	Kind    wire.Kind       `json:"-"`
	Time    Time            `json:"-"`
	Record  json.RawMessage `json:"record"`
}

// Events returns the newest n of the filter's period and station, of one kind or for "" of all.
func (s *Store) Events(ctx context.Context, f Filter, kind wire.Kind, n int) ([]Event, error) {
	w := Filter{From: f.From, To: f.To}.inspections()
	w.is("station", f.Station)
	w.and(`kind <> 'inspection' AND kind <> 'frame' AND kind <> 'label'`)
	w.and(`kind <> 'shadow'`)
	w.is("kind", string(kind))
	rows, err := all[struct {
		Event
		Body []byte
	}](ctx, s.db, `SELECT station, kind, time, body FROM records`+w.String()+` ORDER BY time DESC LIMIT ?`, append(w.args, n)...)
	events := make([]Event, len(rows))
	for i, row := range rows {
		events[i] = row.Event
		events[i].Record = row.Body
	}
	return events, err
}
