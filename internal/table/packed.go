package table

import "slices"

// packedRows holds of each row only the cells that differ from those of the row before. It grows
// by blocks, so that nothing large is ever copied.
type packedRows struct {
	blocks   []block
	open     block
	text     []byte // of the open block
	previous []string
	size     int
}

type block struct {
	text    string
	changes []change
	rows    []packedRow
}

// The ends count from the start of the block: a change's in its text, a row's in its changes.
type (
	change    struct{ column, end uint32 }
	packedRow struct{ line, end uint32 }
)

const blockRows = 4096

// add takes rows that never grow narrower.
func (p *packedRows) add(row Row) {
	p.previous = append(p.previous, make([]string, len(row.Cells)-len(p.previous))...)
	for column, cell := range row.Cells {
		if cell != p.previous[column] {
			p.text = append(p.text, validText(cell)...)
			p.open.changes = append(p.open.changes, change{uint32(column), uint32(len(p.text))})
		}
	}
	copy(p.previous, row.Cells)
	p.open.rows = append(p.open.rows, packedRow{uint32(row.Line), uint32(len(p.open.changes))})
	if p.size++; len(p.open.rows) == blockRows {
		p.seal()
	}
}

// seal makes the rows so far readable.
func (p *packedRows) seal() {
	p.blocks = append(p.blocks, block{string(p.text), slices.Clone(p.open.changes), slices.Clone(p.open.rows)})
	p.text, p.open.changes, p.open.rows = p.text[:0], p.open.changes[:0], p.open.rows[:0]
}

func (p *packedRows) rows(yield func(Row, error) bool) {
	cells := make([]string, len(p.previous))
	for _, b := range p.blocks {
		var first, start uint32
		for _, row := range b.rows {
			for _, c := range b.changes[first:row.end] {
				cells[c.column], start = b.text[start:c.end], c.end
			}
			if first = row.end; !yield(Row{int(row.line), cells}, nil) {
				return
			}
		}
	}
}
