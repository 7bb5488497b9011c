package tune

import (
	"encoding/binary"
	"fmt"
	"slices"

	"andon/decide"
	"andon/internal/core"
)

// Comparison sets the policy now in force against the report's.
type Comparison struct {
	// Thresholds are those of its default line, if it has one. Lines counts all of them.
	Thresholds *decide.Thresholds `json:"thresholds"`
	Lines      int                `json:"lines"`
	Outcome
	// Stricter and Lenient are the shares of parts whose verdict the new policy would change.
	Stricter float64 `json:"stricter"`
	Lenient  float64 `json:"more_lenient"`
	// Saving is that of following the advice. For a gate it is taken out of sample.
	Saving float64 `json:"saving_per_1000"`
}

// Replay says what lines would have done to the rows. Of the question it uses the costs, the limits
// and the defect rate. Its errors are all core.ErrInvalid.
func Replay(rows Rows, q Question, lines []decide.Line) (Outcome, error) {
	p, err := pose(rows, q)
	if err != nil {
		return Outcome{}, err
	}
	judged, err := p.judge(rows, lines)
	if err != nil {
		return Outcome{}, core.Invalid(err)
	}
	return p.outcome(p.tallyOf(judged)), nil
}

// Keys lists the columns that lines ask about.
func Keys(lines []decide.Line) (keys []string) {
	for _, line := range lines {
		if line.Class != "" {
			keys = append(keys, ClassColumn)
		}
		for key := range line.Context {
			keys = append(keys, string(key))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// judge returns the verdict of each point, by the station's own look-up.
func (s *sample) judge(rows Rows, lines []decide.Line) ([]uint8, error) {
	var columns []*Column
	for _, key := range Keys(lines) {
		if columns = append(columns, rows.column(key)); rows.column(key) == nil {
			return nil, fmt.Errorf("its thresholds depend on %q, and the rows have no such column", key)
		}
	}
	table, known := decide.NewTable(lines), map[string]decide.Thresholds{}
	judged := make([]uint8, len(s.points))
	var values []byte
	for i, p := range s.points {
		values = values[:0]
		for _, column := range columns {
			values = binary.LittleEndian.AppendUint32(values, uint32(column.Index[p.row]))
		}
		thresholds, ok := known[string(values)]
		if !ok {
			context := core.Context{}
			for _, column := range columns {
				context[core.ContextKey(column.Name)] = column.Values[column.Index[p.row]]
			}
			line, found := table.Lookup(context[ClassColumn], context)
			if !found {
				return nil, fmt.Errorf("it has no thresholds for rows with %v, which it leaves to the station's config", context)
			}
			thresholds, known[string(values)] = line.Thresholds, line.Thresholds
		}
		judged[i] = uint8(verdictOf(p, thresholds))
	}
	return judged, nil
}

func (s *sample) tallyOf(judged []uint8) *tally {
	var t tally
	for i, p := range s.points {
		t[p.class][judged[i]].add(p.weight)
	}
	return &t
}

func (p problem) compare(r *Report, rows Rows) error {
	before, err := p.judge(rows, p.Current)
	if err != nil {
		return core.Invalidf("the policy now in force cannot be compared: %w", err)
	}
	c := &Comparison{Lines: len(p.Current), Outcome: p.outcome(p.tallyOf(before))}
	if line, ok := decide.NewTable(p.Current).Lookup("", nil); ok {
		c.Thresholds = &line.Thresholds
	}
	r.Current, c.Saving = c, c.CostPer1000.Value-r.CostPer1000[r.Advice]
	if r.Gate {
		c.Saving = c.CostPer1000.Value - max(r.CostPer1000[UsePolicy], r.OutOfSample.CostPer1000.Value)
	}
	if r.Policy == nil {
		return nil
	}
	after, err := p.judge(rows, r.Policy.Rule("").Lines())
	if err != nil {
		return err
	}
	for i, point := range p.points {
		if after[i] > before[i] {
			c.Stricter += point.weight / r.Parts
		} else if after[i] < before[i] {
			c.Lenient += point.weight / r.Parts
		}
	}
	if c.Stricter+c.Lenient == 0 && r.Gate {
		c.Saving = 0
	}
	return nil
}

// Rule is the policy in the form that a station takes, bound to the model that gave the scores.
func (p *Policy) Rule(model core.ModelHash) decide.RulePolicy {
	return decide.RulePolicy{Model: model, Thresholds: new(p.Thresholds), When: p.When}
}
