package tune

import (
	"cmp"
	"slices"

	"andon/decide"
	"andon/decide/tune/interval"
)

// maxGroups keeps a report readable when a column has a value for nearly every row.
const maxGroups = 250

// Group is how the policy does on the rows with one value in one column.
type Group struct {
	Column     string `json:"column"`
	Value      string `json:"value"`
	Rows       int    `json:"rows"`
	DefectRows int    `json:"defect_rows"`
	// Thresholds is nil where the group's rows meet different ones.
	Thresholds *decide.Thresholds `json:"thresholds"`
	Recall     *interval.Estimate `json:"recall"`    // nil without defects
	Precision  *interval.Estimate `json:"precision"` // nil without alarms
	AlarmRate  float64            `json:"alarm_rate"`

	segment uint16
}

// Segment is a Group of the column that Question.By names.
type Segment struct {
	Group
	// Supported: it has enough rows to be tried. Own: its own thresholds paid, and are in the policy.
	Supported bool `json:"supported"`
	Own       bool `json:"own"`
	// Saving is found out of sample, per 1,000 parts of the whole line.
	Saving float64 `json:"saving_per_1000"`
}

func (p *problem) groups(rows Rows, column *Column, final plan) []Group {
	if column == nil {
		return nil
	}
	size := column.sizes(rows)
	var listed []int
	for value, n := range size {
		if n[good]+n[defect] > 0 {
			listed = append(listed, value)
		}
	}
	byName := func(a, b int) int { return cmp.Compare(column.Values[a], column.Values[b]) }
	slices.SortFunc(listed, func(a, b int) int { return cmp.Or(size[b][defect]-size[a][defect], byName(a, b)) })
	listed = listed[:min(len(listed), maxGroups)]
	slices.SortFunc(listed, byName)

	groups, tallies, mixed := make([]Group, len(listed)), make([]tally, len(listed)), make([]bool, len(listed))
	place := make([]int32, len(size)) // in groups, from 1
	for i, value := range listed {
		place[value] = int32(i + 1)
		groups[i] = Group{Column: column.Name, Value: column.Values[value], Rows: size[value][good] + size[value][defect], DefectRows: size[value][defect]}
	}
	for _, point := range p.points {
		if i := place[column.Index[point.row]] - 1; i >= 0 {
			g := &groups[i]
			if g.Thresholds == nil {
				g.Thresholds, g.segment = new(final[point.segment]), point.segment
			}
			mixed[i] = mixed[i] || *g.Thresholds != final[point.segment]
			tallies[i].count(point, final[point.segment])
		}
	}
	for i := range groups {
		g, t := &groups[i], &tallies[i]
		recall, precision, alarms := p.shares(t)
		if g.AlarmRate = alarms.Value; g.AlarmRate > 0 {
			g.Precision = &precision
		}
		if g.DefectRows > 0 {
			g.Recall = &recall
		}
		if mixed[i] {
			g.Thresholds = nil
		}
	}
	return groups
}

func (p *problem) breakdown(rows Rows, final plan) (groups []Group) {
	for _, name := range []string{ClassColumn, CameraColumn} {
		if name != p.By {
			groups = append(groups, p.groups(rows, rows.column(name), final)...)
		}
	}
	return groups
}

func (p *problem) segmentReports(rows Rows, s segments, final plan, r rehearsal) (reports []Segment) {
	for _, g := range p.groups(rows, s.column, final) {
		reports = append(reports, Segment{g, g.segment > 0, final[g.segment] != final[0], 1000 * r.savings[g.segment].sum / p.parts()})
	}
	return reports
}
