package tune

import (
	"fmt"
	"math"
	"slices"

	"andon/decide"
	"andon/internal/core"
)

// MaxRows is the most that Analyse takes.
const MaxRows = 100_000_000

// The columns that have a meaning of their own.
const (
	ClassColumn  = "class"
	CameraColumn = "camera"
	LotColumn    = string(core.Lot)
	ShiftColumn  = string(core.Shift)
)

// Rows are labelled scores of one model, held by column so that millions stay cheap.
// Every slice is as long as Score, or nil if it is optional and absent.
type Rows struct {
	Score  []float64
	Defect []bool
	// Weight says how many parts each row stands for; package audit works it out for a station.
	Weight []float64
	Time   []int64  // Unix milliseconds, or NoTime
	ID     []string // a part's id or file name; only the checks look at it
	// Columns are the class, the camera and the keys of the context.
	Columns []*Column
	// Findings are what the reader of the rows has to say. The report repeats them.
	Findings []Finding
}

// NoTime stands for a time that is not known.
const NoTime = math.MinInt64

// Column holds a word for each row, each distinct word once.
type Column struct {
	Name string
	// Values may hold words that no row has, such as a camera without labels. The checks report those.
	Values []string
	Index  []int32 // into Values
	known  map[string]int32
}

// Add appends a row's value. The empty value means that the row has none.
func (c *Column) Add(value string) { c.Index = append(c.Index, c.Declare(value)) }

// Declare makes a value known without adding a row, and returns its index.
func (c *Column) Declare(value string) int32 {
	if n := len(c.Index); n > 0 && c.Values[c.Index[n-1]] == value {
		return c.Index[n-1]
	}
	index, ok := c.known[value]
	if !ok {
		if c.known == nil {
			c.known = map[string]int32{}
		}
		index = int32(len(c.Values))
		c.known[value], c.Values = index, append(c.Values, value)
	}
	return index
}

func (r Rows) column(name string) *Column {
	if i := slices.IndexFunc(r.Columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return r.Columns[i]
	}
	return nil
}

func (r Rows) class(row int) uint8 {
	if r.Defect[row] {
		return defect
	}
	return good
}

func (r Rows) validate() error {
	n := len(r.Score)
	if n > MaxRows {
		return fmt.Errorf("there are %d rows; the limit is %d", n, MaxRows)
	}
	fits := func(length int) bool { return length == 0 || length == n }
	if len(r.Defect) != n || !fits(len(r.Weight)) || !fits(len(r.Time)) || !fits(len(r.ID)) ||
		slices.ContainsFunc(r.Columns, func(c *Column) bool { return len(c.Index) != n }) {
		return fmt.Errorf("the columns do not all have %d rows", n)
	}
	for row, score := range r.Score {
		if !(math.Abs(score) < float64(decide.Never)) {
			return fmt.Errorf("row %d has a score of %v; a score must lie within ±%g", row+1, score, decide.Never)
		}
	}
	for row, weight := range r.Weight {
		if !(weight >= 1/maxAmount && weight <= maxAmount) {
			return fmt.Errorf("row %d has a weight of %v; a weight must lie from %g to %g", row+1, weight, 1/maxAmount, maxAmount)
		}
	}
	switch {
	case n == 0:
		return fmt.Errorf("%w, and there is no row with a score and a label", ErrOneClass)
	case !slices.Contains(r.Defect, true):
		return fmt.Errorf("%w, and all %d rows are good", ErrOneClass, n)
	case !slices.Contains(r.Defect, false):
		return fmt.Errorf("%w, and all %d rows are defects", ErrOneClass, n)
	}
	return nil
}
