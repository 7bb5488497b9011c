package late

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/table"
)

// The limits of a file.
const (
	MaxBytes = 64 << 20
	MaxRows  = 200_000
)

// entry is one row.
type entry struct {
	place, part string
	only        store.RuleRef
	said        store.Label
	date        time.Time // zero if there is none, or it cannot be read
}

var partNames = []string{"part", "part id", "serial", "serial number", "serial no"}

// columns are -1 where the file has none.
type columns struct{ part, label, disposition, cost, class, note, station, rule, date int }

func findColumns(h table.Header) (c columns, err error) {
	find := func(names ...string) int {
		column, findErr := h.Find(names...)
		err = cmp.Or(err, findErr)
		return column
	}
	c = columns{
		find(partNames...), find("label", "result"), find("disposition", "action"), find("cost", "paid"),
		find("class", "defect class", "defect type"), find("note", "notes", "comment"), find("station"), find("rule"), -1,
	}
	if date, err := h.Find("date", "time", "timestamp"); err == nil { // it is seldom needed, so several are no fault
		c.date = date
	}
	if err == nil && c.part < 0 {
		err = core.Invalidf("no column is called part, part id or serial; the file has %s", h)
	}
	return c, err
}

var (
	labels = map[string]core.Label{
		"good": core.Good, "ok": core.Good, "pass": core.Good, "nofaultfound": core.Good, "nff": core.Good,
		"defect": core.Defect, "defective": core.Defect, "bad": core.Defect, "ng": core.Defect, "nok": core.Defect, "fail": core.Defect,
	}
	dispositions = map[string]string{"scrapped": "scrap", "reworked": "rework", "released": "release", "returned": "return", "returns": "return", "customerreturn": "return", "rma": "return"}
)

// unused names the columns that are not read.
func (c columns) unused(h table.Header) (names []string) {
	for i, name := range h {
		if name != "" && !slices.Contains([]int{c.part, c.label, c.disposition, c.cost, c.class, c.note, c.station, c.rule, c.date}, i) {
			names = append(names, name)
		}
	}
	return names
}

func read(file io.Reader, defaults Defaults) (entries []entry, unused []string, err error) {
	t, err := table.Read(file, table.Options{MaxBytes: MaxBytes, IsHeader: func(h table.Header) bool {
		column, err := h.Find(partNames...)
		return column >= 0 || err != nil
	}})
	if err != nil {
		return nil, nil, err
	}
	c, err := findColumns(t.Header)
	if err != nil {
		return nil, nil, core.Invalid(err)
	}
	number, date := t.Numbers(table.AnyDecimal, c.cost), t.Times(table.AnyOrder, c.date)
	for row, err := range t.Rows() {
		if err != nil {
			return nil, nil, err
		} else if len(entries) == MaxRows {
			return nil, nil, core.Invalidf("the file has more than %d rows; split it", MaxRows)
		}
		e, err := c.entry(row, defaults, number)
		if err != nil {
			return nil, nil, core.Invalid(t.At(row, err))
		}
		if e.place = t.Place(row.Line); c.date >= 0 {
			e.date, _ = date(row.Cell(c.date))
		}
		entries = append(entries, e)
	}
	return entries, c.unused(t.Header), nil
}

func (c columns) entry(row table.Row, defaults Defaults, number func(string) (float64, error)) (entry, error) {
	cell := func(column int) string {
		if text := row.Cell(column); !table.Blank(text) {
			return text
		}
		return ""
	}
	word := cell(c.label)
	said := store.Label{Source: store.Late, Label: labels[table.Key(word)], Class: cell(c.class), Note: cell(c.note), Disposition: strings.ToLower(cell(c.disposition))}
	if word != "" && said.Label == "" {
		return entry{}, core.Invalidf("%.40q is no label; write good or defect", word)
	}
	if said.Disposition = cmp.Or(dispositions[table.Key(said.Disposition)], said.Disposition); said.Disposition == "return" {
		defaults.Label = core.Defect
	}
	said.Label = cmp.Or(said.Label, defaults.Label)
	if cost := cell(c.cost); cost != "" {
		paid, err := number(cost)
		if err != nil {
			return entry{}, err
		}
		said.Paid = &paid
	}
	only := store.RuleRef{Station: cmp.Or(cell(c.station), defaults.Station), Rule: cmp.Or(cell(c.rule), defaults.Rule)}
	return entry{part: row.Cell(c.part), only: only, said: said}, said.Validate()
}
