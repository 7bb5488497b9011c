// Package scores reads what `andon tune` is given: a table of labelled scores or a station's
// records, and a costs file. Whatever is ambiguous is an error that names the flag that settles
// it, and whatever is left out becomes a finding.
package scores

import (
	"errors"
	"fmt"
	"io"

	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/table"
)

// Options settle what a file leaves open. All may be empty.
type Options struct {
	Sheet   string
	Columns Columns
	// Keys are columns to read besides those found by their usual names. OptionalKeys may be absent.
	Keys, OptionalKeys []string

	GoodLabels, DefectLabels []string
	Decimal                  table.Decimal
	DateOrder                table.DateOrder
	// HigherIsGood negates the scores.
	HigherIsGood bool

	// Rule and Model keep only their own rows, where the table has such a column.
	Rule  string
	Model core.ModelHash
	// Only keeps the rows with these values in these columns.
	Only map[string]string
}

// Scores are rows of one rule and one model.
type Scores struct {
	tune.Rows
	// Rule and Model are empty where neither the table nor the options name them.
	Rule  string
	Model core.ModelHash
}

// Read takes any format that package table does.
func Read(r io.Reader, options Options) (*Scores, error) {
	t, err := table.Read(r, table.Options{Sheet: options.Sheet, IsHeader: options.Columns.isHeader, Uses: options.uses})
	if errors.Is(err, table.ErrWhichSheet) {
		return nil, fmt.Errorf("%w; name it with --sheet", err)
	} else if err != nil {
		return nil, err
	}
	b, err := newBuilder(t, options)
	if err != nil {
		return nil, core.Invalid(err)
	}
	if b.at.fromStation() {
		err = b.readRecords()
	} else {
		err = b.readRows()
	}
	if err != nil {
		return nil, core.Invalid(err)
	}
	scores, err := b.finish()
	return scores, core.Invalid(err)
}

// readRows reads a table in which each row has its own score and label.
func (b *builder) readRows() error {
	for row, err := range b.table.Rows() {
		if err != nil {
			return err
		}
		label := row.Cell(b.at.label)
		switch {
		case label == b.table.Header[b.at.label] && row.Cell(b.at.score) == b.table.Header[b.at.score]:
			b.leave("they repeat the header", row)
		case !b.wanted(row):
		case b.labels.lacks(label):
			b.declare(row)
			b.leave("they have no label", row)
		case table.Blank(row.Cell(b.at.score)):
			b.leave("they have no score, and on a station such a part gets the verdict error", row)
		default:
			if err := b.addWeighted(row, label); err != nil {
				return b.table.At(row, err)
			}
		}
	}
	return nil
}

func (b *builder) addWeighted(row table.Row, label string) error {
	if b.at.weight < 0 {
		return b.add(row, label)
	}
	weight, err := b.number(row, b.at.weight)
	switch {
	case err != nil:
		return fmt.Errorf("%w; every row needs a weight, or pass --weight-column none if these are no sampling weights", err)
	case weight < 0:
		return fmt.Errorf("the weight %v is negative", weight)
	case weight == 0:
		b.leave("their weight is 0", row)
		return nil
	}
	b.rows.Weight = append(b.rows.Weight, weight)
	return b.add(row, label)
}
