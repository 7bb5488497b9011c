package scores

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"andon/decide"
	"andon/decide/tune"
	"andon/internal/table"
)

// builder gathers rows into columns, and keeps account of what it leaves out.
type builder struct {
	table   *table.Table
	options Options
	at      places
	labels  *labels
	numbers func(string) (float64, error)
	times   func(string) (time.Time, error)
	filters []filter

	rows         tune.Rows
	rules        distinct
	models       distinct
	left         []*omission
	percentSigns bool
}

// filter keeps the rows that have a value in a column.
type filter struct {
	column      int
	value, left string
}

func newBuilder(t *table.Table, options Options) (*builder, error) {
	at, err := locate(t.Header, options)
	if err != nil {
		return nil, err
	}
	b := &builder{table: t, options: options, at: at, numbers: t.Numbers(options.Decimal, at.score, at.weight)}
	b.labels, b.times = newLabels(table.Row{Cells: t.Header}.Cell(at.label), options), t.Times(options.DateOrder, at.time)
	if at.date >= 0 {
		b.times = t.Times(options.DateOrder, at.date)
	}
	size := t.Size
	if at.fromStation() {
		size = 0 // few of them are labelled
	}
	b.rows.Score, b.labels.words.Index = make([]float64, 0, size), make([]int32, 0, size)
	if at.id >= 0 {
		b.rows.ID = make([]string, 0, size)
	}
	if at.time >= 0 {
		b.rows.Time = make([]int64, 0, size)
	}
	for _, key := range at.keys {
		b.rows.Columns = append(b.rows.Columns, &tune.Column{Name: key.name, Index: make([]int32, 0, size)})
	}
	keep := func(column int, value string) {
		if column >= 0 && value != "" {
			b.filters = append(b.filters, filter{column, value, fmt.Sprintf("their %s is not %.80q", t.Header[column], value)})
		}
	}
	keep(at.rule, options.Rule)
	for _, name := range slices.Sorted(maps.Keys(options.Only)) {
		column, err := find(t.Header, name, name)
		if err != nil {
			return nil, fmt.Errorf("--only: %w", err)
		}
		keep(column, options.Only[name])
	}
	if at.model >= 0 && hasHashes(t, at.model) {
		keep(at.model, string(options.Model))
	}
	return b, nil
}

// hasHashes tells Andon's model column from one that holds a name, or a product's model.
func hasHashes(t *table.Table, column int) bool {
	for row, err := range t.Rows() {
		if err == nil && row.Cell(column) != "" {
			return strings.HasPrefix(row.Cell(column), "sha256:")
		}
	}
	return false
}

func (b *builder) wanted(row table.Row) bool {
	for _, f := range b.filters {
		if row.Cell(f.column) != f.value {
			b.leave(f.left, row)
			return false
		}
	}
	return true
}

// declare notes the camera and shift of a row without a label, so that the checks miss them.
func (b *builder) declare(row table.Row) {
	for i, key := range b.at.keys {
		if value := row.Cell(key.column); value != "" && !table.Blank(row.Cell(b.at.score)) && (key.name == tune.CameraColumn || key.name == tune.ShiftColumn) {
			b.rows.Columns[i].Declare(value)
		}
	}
}

func (b *builder) add(row table.Row, label string) error {
	score, err := b.number(row, b.at.score)
	if err != nil {
		return err
	}
	if math.Abs(score) >= float64(decide.Never) {
		return fmt.Errorf("the score %v is too large; a score must lie within ±%g", score, decide.Never)
	}
	b.rows.Score = append(b.rows.Score, score)
	b.percentSigns = b.percentSigns || strings.HasSuffix(row.Cell(b.at.score), "%")
	if b.at.time >= 0 {
		when, err := b.time(row)
		if err != nil {
			return err
		}
		b.rows.Time = append(b.rows.Time, when)
	}
	if b.at.id >= 0 {
		b.rows.ID = append(b.rows.ID, row.Cell(b.at.id))
	}
	for i, key := range b.at.keys {
		b.rows.Columns[i].Add(row.Cell(key.column))
	}
	b.rules.add(row.Cell(b.at.rule))
	b.models.add(row.Cell(b.at.model))
	return b.labels.add(label)
}

func (b *builder) number(row table.Row, column int) (float64, error) {
	value, err := b.numbers(row.Cell(column))
	if errors.Is(err, table.ErrWhichDecimal) {
		err = fmt.Errorf("%w; say which with --decimal comma or --decimal point", err)
	}
	if err != nil {
		return 0, fmt.Errorf("column %q: %w", b.table.Header[column], err)
	}
	return value, nil
}

// time joins a date and a time of day where they stand in two columns.
func (b *builder) time(row table.Row) (int64, error) {
	text, date := row.Cell(b.at.time), row.Cell(b.at.date)
	if table.Blank(text) && table.Blank(date) {
		return tune.NoTime, nil
	}
	var clock time.Duration
	if date != "" {
		if since, ok := timeOfDay(text); ok {
			text, clock = date, since
		}
	}
	when, err := b.times(text)
	switch {
	case errors.Is(err, table.ErrWhichOrder):
		return 0, fmt.Errorf("%w; say which with --date-order dmy or --date-order mdy", err)
	case err != nil:
		return 0, fmt.Errorf("%w; mend it, or go without times by --time-column none", err)
	}
	return when.Add(clock).UnixMilli(), nil
}

func timeOfDay(text string) (time.Duration, bool) {
	for _, layout := range []string{time.TimeOnly, "15:04", "3:04:05 PM", "3:04 PM"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock.AddDate(1970, 0, 0).Sub(time.Unix(0, 0)), true
		}
	}
	// A workbook holds it as a fraction of the day.
	fraction, err := strconv.ParseFloat(text, 64)
	return time.Duration(fraction * 24 * float64(time.Hour)).Round(time.Second), text == "" || err == nil && fraction >= 0 && fraction < 1
}
