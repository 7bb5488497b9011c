package decide

import (
	"cmp"
	"fmt"
	"slices"

	"andon/internal/core"
)

// maxShapes bounds the sets of keys in one rule's lines, and with them the cost of a look-up.
const maxShapes = 256

// Table finds the line that decides. Of the lines that match, the one with the most conditions
// wins; between equals, the one whose keys come first in: class, part, lot, sku, supplier, shift,
// then other keys alphabetically. The order in which lines are written never matters.
type Table struct{ groups []*group }

// A group holds the lines that ask for the same keys, so a look-up costs one probe for each
// group, however many SKUs there are.
type group struct {
	keys  []core.ContextKey
	lines map[string]Line
}

// NewTable indexes lines that all belong to one model.
func NewTable(lines []Line) Table {
	var table Table
	shapes := map[string]*group{}
	for _, line := range lines {
		keys := line.keys()
		shape := fmt.Sprint(keys)
		if shapes[shape] == nil {
			shapes[shape] = &group{keys, map[string]Line{}}
			table.groups = append(table.groups, shapes[shape])
		}
		shapes[shape].lines[string(appendValues(nil, keys, line.Class, line.Context))] = line
	}
	slices.SortFunc(table.groups, func(a, b *group) int {
		return cmp.Or(len(b.keys)-len(a.keys), slices.CompareFunc(a.keys, b.keys, compareKeys))
	})
	return table
}

// conditional counts the lines that are only for some classes or contexts.
func (t Table) conditional() (lines int) {
	for _, g := range t.groups {
		if len(g.keys) > 0 {
			lines += len(g.lines)
		}
	}
	return lines
}

// Lookup returns the line for a class in a context, if any matches.
func (t Table) Lookup(class string, context core.Context) (Line, bool) {
	var scratch [128]byte
	for _, g := range t.groups {
		if line, ok := g.lines[string(appendValues(scratch[:0], g.keys, class, context))]; ok {
			return line, true
		}
	}
	return Line{}, false
}

func appendValues(to []byte, keys []core.ContextKey, class string, context core.Context) []byte {
	for _, key := range keys {
		to = append(to, value(key, class, context)...)
		to = append(to, 0xff) // never part of UTF-8 text
	}
	return to
}
