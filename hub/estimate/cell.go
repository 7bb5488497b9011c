// Package estimate says what a line's labels tell about all its parts: above all, how many defects
// escape. It works on counts, so its cost does not grow with the number of inspections. It is pure.
package estimate

import "andon/internal/core"

// Basis says whether an inspection's label is part of a random sample.
type Basis string

// The bases.
const (
	// Undrawn inspections were not picked at random. A label on one is a known case, not a sample.
	Undrawn Basis = "undrawn"
	// Drawn ones were picked, and have no label yet or one that somebody chose to give.
	Drawn Basis = "drawn"
	// InTurn ones were picked, and labelled because their turn came.
	InTurn Basis = "in_turn"
)

// Cell counts inspections that are alike in all that matters to an estimate.
type Cell struct {
	Verdict     core.Verdict
	Probability float64 // of being drawn
	Basis       Basis
	Label       core.Label // anything but good and defect is no answer
	N           int64
}

func (c Cell) answered() bool { return c.Label == core.Good || c.Label == core.Defect }
