package scores

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"andon/agent/wire"
	"andon/decide/tune"
	"andon/decide/tune/audit"
	"andon/internal/core"
	"andon/internal/table"
)

// otherKinds are records that decided no part and hold no label, so passing over them needs no finding.
var otherKinds = []wire.Kind{wire.FrameKind, wire.AlertKind, wire.ShadowKind, wire.DivertKind, wire.LossKind, "finding"}

// opinion is the latest label of an inspection.
type opinion struct {
	label string
	time  int64
	used  bool
}

// readRecords reads a station's records, in which labels follow their inspections, in any order
// and any number of times.
func (b *builder) readRecords() error {
	if b.at.id < 0 || b.at.verdict < 0 || b.at.probability < 0 {
		return errors.New("these look like a station's records, but they lack the id, the verdict or sample.probability")
	}
	opinions, err := b.latestLabels()
	if err != nil {
		return err
	}
	inspections := make([]audit.Inspection, 0, b.table.Size)
	labelled := map[int]table.Row{} // by index in inspections
	seen, repeats := make(map[string]bool, b.table.Size), 0
	for row, err := range b.table.Rows() {
		if err != nil {
			return err
		}
		id := row.Cell(b.at.id)
		if kind := wire.Kind(row.Cell(b.at.kind)); !b.is(row, wire.InspectionKind) {
			if !slices.Contains(otherKinds, kind) && !b.is(row, wire.LabelKind) {
				b.leave("their kind of record is not known", row)
			}
			continue
		}
		if id == "" {
			return b.table.At(row, errors.New("the inspection has no id"))
		}
		if seen[id] {
			repeats++
			continue
		}
		seen[id] = true
		o := opinions[id]
		if o == nil && row.Cell(b.at.label) != "" {
			o = &opinion{label: row.Cell(b.at.label)}
			opinions[id] = o
		}
		if o != nil {
			o.used = true
		}
		if table.Blank(row.Cell(b.at.score)) {
			b.leave("they could not be inspected, and have no score", row)
			continue
		}
		if !b.wanted(row) {
			continue
		}
		inspection, err := b.inspection(row)
		if err != nil {
			return b.table.At(row, err)
		}
		if inspection.Labelled = o != nil && !b.labels.lacks(o.label); inspection.Labelled {
			labelled[len(inspections)] = table.Row{Line: row.Line, Cells: slices.Clone(row.Cells)}
		}
		inspections = append(inspections, inspection)
	}
	if err := b.single(); err != nil {
		return err
	}
	weights, err := audit.Weigh(inspections)
	if err != nil {
		return err
	}
	for i, weight := range weights.Of {
		if weight > 0 {
			row := labelled[i]
			b.rows.Weight = append(b.rows.Weight, weight)
			if err := b.add(row, opinions[row.Cell(b.at.id)].label); err != nil {
				return b.table.At(row, err)
			}
		}
	}
	b.account(weights, opinions, repeats)
	return nil
}

func (b *builder) is(row table.Row, kind wire.Kind) bool {
	return strings.EqualFold(row.Cell(b.at.kind), string(kind))
}

// latestLabels goes by the time of each label, and between equal times by the order in the file.
func (b *builder) latestLabels() (map[string]*opinion, error) {
	opinions, seen, losses := map[string]*opinion{}, map[string]bool{}, 0
	for row, err := range b.table.Rows() {
		if err != nil {
			return nil, err
		}
		id := row.Cell(b.at.id)
		if b.is(row, wire.LossKind) && !seen[id] {
			seen[id], losses = true, losses+1
		}
		if !b.is(row, wire.LabelKind) || id != "" && seen[id] {
			continue
		}
		seen[id] = true
		when, err := b.time(row)
		if err != nil {
			return nil, b.table.At(row, err)
		}
		if of := row.Cell(b.at.inspection); opinions[of] == nil || when >= opinions[of].time {
			opinions[of] = &opinion{label: row.Cell(b.at.label), time: when}
		}
	}
	if losses > 0 {
		b.note(tune.Missing, "The station had to drop records (loss records: %d). If audited inspections were among them, the figures are off.", losses)
	}
	return opinions, nil
}

func (b *builder) inspection(row table.Row) (audit.Inspection, error) {
	b.declare(row)
	b.rules.add(row.Cell(b.at.rule))
	b.models.add(row.Cell(b.at.model))
	i := audit.Inspection{Verdict: core.Verdict(strings.ToLower(row.Cell(b.at.verdict)))}
	if !slices.Contains(core.Verdicts, i.Verdict) {
		return i, fmt.Errorf("%.40q is not a verdict", i.Verdict)
	}
	var err error
	i.Sample.Reason = core.SampleReason(strings.ToLower(row.Cell(b.at.reason)))
	i.Sample.Probability, err = b.number(row, b.at.probability)
	return i, err
}

func (b *builder) account(w audit.Weights, opinions map[string]*opinion, repeats int) {
	orphans := 0
	for _, o := range opinions {
		if !o.used {
			orphans++
		}
	}
	b.note(tune.ReadAs, "These are a station's records: %d labelled inspections stand for all %d, each weighted by its chance of being drawn.", len(b.rows.Score), len(w.Of))
	for _, n := range []struct {
		count int
		kind  tune.FindingKind
		text  string
	}{
		{repeats, tune.Duplicates, "Inspections that arrived more than once were counted once (repeats: %d)."},
		{w.Volunteered, tune.LeftOut, "Left out: %d of the labels, because they were volunteered. They are known cases, not a sample."},
		{orphans, tune.LeftOut, "Left out: %d of the labels, because their inspections are not in the file."},
		{w.Unlabelled, tune.Missing, "Of the frames that were drawn, %d have no label yet. The labelled ones of the same verdict stand in for them."},
		{w.NoChance, tune.Missing, "Of the inspections, %d had no chance of being drawn. Those of the same verdict that had one stand in for them."},
		{w.Unrepresented, tune.LeftOut, "Left out: %d of the alarms, because none with their verdict was drawn and labelled."},
	} {
		if n.count > 0 {
			b.note(n.kind, n.text, n.count)
		}
	}
}
