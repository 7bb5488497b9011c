package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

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
	if slices.ContainsFunc(records, func(r parsed) bool { return r.frame != nil }) {
		var release func()
		if ctx, release, err = s.hold(ctx, shelving, 1); err != nil {
			return err
		}
		defer release()
		if err := s.shelve(ctx, records); err != nil {
			return err
		}
	}
	var writing errgroup.Group
	writing.SetLimit(4)
	for _, part := range s.divide(records) {
		writing.Go(func() error {
			return s.inBatch(ctx, each(part, func(r parsed) string { return r.Station }), func(b *batch) error { return b.keep(part, simulated) })
		})
	}
	return writing.Wait()
}

// divide makes parts that share no slot, so that they can be written at once, and so that other
// replicas wait for one part at most.
func (s *Store) divide(records []parsed) (parts [][]parsed) {
	const worthACommit = 250
	bySlot := make([][]parsed, s.engine.slots())
	for _, r := range records {
		slot := s.slotOf(r.Station)
		bySlot[slot] = append(bySlot[slot], r)
	}
	for _, some := range bySlot {
		if last := len(parts) - 1; last >= 0 && len(parts[last]) < worthACommit {
			parts[last] = append(parts[last], some...)
		} else if len(some) > 0 {
			parts = append(parts, some)
		}
	}
	return parts
}

// keep takes the inspections first and together, since nearly all records are such.
func (b *batch) keep(records []parsed, simulated bool) error {
	added, err := bulk[Ref](b.ctx, b.tx, `INSERT INTO records VALUES ROWS ON CONFLICT DO NOTHING RETURNING station, id`, marks(6),
		each(records, func(r parsed) []any { return []any{r.Station, r.ID, r.Kind, At(r.Time), b.now, string(r.JSON)} }))
	if err != nil {
		return err
	}
	var (
		inspections []Inspection
		others      []parsed
	)
	isNew, seqs := setOf(added), seqs{}
	for _, r := range records {
		if !isNew.take(Ref{r.Station, r.ID}) {
			continue
		}
		if seqs.add(r); r.inspection == nil {
			others = append(others, r)
			continue
		}
		i := newInspection(r.Station, *r.inspection)
		i.Simulated = simulated
		if inspections = append(inspections, i); err == nil {
			err = b.addArm(i, r.inspection.Trial)
		}
	}
	if err == nil {
		err = b.addInspections(inspections...)
	}
	for i := 0; i < len(others) && err == nil; i++ {
		err = b.apply(others[i], simulated)
	}
	if err != nil {
		return err
	}
	return seqs.write(b)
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
	case r.shadow != nil:
		return b.addShadow(r.Station, *r.shadow)
	case r.frame != nil:
		return b.addFrame(r.asFrame())
	case r.label != nil:
		return b.addLineLabel(r.Station, *r.label, simulated)
	}
	return nil
}

// addInspections joins inspections with the frames and the labels that came before them.
func (b *batch) addInspections(inspections ...Inspection) error {
	early := func(table string) (refSet, error) {
		refs, err := bulk[Ref](b.ctx, b.tx, `WITH k (station, id) AS (VALUES ROWS) SELECT station, id FROM k
			WHERE (SELECT 1 FROM `+table+` AS t WHERE t.station = k.station AND t.inspection = k.id LIMIT 1) = 1`, marks(2), each(inspections, Inspection.key))
		return setOf(refs), err
	}
	framed, err := early("frames")
	if err != nil {
		return err
	}
	labelled, err := early("labels")
	if err != nil {
		return err
	}
	for n, i := range inspections {
		inspections[n].Framed = framed.take(i.Ref)
	}
	err = b.insert(inspections...)
	for _, i := range inspections {
		if err != nil || !labelled.take(i.Ref) {
			continue
		}
		var stored Inspection // the partial one, if a label made one
		if stored, err = inspectionOf(b.ctx, b.tx, i.Ref); err == nil {
			_, err = b.restand(stored, i)
		}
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
		ID: l.Inspection, Time: l.Time,
		Camera: l.Camera, Rule: l.Rule, Verdict: l.Verdict, Score: l.Score, Model: l.Model, Context: l.Context,
	}
	if checkInspection(&repeated) != nil {
		return nil // the label waits for its inspection
	}
	inspection = newInspection(station, repeated)
	inspection.Partial, inspection.Simulated = true, simulated
	return b.addInspections(inspection)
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
