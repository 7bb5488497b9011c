package store

import "context"

// looked holds where a label was given with the picture in view. A return is no reason to teach a
// model a picture in which its defect may not show.
const looked = `EXISTS (SELECT 1 FROM labels AS l WHERE l.station = inspections.station AND l.inspection = inspections.id AND l.source <> 'late' AND NOT l.undone)`

// LabelledFrames lists inspections that have a frame, and a label from someone who saw it, the oldest first.
func (s *Store) LabelledFrames(ctx context.Context, f Filter, limit int) ([]Inspection, error) {
	f.Framed = true
	w := f.inspections()
	w.and("label <> '' AND " + looked)
	return all[Inspection](ctx, s.db, `SELECT * FROM inspections`+w.String()+` ORDER BY time, station, id LIMIT ?`, append(w.args, limit)...)
}

// EverLabelled lists the inspections that have a history of labels, even if all were undone.
func (s *Store) EverLabelled(ctx context.Context) ([]Ref, error) {
	return all[Ref](ctx, s.db, `SELECT DISTINCT station, inspection AS id FROM labels`)
}

// AllClasses lists the names of defects that any rule has met.
func (s *Store) AllClasses(ctx context.Context) ([]string, error) {
	return all[string](ctx, s.db, `SELECT DISTINCT class FROM classes ORDER BY class`)
}

// LabelledRule is a rule with frames that an export would take.
type LabelledRule struct {
	Station string `json:"station"`
	Rule    string `json:"rule"`
	Good    int64  `json:"good"`
	Defects int64  `json:"defects"`
}

// LabelledRules lists them by name.
func (s *Store) LabelledRules(ctx context.Context) ([]LabelledRule, error) {
	return all[LabelledRule](ctx, s.db, `SELECT station, rule,
		COUNT(*) FILTER (WHERE label = 'good') AS good, COUNT(*) FILTER (WHERE label = 'defect') AS defects
		FROM inspections WHERE label <> '' AND label <> 'unsure' AND framed AND NOT disputed AND `+looked+` GROUP BY station, rule ORDER BY station, rule`)
}
